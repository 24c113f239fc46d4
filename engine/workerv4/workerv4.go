// Package workerv4 converts manifolds between github.com/juju/worker/v4, which Juju 4 uses,
// and v3, whose types the engine schedules. Only a program that imports it links v4.
//
// The two versions differ in the arguments of Start. Their workers and reporters have the same
// methods, and their ErrMissing, ErrBounce and ErrUninstall are distinct only in name: each
// is the same constant in both. So workers and errors pass through unchanged.
package workerv4

import (
	"context"

	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"
	worker4 "github.com/juju/worker/v4"
	dependency4 "github.com/juju/worker/v4/dependency"

	"github.com/plenum-agents/plenum/engine"
)

// From converts a v4 manifold for the engine. As on the v4 engine, the context given to Start
// lasts until the worker is stopped. It is an [engine.StartContext].
func From(m dependency4.Manifold) dependency.Manifold {
	converted := dependency.Manifold{Inputs: m.Inputs, Filter: dependency.FilterFunc(m.Filter)}
	if m.Start != nil {
		converted.Start = func(dc dependency.Context) (worker.Worker, error) {
			return m.Start(engine.StartContext(dc), dc)
		}
	}
	if m.Output != nil {
		converted.Output = func(in worker.Worker, out any) error { return m.Output(in, out) }
	}
	return converted
}

// To converts a manifold for the v4 engine. It then behaves as it would on the stock v3 engine.
func To(m dependency.Manifold) dependency4.Manifold {
	converted := dependency4.Manifold{Inputs: m.Inputs, Filter: dependency4.FilterFunc(m.Filter)}
	if m.Start != nil {
		converted.Start = func(ctx context.Context, getter dependency4.Getter) (worker4.Worker, error) {
			return m.Start(startContext{Getter: getter, abort: ctx.Done()})
		}
	}
	if m.Output != nil {
		converted.Output = func(in worker4.Worker, out any) error { return m.Output(in, out) }
	}
	return converted
}

// FromAll is [From] for a whole graph.
func FromAll(manifolds dependency4.Manifolds) dependency.Manifolds {
	converted := make(dependency.Manifolds, len(manifolds))
	for name, m := range manifolds {
		converted[name] = From(m)
	}
	return converted
}

// ToAll is [To] for a whole graph.
func ToAll(manifolds dependency.Manifolds) dependency4.Manifolds {
	converted := make(dependency4.Manifolds, len(manifolds))
	for name, m := range manifolds {
		converted[name] = To(m)
	}
	return converted
}

// startContext is the arguments of a v4 Start as a v3 dependency.Context.
type startContext struct {
	dependency4.Getter
	abort <-chan struct{}
}

func (c startContext) Abort() <-chan struct{} { return c.abort }
