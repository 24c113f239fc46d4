package tools_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/dev/fuzztest"
	"github.com/plenum-agents/plenum/internal/hook"
	"github.com/plenum-agents/plenum/internal/hook/hooktest"
	"github.com/plenum-agents/plenum/internal/hook/tools"
	"github.com/plenum-agents/plenum/internal/hook/wire"
)

// caller calls tools as plenum-hook does, with no process for each call.
type caller struct {
	address, id, dir string
	context          atomic.Pointer[tools.Context]
}

func (c *caller) Tool(name string) hook.Tool { return c.context.Load().Tool(name) }

// newCaller starts a job that lasts as long as the test.
func newCaller(f *testing.F) *caller {
	c, runner := &caller{dir: f.TempDir()}, hooktest.Runner(f, nil)
	pipe := filepath.Join(runner.CharmDir, "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		f.Fatal(err)
	}
	ended := make(chan struct{})
	f.Cleanup(func() { <-ended })
	go func() {
		defer close(ended)
		_, _ = runner.Run(f.Context(), hook.Job{
			Command: fmt.Sprintf("echo $%s $%s >pipe; read never <pipe", wire.SocketVar, wire.ContextVar), Tools: c,
		})
	}()
	said, err := os.ReadFile(pipe)
	if err != nil {
		f.Fatal(err)
	}
	c.address, c.id, _ = strings.Cut(strings.TrimSpace(string(said)), " ")
	return c
}

// reset begins a new action.
func (c *caller) reset() {
	f := newFixture()
	f.Action, f.ResourceDir = &api.Action{ID: "1", Name: "act"}, c.dir
	c.context.Store(tools.NewContext(f.Config))
}

// call runs a tool, to which every file has the content input.
func (c *caller) call(t *testing.T, input string, argv ...string) (code byte, stdout, stderr string) {
	conn, err := net.Dial("unix", c.address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	err = errors.Join(wire.Send(conn, wire.Hello, []byte(c.id)),
		wire.Send(conn, wire.Call, []byte(strings.Join(argv, "\x00"))))
	for err == nil {
		var kind wire.Kind
		var body []byte
		kind, body, err = wire.Receive(conn, wire.MaxBody)
		switch kind {
		case wire.Exit:
			return body[0], stdout, string(body[1:])
		case wire.Stdout:
			stdout += string(body)
		case wire.Read, wire.Write:
			err = wire.Send(conn, wire.Done, []byte(input))
		}
	}
	t.Fatal(err)
	return
}

// FuzzArguments checks that no call panics, and that one which fails says why. The
// first line of the text is the call, and the rest is any file that it reads.
func FuzzArguments(f *testing.F) {
	fuzztest.Seed(f, 2000,
		"action-fail why", "action-get a.b --format=json", "action-log text", "action-set a.b=1 a.c=2 d=3",
		"application-version-set -- 1.0",
		"config-get --all", "config-get port -o out", "goal-state --format yaml", "is-leader",
		"juju-log -l WARNING -- text", "juju-reboot",
		"leader-get key", "leader-set a=1 b=", "network-get db -r 2 --ingress-address --bind-address",
		"opened-ports --endpoints",
		"open-port 1000-2000/udp --endpoints db,web", "close-port 80/tcp --endpoints web",
		"relation-get -r db:2 --app - pg", "relation-get -r 2 owner pg/0", "relation-ids db",
		"relation-list -r 10 --app", "relation-model-get -r 3",
		"relation-set -r 2 --file - a=1\nb: &b 1.10\nc: *b", "relation-set -r ring:3 --app --file f\n{\"a\": null}",
		"resource-get theme",
		"secret-add --label l --expire 24h --rotate daily --owner unit key=v key2#base64=YQ== key3#file=f\ntext",
		"secret-add --expire 2030-01-02T03:04:05Z --file f\nkey: value",
		"secret-get secret:aaaaaaaaaaaaaaaaaaaa key#base64 --peek", "secret-ids",
		"secret-grant secret:aaaaaaaaaaaaaaaaaaaa -r 2 --unit pg/0", "secret-info-get --label l",
		"secret-remove aaaaaaaaaaaaaaaaaaaa --revision 1",
		"secret-revoke aaaaaaaaaaaaaaaaaaaa --app pg", "secret-set aaaaaaaaaaaaaaaaaaaa --description d key=v",
		"state-delete old", "state-get old --strict", "state-set --file - a=1\nb: 2",
		"status-get --include-data --application",
		"status-set --application=true blocked message", "storage-add data=2", "storage-get -s data/0 location",
		"storage-list data", "unit-get private-address")
	c := newCaller(f)
	f.Fuzz(func(t *testing.T, text string) {
		c.reset()
		line, input, _ := strings.Cut(text, "\n")
		code, _, stderr := c.call(t, input, strings.Split(line, " ")...)
		if code > 2 || (code != 0) != strings.HasPrefix(stderr, "ERROR ") ||
			strings.Contains(stderr, "failed in the agent") {
			t.Errorf("exit code %d: %s", code, stderr)
		}
	})
}

// FuzzPorts checks that a range which can be opened is a real one, and can be closed by the name that it is listed
// under.
func FuzzPorts(f *testing.F) {
	fuzztest.Seed(f, 500, "8080", "1-79/TCP", "1000-65535/udp", "icmp")
	c := newCaller(f)
	f.Fuzz(func(t *testing.T, text string) {
		c.reset()
		c.call(t, "", "close-port", "80")
		if code, _, stderr := c.call(t, "", "open-port", "--", text); code != 0 {
			if !strings.Contains(stderr, "port range") && !strings.Contains(text, "\x00") {
				t.Errorf("it was refused with %s", stderr)
			}
			return
		}
		if change := c.context.Load().Changes().Ports; change != nil { // 80/tcp is none
			r := (*change)[0].Range
			if r != (api.PortRange{Protocol: "icmp"}) && (r.From < 1 || r.From > r.To || r.To > 65535) {
				t.Errorf("it opened %+v", r)
			}
		}
		_, listed, _ := c.call(t, "", "opened-ports")
		c.call(t, "", "close-port", strings.TrimSpace(listed))
		if _, left, _ := c.call(t, "", "opened-ports"); left != "" {
			t.Errorf("to close %q left %q", listed, left)
		}
	})
}
