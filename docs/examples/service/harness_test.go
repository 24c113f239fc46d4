package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/engine"
)

// The tests run the service as a real process: a copy of the test binary.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_THE_SERVICE") != "" {
		main()
	}
	m.Run()
}

type service struct {
	t        *testing.T
	dir      string
	settings Settings
	cmd      *exec.Cmd
	client   *introspect.Client
	url      string // of the API
	probes   string // the URL that /healthz and /readyz are under
}

// newService has the shipped settings, with a free port.
func newService(t *testing.T) *service {
	s := &service{t: t, dir: t.TempDir()}
	var err error
	s.settings, err = readSettings("settings.json")
	s.check(err)
	s.settings.Listen = "127.0.0.1:0"
	return s
}

func (s *service) start(args ...string) *service {
	s.writeSettings()
	log, err := os.Create(s.path("stderr"))
	s.check(err)
	defer log.Close()
	self, err := os.Executable()
	s.check(err)
	s.cmd = exec.Command(self, args...)
	s.cmd.Dir, s.cmd.Stderr, s.cmd.Env = s.dir, log, append(os.Environ(), "RUN_THE_SERVICE=1")
	s.check(s.cmd.Start())
	s.t.Cleanup(func() { s.stop() })

	var info introspect.Info
	s.waitFor("the agent", func() bool { info, err = introspect.Find(s.path("agent")); return err == nil })
	s.client, s.probes = introspect.NewClient(info.Socket), strings.TrimSuffix(info.MetricsURL, "/metrics")
	s.waitForReply(s.probes+"/readyz", "200")
	s.url = fmt.Sprint("http://", s.status("listener").Report["address"])
	return s
}

// stop returns the exit code after SIGTERM.
func (s *service) stop() int {
	_ = s.cmd.Process.Signal(syscall.SIGTERM)
	_ = s.cmd.Wait()
	return s.cmd.ProcessState.ExitCode()
}

func (s *service) writeSettings() {
	data, err := json.Marshal(s.settings)
	s.check(err)
	s.check(os.WriteFile(s.path("settings.new"), data, 0o600))
	s.check(os.Rename(s.path("settings.new"), s.path("settings.json")))
}

func (s *service) reload() {
	s.writeSettings()
	s.check(s.cmd.Process.Signal(syscall.SIGHUP))
}

func (s *service) snapshot() engine.Snapshot {
	s.t.Helper()
	snap, err := s.client.Snapshot(s.t.Context(), "")
	s.check(err)
	return snap
}

func (s *service) status(name string) engine.Status { return s.snapshot().Manifolds[name] }

// starts returns how often each manifold has started.
func (s *service) starts() map[string]int {
	starts := map[string]int{}
	for name, m := range s.snapshot().Manifolds {
		starts[name] = m.StartCount
	}
	return starts
}

func (s *service) path(name string) string { return filepath.Join(s.dir, name) }

func (s *service) read(name string) string {
	data, _ := os.ReadFile(s.path(name))
	return string(data)
}

func (s *service) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("%v; the service logged:\n%s", err, s.read("stderr"))
	}
}

func (s *service) waitFor(what string, done func() bool) {
	s.t.Helper()
	for tick, timeout := time.Tick(5*time.Millisecond), time.After(time.Minute); !done(); {
		select {
		case <-tick:
		case <-timeout:
			s.check(fmt.Errorf("waited a minute for %s", what))
		}
	}
}

func (s *service) waitForReply(url, want string) (reply string) {
	s.t.Helper()
	s.waitFor(want+" from "+url, func() bool {
		reply = describe(http.Get(url))
		return strings.HasPrefix(reply, want)
	})
	return reply
}

func (s *service) order(client *http.Client) string {
	return describe(client.Post(s.url+"/acme/orders", "", strings.NewReader("anvil")))
}

// describe returns "STATUS BODY", or the error.
func describe(resp *http.Response, err error) string {
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%d %s", resp.StatusCode, body)
}
