package hosts

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/host/process"
)

// Restart restarts an agent, or starts it if it is down, and waits until it answers again.
func (a Agent) Restart(ctx context.Context, report client.Reporter, timeout time.Duration) error {
	a.Process.warnIfDamaged(report)
	restart := a.restartProcess
	if a.Engine != "" {
		restart = a.restartEngine
	}
	isBack, err := restart(ctx)
	if err != nil {
		return fmt.Errorf("cannot restart %s: %w", a.Name, err)
	}

	defer report.Progress("waiting for " + a.Name).Stop()
	for deadline := time.Now().Add(timeout); !isBack(); {
		if err := sleep.For(ctx, 20*time.Millisecond); err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("timed out after %v: %s is not back yet", timeout, a.Name)
		}
	}
	return nil
}

// restartProcess stops the agent's process, so that its supervisor starts another.
func (a Agent) restartProcess(ctx context.Context) (isBack func() bool, err error) {
	answers := func() bool {
		_, err := a.Process.Snapshot(ctx, "")
		return err == nil
	}
	if a.Process.Tunnel != nil {
		return answers, a.Process.Tunnel.Agent.Restart(ctx)
	}
	info, err := introspect.Find(a.Process.Dir)
	if errors.Is(err, introspect.ErrNotRunning) {
		return answers, a.Process.start(ctx)
	} else if err != nil {
		return nil, err
	}
	old, err := process.Identify(info.PID)
	if err != nil {
		return nil, err
	}
	return func() bool { return !old.Running() && answers() }, old.Signal(syscall.SIGTERM)
}

// restartEngine bounces the manifold that all the engine's other manifolds depend on.
func (a Agent) restartEngine(ctx context.Context) (isBack func() bool, err error) {
	const root = "agent"
	conn, err := a.Process.connect(ctx)
	if err != nil {
		return nil, err
	}
	before, err := a.Process.Snapshot(ctx, a.Engine)
	if err != nil {
		return nil, err
	}
	return func() bool {
		now, err := a.Process.Snapshot(ctx, a.Engine)
		m := now.Manifolds[root]
		return err == nil && m.State == engine.Started && m.StartedAt.After(before.Manifolds[root].StartedAt)
	}, conn.Bounce(ctx, a.Engine, root)
}
