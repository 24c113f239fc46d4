package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/juju/worker/v3/dependency"
)

// outcome is how a run ended.
type outcome struct {
	cause  Cause
	err    error
	text   string // err.Error(), which is the manifold's code and so is called early
	lacked string // the input to blame, for CauseMissing
	at     time.Time
}

// end records that r is over, and schedules what comes next.
func (r *run) end(err error) {
	e, n := r.engine, r.node
	var panicked error
	e.mu.Lock()
	if r.doomed() {
		panicked = r.stop.panicked
	}
	e.mu.Unlock()
	if panicked != nil && !isFatalError(err) {
		err = panicked
	}

	out := r.judge(err)
	e.begin()
	log := e.conclude(n, r, out)
	e.commit()
	if log != nil {
		log()
	}
}

// judge filters a run's error and works out what it means.
func (r *run) judge(err error) *outcome {
	out := &outcome{cause: CauseError}
	if panicked := guard(func() error {
		if r.spec.Filter != nil {
			err = r.spec.Filter(err)
		}
		if err != nil {
			out.err, out.text = err, err.Error()
		}
		out.cause = r.engine.causeOf(err)
		return nil
	}); panicked != nil {
		out.err, out.text = panicked, panicked.Error()
	}
	if out.cause == CauseMissing {
		// Start may have returned a bare ErrMissing after a Get that failed.
		if missing, ok := errors.AsType[*missingError](err); ok {
			out.lacked = missing.input
		} else if missing := r.lacked.Load(); missing != nil {
			out.lacked = missing.input
		}
	}
	return out
}

func (e *Engine) causeOf(err error) Cause {
	switch {
	case err == nil || errors.Is(err, errAborted):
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

// conclude applies an outcome to n. It returns what to log once the lock is free, if anything.
func (e *Engine) conclude(n *node, r *run, out *outcome) (log func()) {
	out.at = e.now
	n.run, n.last = nil, out
	if s := r.stop; s != nil {
		e.unpin(s)
		if !s.toldAt.IsZero() {
			n.kills++
			n.stopTime += e.now.Sub(s.toldAt)
		}
	}

	switch asked := r.doomed() && r.stop.cause != CauseError; {
	case out.cause == CauseFatal:
		log = e.die(n, out)
	case asked || e.dying() || r.spec != n.spec:
		log = e.stopped(n, r, out)
	case out.cause == CauseError:
		log = e.failed(n, r, out)
	case out.cause == CauseBounce:
		e.bounced(n, r)
	case out.cause == CauseMissing:
		n.trouble.forgive()
		n.rest = Missing
	default:
		n.trouble.forgive()
		n.rest = Finished
	}
	n.ends[slices.Index(causes[:], out.cause)]++

	if completed := r.spec.once && n.rest == Finished; n.offer == r && !completed {
		n.offer, n.downSince = nil, e.now
		e.announce(n)
	}
	if out.cause == CauseUninstall && r.spec == n.spec {
		e.uninstall(n)
	} else {
		e.update(n)
	}
	return log
}

// stopped handles the end of a run that the engine asked to end. Its error steers nothing.
func (e *Engine) stopped(n *node, r *run, out *outcome) (log func()) {
	n.notBefore = e.now.Add(e.cfg.BounceDelay)
	if !r.startedAt.IsZero() && e.now.Sub(r.startedAt) >= e.cfg.BackoffResetTime {
		n.trouble.forgive()
	}
	failed := out.cause == CauseError && !errors.Is(out.err, context.Canceled)
	out.cause = r.stop.cause
	if !failed {
		out.err, out.text = nil, ""
		return nil
	}
	n.troubled().lastError = out
	if _, panicked := errors.AsType[*PanicError](out.err); panicked {
		return func() { e.cfg.Logger.Errorf("%q stopped with an error: %s", n.name, out.text) }
	}
	return func() { e.cfg.Logger.Debugf("%q stopped with an error: %s", n.name, out.text) }
}

func (e *Engine) die(n *node, out *outcome) (log func()) {
	e.fatals = append(e.fatals, out.err)
	n.troubled().lastError = out
	n.wanted, n.rest = false, Failed
	e.shutDown()
	return func() { e.cfg.Logger.Infof("%q is shutting the engine down: %s", n.name, out.text) }
}
