package agent

import (
	"context"
	"iter"
	"log/slog"
	"os"
	"sync"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/sleep"
)

// notifySystemd reports e's state to systemd until ctx ends, if systemd has asked for that.
func notifySystemd(ctx context.Context, wg *sync.WaitGroup, e *engine.Engine, log *agentLog) {
	if os.Getenv("NOTIFY_SOCKET") == "" {
		return
	}
	notify := func(state string) {
		if _, err := daemon.SdNotify(false, state); err != nil {
			log.printf(slog.LevelWarn, "cannot tell systemd %s: %v", state, err)
		}
	}

	wg.Go(func() {
		ready := false
		for snap := range snapshots(ctx, e) {
			if snap.State != engine.Started {
				break
			}
			if !ready && snap.Ready() == nil {
				ready = true
				notify(daemon.SdNotifyReady)
			}
		}
		notify(daemon.SdNotifyStopping)
	})

	timeout, err := daemon.SdWatchdogEnabled(false)
	if err != nil {
		log.printf(slog.LevelWarn, "cannot feed the systemd watchdog: %v", err)
	}
	if timeout > 0 {
		wg.Go(func() {
			for sleep.For(ctx, timeout/2) == nil {
				// An engine that does not answer starves the watchdog too.
				if e.Healthy() == nil {
					notify(daemon.SdNotifyWatchdog)
				}
			}
		})
	}
}

// snapshots yields the engine's state now and after it changes, until ctx ends or
// the engine has stopped.
func snapshots(ctx context.Context, e *engine.Engine) iter.Seq[engine.Snapshot] {
	return func(yield func(engine.Snapshot) bool) {
		snap := e.Snapshot()
		if !yield(snap) {
			return
		}
		for ev := range e.Events(ctx) {
			if ev.Time.Before(snap.Time) {
				continue // the last snapshot already reflects this event
			}
			snap = e.Snapshot()
			if !yield(snap) {
				return
			}
		}
	}
}
