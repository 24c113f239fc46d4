package engine

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/juju/worker/v3/dependency"
)

// Abort is part of dependency.Context.
func (r *run) Abort() <-chan struct{} { return r.aborted.Done() }

// Get is part of dependency.Context.
func (r *run) Get(name string, out any) error {
	if self, ok := out.(**run); ok {
		*self = r
		return nil
	}
	if r.expired.Load() {
		return errors.New("expired context: inputs can only be read during Start")
	}
	i := slices.Index(r.spec.Inputs, name)
	switch {
	case i < 0:
		return r.recordMissing(name, "not declared")
	case r.inputs[i] == nil:
		return r.recordMissing(name, "not running")
	case out == nil:
		return nil
	case r.inputs[i].spec.Output == nil:
		return r.recordMissing(name, "not exposed")
	}
	input := r.inputs[i]
	err := guard(func() error { return input.spec.Output(input.worker, out) })
	if _, panicked := errors.AsType[*PanicError](err); panicked {
		return fmt.Errorf("cannot get the output of %q: %w", name, err)
	}
	if errors.Is(err, errNotExposed) {
		return r.recordMissing(name, "not exposed")
	}
	if err == nil {
		r.noteFlag(input, out)
	}
	return err
}

// noteFlag recognises an input that is read as a flag, by our housing or by Juju's. If the
// flag is false and Start goes on to return ErrMissing, the manifold is gated by the flag.
func (r *run) noteFlag(input *run, out any) {
	target := reflect.ValueOf(out)
	if target.Kind() != reflect.Pointer || target.IsNil() {
		return
	}
	flag, ok := target.Elem().Interface().(Flag)
	if !ok {
		return
	}
	if input.flag.Load() == nil && isFlagType(target.Type().Elem()) {
		// If Check panics here, it panics in Start too, where the panic is reported.
		_ = guard(func() error { input.flag.Store(new(flag.Check())); return nil })
	}
	if value := input.flag.Load(); value != nil && !*value {
		_ = r.recordMissing(input.node.name, "not set")
	}
}

// recordMissing notes which input to blame if Start returns ErrMissing, and returns the error for it.
func (r *run) recordMissing(input, problem string) error {
	err := &missingError{input: input, problem: problem}
	r.lastMissing.Store(err)
	return err
}

// StartContext adapts the argument of a classic Start function. The result is
// cancelled when the start is aborted, and works with every function of this package that
// takes a worker's context. Workers made by [Run], [Provide] and the like already have one.
func StartContext(dc dependency.Context) context.Context {
	// Asking through Get reaches the run even if dc wraps it. The stock engine
	// refuses, which leaves r nil, and functions such as Note then do nothing.
	var r *run
	_ = dc.Get("", &r)
	return startContext{abort: dc.Abort(), run: r}
}

type startContext struct {
	abort <-chan struct{}
	run   *run
}

type runKey struct{}

func (c startContext) Deadline() (time.Time, bool) { return time.Time{}, false }
func (c startContext) Done() <-chan struct{}       { return c.abort }

func (c startContext) Err() error {
	select {
	case <-c.abort:
		return context.Canceled
	default:
		return nil
	}
}

func (c startContext) Value(key any) any {
	switch {
	case key == runKey{}:
		return c.run
	case c.run == nil:
		return nil
	}
	// Let package context find the run's own context, so that deriving a context from c needs no goroutine.
	if own := c.run.aborted.Value(key); own != nil {
		return own
	}
	return c.run.node.labels.Value(key)
}

// runOf returns the run that ctx belongs to, or nil.
func runOf(ctx context.Context) *run {
	r, _ := ctx.Value(runKey{}).(*run)
	return r
}

// edit changes r under the engine's lock, unless r is nil or has ended.
func (r *run) edit(change func(e *Engine)) {
	r.locked(func(e *Engine) {
		change(e)
		e.update(r.node)
	})
}

// locked is edit for a caller that itself tells the engine what has changed, if anything has.
func (r *run) locked(change func(e *Engine)) {
	if r == nil {
		return
	}
	e := r.engine
	e.begin()
	defer e.commit()
	if r.node.run == r {
		change(e)
	}
}
