package engine

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/internal/base/cancellation"
)

// outcome is how a run ended. An error's methods are the manifold's code, so all that the
// engine needs to know of err is worked out before it takes its lock.
type outcome struct {
	cause        Cause
	err          error
	text         string // err.Error()
	clean        bool   // err counts as a clean stop if the worker was asked to stop
	panicked     bool
	missingInput string // the input to blame, for CauseMissing
	resource     string // see Unavailable
	at           time.Time
}

// end tells the engine that r is over.
func (r *run) end(err error) {
	// This outcome is posted only if the filter calls runtime.Goexit.
	out := &outcome{cause: CauseError, err: errGoexit, text: errGoexit.Error()}
	defer func() { r.engine.post(message{run: r, ended: out}) }()
	if panicked := guard(func() error { *out = r.classify(err); return nil }); panicked != nil {
		*out = outcome{cause: CauseError, err: panicked, text: panicked.Error(), panicked: true}
	}
	if cfg := &r.engine.cfg; cfg.OnFatal != nil && r.endsEngine(out) {
		_ = guard(func() error { cfg.OnFatal(cfg.Name, r.node.name, out.err); return nil }) // the error matters more
	}
}

// endsEngine reports whether an outcome is about to begin a shutdown.
func (r *run) endsEngine(out *outcome) (ends bool) {
	policy := r.engine.restartPolicy(r.spec)
	if out.cause != CauseFatal && (out.cause != CauseError || !policy.Fatal) {
		return false
	}
	r.edit(func(e *Engine) {
		next := r.node.history
		if e.recovered(r) {
			next.resetBackoff()
		}
		next.failures, next.recent = next.failures+1, slices.Clone(next.recent)
		ends = !e.dying() && (out.cause == CauseFatal || next.reachesLimit(policy, e.now))
	})
	return ends
}

// classify filters a run's error and works out what it means.
func (r *run) classify(err error) outcome {
	if panicked := r.panicked.Load(); panicked != nil && !isFatalError(err) {
		err = *panicked
	}
	if r.spec.Filter != nil {
		err = r.spec.Filter(err)
	}
	if err == nil {
		return outcome{cause: CauseFinished, clean: true}
	}

	out := outcome{cause: r.engine.causeOf(err), err: err, text: err.Error()}
	out.clean = cancellation.Only(err, errAborted, dependency.ErrMissing, dependency.ErrBounce, dependency.ErrUninstall)
	_, out.panicked = errors.AsType[*PanicError](err)
	if unavailable, ok := errors.AsType[*unavailableError](err); ok {
		out.resource = unavailable.resource
	}
	if out.cause == CauseMissing {
		// Start may have returned a bare ErrMissing after a Get that failed, or that gave a false flag.
		if missing, ok := errors.AsType[*missingError](err); ok {
			out.missingInput = missing.input
		} else if missing := r.lastMissing.Load(); missing != nil {
			out.missingInput = missing.input
		}
	}
	return out
}

func (e *Engine) causeOf(err error) Cause {
	switch {
	case errors.Is(err, errAborted):
		return CauseFinished
	case isFatalError(err) || e.cfg.IsFatal(err):
		return CauseFatal
	case errors.Is(err, dependency.ErrMissing):
		return CauseMissing
	case errors.Is(err, dependency.ErrBounce):
		return CauseBounce
	case errors.Is(err, dependency.ErrUninstall):
		return CauseUninstall
	default:
		return CauseError
	}
}

// conclude records that r is over, and schedules what comes next.
func (e *Engine) conclude(r *run, out *outcome) {
	n := r.node
	r.applyPolicy(out)
	out.at = e.now
	n.run, n.lastEnd = nil, out
	r.abort() // to release whatever Start has derived from its context
	if s := r.stop; s != nil {
		e.unpin(s)
		if s.overdue {
			e.overdue.Add(-1)
		}
		if s.killed() {
			n.kills++
			n.stopTime += e.now.Sub(s.killedAt)
		}
	}

	switch asked := r.stop != nil && r.stop.cause != CauseError; {
	case out.cause == CauseFatal:
		e.die(n, out)
	case asked || e.dying() || r.spec != n.spec:
		e.stopped(r, out)
	case out.cause == CauseError:
		e.countFailure(r, out)
	case out.cause == CauseBounce:
		e.countBounce(r)
	case out.cause == CauseMissing:
		n.history.resetBackoff()
		n.rest = Missing
	default:
		n.history.resetBackoff()
		n.rest = Finished
	}
	e.noteEnd(r, out)
	n.endsByCause[slices.Index(causes[:], out.cause)]++

	if completed := r.spec.once && n.rest == Finished; n.offer == r && !completed {
		n.offer, n.downSince = nil, e.now
		e.announce(n)
	}
	if out.cause == CauseUninstall && r.spec == n.spec {
		e.uninstall(n)
	} else {
		e.update(n)
	}
}

// applyPolicy changes an outcome where the manifold's policy gives it another meaning.
func (r *run) applyPolicy(out *outcome) {
	policy := r.spec.policy
	switch {
	case out.cause == CauseFatal:
	case r.stop == nil:
		if policy.MustRun && out.cause == CauseFinished {
			*out = outcome{cause: CauseError, err: errMustRun, text: errMustRun.Error()}
		}
	case r.stop.failure != nil && out.clean:
		*out = outcome{cause: CauseError, err: r.stop.failure, text: r.stop.failure.Error()}
	case r.stop.failure != nil:
		out.cause = CauseError
		out.wrap(r.stop.failure.Error() + ", and then returned")
	case policy.ParksAt != "" && r.worker == nil && !out.panicked:
		out.clean = true // Juju's fortress reports an aborted wait with an error of its own
	}
}

// wrap adds context to the outcome's error.
func (out *outcome) wrap(context string) {
	out.text = context + ": " + out.text
	out.err = &textError{text: out.text, wrapped: out.err}
}

// stopped handles the end of a run that the engine asked to end. An error is
// reported, but does not change what comes next.
func (e *Engine) stopped(r *run, out *outcome) {
	n := r.node
	if r.stop.requested && !e.dying() && r.spec == n.spec {
		e.countBounce(r)
	} else {
		n.notBefore = e.now.Add(e.cfg.BounceDelay)
		e.countUptime(r)
	}
	out.cause = r.stop.cause
	if out.clean {
		out.err, out.text = nil, ""
		return
	}

	n.history.lastError = out
	level := slog.LevelWarn
	if out.panicked {
		level = slog.LevelError
	}
	e.logf(level, n, "stopped with an error: %s", out.text)
	if e.dying() {
		text := fmt.Sprintf("%s: %q stopped with an error: %s", e.cfg.Name, n.name, out.text)
		e.stopErrors = append(e.stopErrors, &textError{text: text, wrapped: out.err})
	}
}

// die shuts the engine down because of n's fatal error.
func (e *Engine) die(n *node, out *outcome) {
	e.fatals = append(e.fatals, out.err)
	n.history.lastError = out
	n.wanted, n.rest = false, Failed
	e.shutDown(Stop{Cause: CauseShutdown})
	e.logf(slog.LevelInfo, n, "is shutting the engine down: %s", out.text)
}
