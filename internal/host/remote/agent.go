package remote

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"path/filepath"

	"go.yaml.in/yaml/v3"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/internal/host/service"
)

// ErrNotInstalled says that a host answers, and does not have the agent.
var ErrNotInstalled = errors.New("the agent is not installed")

// Agent is an agent that is installed on another host.
type Agent struct {
	Host Host
	Kind service.Agent
	ID   string // an agent with another ID is left alone
}

// Greeting is the line of JSON that `plenumd pipe` prints before it connects its input and output to
// the agent's socket. If it prints nothing, the agent is not installed.
type Greeting struct {
	Running bool            `json:"running"`
	Info    introspect.Info `json:"info"`
}

// runDaemon is a script that runs the plenumd $0. A shell would take an empty or zero-filled plenumd for a script
// that succeeds, so runDaemon first checks that the program answers.
const runDaemon = `if [ -e "$0" ] && [ -z "$("$0" --version 2>/dev/null)" ]; then
	echo "$0 is damaged: replace it with a plenumd of the agent's version" >&2; exit 1
fi
exec "$0" "$@"`

// dial connects to the agent's introspection socket.
func (a Agent) dial(ctx context.Context) (net.Conn, introspect.Info, error) {
	p := startPipe(a.Host, "sh", "-c", `[ -e "$0" ] || exit 0; `+runDaemon,
		a.Kind.Binary(), "pipe", string(a.Kind), "--only", a.ID)
	defer context.AfterFunc(ctx, func() { p.Close() })()

	var greeting Greeting
	line, err := bufio.NewReader(p).ReadBytes('\n') // nothing follows this line until the first request
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case err != nil:
		<-p.done
		if err = p.err; err == nil {
			err = fmt.Errorf("%w on %s", ErrNotInstalled, a.Host)
		}
	case json.Unmarshal(line, &greeting) != nil:
		err = fmt.Errorf("the login scripts on %s must print nothing, but they printed %.100q", a.Host, line)
	case !greeting.Running:
		err = introspect.ErrNotRunning
	default:
		return p, greeting.Info, nil
	}
	p.Close()
	return nil, introspect.Info{}, err
}

// Restart ends the agent so that its parent starts another, or starts one that is down.
func (a Agent) Restart(ctx context.Context) error {
	_, err := Run(ctx, a.Host, nil, "sh", "-c", runDaemon, a.Kind.Binary(), "restart", string(a.Kind), "--only", a.ID)
	return err
}

// Stop stops the agent and its parent, and keeps their files. Restart starts them again.
func (a Agent) Stop(ctx context.Context) error {
	_, err := Run(ctx, a.Host, nil, "sh", "-c", `[ ! -e "$0" ] || exec "$0" "$@"`,
		a.Kind.Binary(), "stop", string(a.Kind), "--only", a.ID)
	return err
}

// readConfig first waits for an installation that is under way, which holds a lock on the root.
const readConfig = `root=$1 config=$2 mark=$3
if [ -d "$root" ] && command -v flock >/dev/null; then flock "$root" true; fi
if [ -e "$config" ] && [ ! -e "$mark" ]; then cat "$config"; fi`

// ReadConfig returns the agent.conf of a host's agent, without its tag, or else [ErrNotInstalled].
func ReadConfig(ctx context.Context, host Host, kind service.Agent) (config agent.Config, err error) {
	path := filepath.Join(kind.Dir(), agent.ConfigFile)
	text, err := Run(ctx, host, nil, "sh", "-ec", readConfig, "sh",
		service.Root, path, filepath.Join(kind.Dir(), service.RemovalMark))
	if err != nil {
		return config, err
	}
	if len(text) == 0 {
		return config, fmt.Errorf("%w on %s", ErrNotInstalled, host)
	}
	if err := yaml.Unmarshal(text, &config); err != nil {
		return config, fmt.Errorf("cannot read %s on %s: %w", path, host, err)
	}
	return config, nil
}

// uninstall runs `plenumd uninstall`. If an interrupted removal has already deleted plenumd
// and agent.conf, the script deletes the rest itself.
const uninstall = `binary=$1 dir=$2 kind=$3 id=$4 run=$5
if [ -e "$binary" ]; then exec sh -c "$run" "$binary" uninstall "$kind" --only "$id"; fi
if [ -e "$dir/agent.conf" ]; then echo "$binary is missing" >&2; exit 1; fi
rm -rf "$dir"
rmdir "${dir%/*}" 2>/dev/null || true`

// Uninstall stops the agent, and deletes its service and its files. It succeeds if the agent is already gone.
func (a Agent) Uninstall(ctx context.Context) error {
	_, err := Run(ctx, a.Host, nil, "sh", "-ec", uninstall, "sh",
		a.Kind.Binary(), a.Kind.Dir(), string(a.Kind), a.ID, runDaemon)
	return err
}
