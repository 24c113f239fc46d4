package engine

import (
	"context"
	"time"
)

// Stop says why a worker is being stopped, and how long it has.
type Stop struct {
	// Cause is CauseShutdown only if the outermost engine is shutting down. The workers
	// of a nested engine get the cause for which its host is stopping.
	Cause Cause

	// Deadline is when the engine stops waiting for the worker. It is zero for never.
	Deadline time.Time
}

// StopOf tells a worker whose context has ended why, and how long it has. It returns false
// if the engine has not asked the worker to stop, or if ctx is not a worker's.
func StopOf(ctx context.Context) (stop Stop, ok bool) {
	r := runOf(ctx)
	r.edit(func(e *Engine) {
		if r.stop != nil && r.stop.killed() {
			stop, ok = e.stopOf(r), true
		}
	})
	return stop, ok
}

func (e *Engine) stopOf(r *run) Stop {
	stop := Stop{Cause: r.stop.cause}
	if e.dying() {
		stop = *e.shutdown
	}
	if limit := e.stopTimeout(r); limit != Forever && r.stop.killed() {
		stop.Deadline = earliest(stop.Deadline, r.stop.killedAt.Add(limit))
	}
	return stop
}

// StopContext returns a context for what a worker does after ctx has ended, such as draining
// requests or flushing a buffer. It ends when nine tenths of the time to the worker's
// deadline have passed, which leaves the worker time to report what it could not finish.
// Where the engine has given no [Stop], the worker is taken to have 30s.
func StopContext(ctx context.Context) (context.Context, context.CancelFunc) {
	left := defaultStopTimeout / 2
	if stop, ok := StopOf(ctx); ok {
		if stop.Deadline.IsZero() {
			return context.WithCancel(context.WithoutCancel(ctx))
		}
		left = stop.Deadline.Sub(runOf(ctx).engine.cfg.Clock.Now())
	}
	return context.WithTimeout(context.WithoutCancel(ctx), left-left/10)
}

// Bounce asks for the worker to be restarted in order: its dependents stop first, and then
// ctx is cancelled. It does not wait. Returning dependency.ErrBounce restarts the worker too,
// but ends it while its dependents are still using it.
//
// The stock engine has no such order. There it cancels ctx at once, and the worker restarts.
func Bounce(ctx context.Context) {
	r := runOf(ctx)
	if t, ok := ctx.Value(taskKey{}).(*task); ok && r == nil {
		t.bounced.Store(true)
		t.cancel()
	}
	r.edit(func(e *Engine) {
		if r.stop == nil {
			e.stop(r.node, CauseBounce)
			r.stop.requested = true
			e.want(r.node)
		}
	})
}
