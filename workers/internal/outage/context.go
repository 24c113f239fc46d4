// Package outage lets a charm's code run on while the controller is away.
//
// Losing the connection makes the engine stop nearly every worker. A worker that is running a hook, an action or a
// command must not pass that on, because killing a package manager or a backup halfway does harm. It runs the code
// under a [Context] instead, and makes the code's calls through a [Link].
package outage

import (
	"context"
	"sync"
	"time"

	"github.com/plenum-agents/plenum/engine"
)

// recheckPeriod is how often a stopping worker asks whether its stop has become a shutdown. The engine cannot signal
// that, because it has already cancelled the worker's context.
const recheckPeriod = 100 * time.Millisecond

// Grace says what happens to running code when its agent or its worker is really told to stop. With the zero value the
// code is killed at once.
type Grace struct {
	// Period is how long the code may keep running.
	Period time.Duration

	// Unwanted, if set, reports that nothing needs the code's result any more. The code is then killed at once.
	Unwanted func(context.Context) bool
}

// Context returns a context for running a charm's code in the worker that owns ctx. It does not end when the worker is
// stopped because an input has changed, as when the connection is lost. It ends with the given grace when the worker is
// stopped for any other reason, or on an engine that gives no reason.
//
// The worker's manifold should have a StopTimeout of engine.Forever, so that its inputs wait for it.
func Context(ctx context.Context, grace Grace) (context.Context, context.CancelFunc) {
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	ended := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(ended)
		defer cancel()
		if stoppedByInput(ctx) {
			if grace.isUnwanted(running) {
				return
			}
			awaitShutdown(running)
		}
		limited, cancel := context.WithTimeout(running, grace.Period)
		defer cancel()
		if limited.Err() == nil && !grace.isUnwanted(limited) {
			<-limited.Done()
		}
	})
	return running, sync.OnceFunc(func() {
		cancel()
		if !stop() {
			<-ended
		}
	})
}

func (g Grace) isUnwanted(ctx context.Context) bool {
	if g.Unwanted == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, g.Period)
	defer cancel()
	return g.Unwanted(ctx)
}

func stoppedByInput(ctx context.Context) bool {
	stop, ok := engine.StopOf(ctx)
	return ok && stop.Cause == engine.CauseInput
}

// awaitShutdown returns when the worker's engine is shutting down, or ctx has ended.
func awaitShutdown(ctx context.Context) {
	defer engine.Park(ctx, "letting the charm's code finish before a restart")()
	recheck := time.NewTicker(recheckPeriod)
	defer recheck.Stop()
	for stoppedByInput(ctx) {
		select {
		case <-recheck.C:
		case <-ctx.Done():
			return
		}
	}
}
