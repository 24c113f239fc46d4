// Package flags makes the workers whose value an [engine.Housing] can depend on.
//
// A flag's value is fixed for the life of its worker. To change it the worker
// bounces, which restarts its dependents so that they look again. [When] follows a
// live value, whose provider keeps running; [Manifold] runs a function of its own.
//
// Packages gate and fortress have the two other building blocks: a latch that
// opens once, and a lock that can prove its guests have left.
package flags

import (
	"context"
	"errors"
	"sync"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/cancellation"
)

// Value is a flag that never changes, for use with [engine.Value].
type Value bool

// Check is part of engine.Flag.
func (v Value) Check() bool { return bool(v) }

// Report is part of dependency.Reporter.
func (v Value) Report() map[string]any { return map[string]any{"value": bool(v)} }

// When returns a flag that is true while a live value meets a condition. The value's provider
// outlives each change of the flag, and is stopped only after the workers that the flag houses.
// That suits a leader election, which publishes whether it holds the lease.
func When[T any](
	key engine.Key[engine.Flag], from engine.Key[*engine.Live[T]], condition func(T) bool,
) dependency.Manifold {
	return engine.Derive(key, from, func(value T) engine.Flag { return Value(condition(value)) })
}

// Manifold returns a flag that follows a condition. The function watch calls set
// with the condition's value, at first and whenever it may have changed, until ctx
// is cancelled. If it returns nil before then, the last value stands.
//
// Each change of the value cancels watch, and runs it again. So watch must only observe
// the condition. For a function that holds something, such as a lease, use [When].
func Manifold[C any](
	key engine.Key[engine.Flag],
	wire func(*engine.In) C,
	watch func(ctx context.Context, cfg C, set func(bool)) error,
) dependency.Manifold {
	return engine.Provide(key, wire, func(ctx context.Context, cfg C, ready func(engine.Flag)) error {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)

		var once sync.Once
		var first bool
		err := watch(ctx, cfg, func(value bool) {
			once.Do(func() {
				first = value
				ready(Value(value))
			})
			if value != first {
				cancel(dependency.ErrBounce)
			}
		})
		if err == nil && ctx.Err() == nil {
			once.Do(func() { err = errors.New("the flag's function returned without calling set") })
		}
		if err != nil && (ctx.Err() == nil || !cancellation.Only(err, dependency.ErrBounce)) {
			return err
		}
		<-ctx.Done()
		return context.Cause(ctx)
	})
}
