package hosts

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/inspect/bugreport"
)

// agentTimeout is how long an agent has to answer. A frozen agent never does.
const agentTimeout = 5 * time.Second

// Process is a controller node or a machine agent, which may be down.
// Each method looks for its socket again, so a Process stays valid when the agent restarts.
type Process struct {
	Name string // such as controller or machine-0
	Dir  string // its data directory, on its host

	// These are set for an agent on another host.
	Address string
	Tunnel  *remote.Tunnel
}

func remoteProcess(name, address string, a remote.Agent) Process {
	return Process{Name: name, Dir: a.Kind.Dir(), Address: address, Tunnel: remote.NewTunnel(a)}
}

// Info returns the running agent's process ID, socket and metrics URL.
func (p Process) Info(ctx context.Context) (info introspect.Info, err error) {
	if p.Tunnel != nil {
		info, err = p.Tunnel.Find(ctx)
	} else {
		info, err = introspect.Find(p.Dir)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", p.Name, err)
	}
	return info, err
}

// Infos returns the result of Info for each process.
func Infos(ctx context.Context, processes []Process) ([]introspect.Info, []error) {
	return inParallel(processes, func(p Process) (introspect.Info, error) { return p.Info(ctx) })
}

func (p Process) connect(ctx context.Context) (*introspect.Client, error) {
	info, err := p.Info(ctx)
	if p.Tunnel != nil {
		return p.Tunnel.Client, err
	}
	return introspect.NewClient(info.Socket), err
}

// Snapshot returns the state of the named engine, or of the root engine for "".
func (p Process) Snapshot(ctx context.Context, engineName string) (engine.Snapshot, error) {
	conn, err := p.connect(ctx)
	if err != nil {
		return engine.Snapshot{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, agentTimeout, fmt.Errorf("no answer within %v", agentTimeout))
	defer cancel()
	snap, err := conn.Snapshot(ctx, engineName)
	if err != nil {
		err = fmt.Errorf("%s: %w", p.Name, err)
	}
	return snap, err
}

// History returns the named engine's past events.
func (p Process) History(ctx context.Context, engineName string) ([]engine.Event, error) {
	conn, err := p.connect(ctx)
	if err != nil {
		return nil, err
	}
	return conn.History(ctx, engineName)
}

// Events yields the named engine's events as they happen.
func (p Process) Events(ctx context.Context, engineName string) iter.Seq2[engine.Event, error] {
	conn, err := p.connect(ctx)
	if err != nil {
		return func(yield func(engine.Event, error) bool) { yield(engine.Event{}, err) }
	}
	return conn.Events(ctx, engineName)
}

// Files returns the agent's recording, log and crash dumps. The agent need not be running.
func (p Process) Files(ctx context.Context) (fs.FS, error) {
	if p.Tunnel == nil {
		return os.DirFS(p.Dir), nil
	}
	a := p.Tunnel.Agent
	report, err := remote.Run(ctx, a.Host, nil,
		a.Kind.Binary(), "engine", "bug-report", "--from", p.Dir, "--output", "-")
	if err != nil {
		return nil, err
	}
	return bugreport.Unpack(report)
}

// start starts the supervisor of an agent on this host, unless it is running. If the agent's plenumd is damaged, the
// client's plenumd takes its place.
func (p Process) start(ctx context.Context) error {
	d, err := daemonOf(p.Dir).orSpare()
	if err != nil {
		return err
	}
	kind, _, _ := strings.Cut(p.Name, "-")
	_, err = d.run(ctx, nil, "start", kind, "--data-dir", p.Dir)
	return err
}

// warnIfDamaged tells the user that start is about to replace the agent's plenumd, which may be an embedder's own.
func (p Process) warnIfDamaged(report client.Reporter) {
	if p.Tunnel != nil {
		return
	}
	if d, err := daemonOf(p.Dir).orSpare(); err == nil && d != daemonOf(p.Dir) {
		report.Warnf("the plenumd of %s is damaged; replacing it with a copy of %s", p.Name, d)
	}
}

func (p Process) startIfDown(ctx context.Context) (started bool, err error) {
	switch _, err := p.Info(ctx); {
	case !errors.Is(err, introspect.ErrNotRunning):
		return false, err
	case p.Tunnel != nil:
		return true, p.Tunnel.Agent.Restart(ctx)
	}
	return true, p.start(ctx)
}

// inParallel calls f for all the processes at once, since a login to another host is slow.
func inParallel[T any](processes []Process, f func(Process) (T, error)) ([]T, []error) {
	results, errs := make([]T, len(processes)), make([]error, len(processes))
	var calls sync.WaitGroup
	for i, p := range processes {
		calls.Go(func() { results[i], errs[i] = f(p) })
	}
	calls.Wait()
	return results, errs
}
