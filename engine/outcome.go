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

// end tells the engine that r is over.
func (r *run) end(err error) {
	out := &outcome{cause: CauseError, err: errGoexit, text: errGoexit.Error()} // stands if the filter never returns
	defer func() { r.engine.post(news{run: r, ended: out}) }()
	r.judge(err, out)
}

// judge filters a run's error and works out what it means.
func (r *run) judge(err error, out *outcome) {
	if panicked := guard(func() error {
		if panicked := r.panicked.Load(); panicked != nil && !isFatalError(err) {
			err = *panicked
		}
		if r.spec.Filter != nil {
			err = r.spec.Filter(err)
		}
		if out.err, out.text = err, ""; err != nil {
			out.text = err.Error()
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

// conclude records that r is over, and schedules what comes next.
func (e *Engine) conclude(r *run, out *outcome) {
	n := r.node
	out.at = e.now
	if n.ends == nil {
		n.ends = &ends{}
	}
	n.run, n.ends.last = nil, out
	if s := r.stop; s != nil {
		e.unpin(s)
		if !s.toldAt.IsZero() {
			n.ends.kills++
			n.ends.stopTime += e.now.Sub(s.toldAt)
		}
	}

	switch asked := r.doomed() && r.stop.cause != CauseError; {
	case out.cause == CauseFatal:
		e.die(n, out)
	case asked || e.dying() || r.spec != n.spec:
		e.stopped(n, r, out)
	case out.cause == CauseError:
		e.failed(n, r, out)
	case out.cause == CauseBounce:
		e.bounced(n, r)
	case out.cause == CauseMissing:
		n.trouble.forgive()
		n.rest = Missing
	default:
		n.trouble.forgive()
		n.rest = Finished
	}
	n.ends.byCause[slices.Index(causes[:], out.cause)]++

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

// stopped handles the end of a run that the engine asked to end. Its error steers nothing.
func (e *Engine) stopped(n *node, r *run, out *outcome) {
	n.notBefore = e.now.Add(e.cfg.BounceDelay)
	if e.livedLong(r) {
		n.trouble.forgive()
	}
	failed := out.cause == CauseError && !errors.Is(out.err, context.Canceled)
	out.cause = r.stop.cause
	if !failed {
		out.err, out.text = nil, ""
		return
	}
	n.troubled().lastError = out
	if _, panicked := errors.AsType[*PanicError](out.err); panicked {
		e.log(func(l dependency.Logger) { l.Errorf("%q stopped with an error: %s", n.name, out.text) })
	} else {
		e.log(func(l dependency.Logger) { l.Debugf("%q stopped with an error: %s", n.name, out.text) })
	}
}

func (e *Engine) die(n *node, out *outcome) {
	e.fatals = append(e.fatals, out.err)
	n.troubled().lastError = out
	n.wanted, n.rest = false, Failed
	e.shutDown()
	e.log(func(l dependency.Logger) { l.Infof("%q is shutting the engine down: %s", n.name, out.text) })
}
