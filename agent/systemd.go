package agent

import (
	"context"
	"iter"
	"os"
	"sync"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/engine"
)

// notifySystemd keeps systemd told of e until ctx ends, if systemd has asked for that.
func notifySystemd(ctx context.Context, wg *sync.WaitGroup, e *engine.Engine, log loggo.Logger) {
	if os.Getenv("NOTIFY_SOCKET") == "" {
		return
	}
	notify := func(state string) {
		if _, err := daemon.SdNotify(false, state); err != nil {
			log.Warningf("cannot tell systemd %s: %v", state, err)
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
		log.Warningf("cannot feed the systemd watchdog: %v", err)
	}
	if timeout > 0 {
		wg.Go(func() {
			for tick := time.Tick(timeout / 2); ; {
				select {
				case <-tick:
					e.Snapshot() // an engine that does not answer starves the watchdog
					notify(daemon.SdNotifyWatchdog)
				case <-ctx.Done():
					return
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
				continue // the last snapshot had it already
			}
			if snap = e.Snapshot(); !yield(snap) {
				return
			}
		}
	}
}
