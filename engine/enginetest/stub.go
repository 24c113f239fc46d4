package enginetest

import (
	"context"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
)

// Stub makes value the one that manifolds offers under key, in place of any
// manifold of that name.
func Stub[T any](manifolds dependency.Manifolds, key engine.Key[T], value T) {
	manifolds[key.Name()] = engine.Value(key, value)
}

// Flag returns a manifold that offers an [engine.Flag]. Flip it with [Graph.Set].
func Flag(value bool) dependency.Manifold {
	return engine.Value[engine.Flag]("", flag(value))
}

type flag bool

func (f flag) Check() bool { return bool(f) }

// Idle returns a manifold that needs the inputs, and does nothing until it is stopped.
func Idle(inputs ...string) dependency.Manifold {
	return engine.Run(func(in *engine.In) struct{} {
		for _, input := range inputs {
			in.After(input)
		}
		return struct{}{}
	}, func(ctx context.Context, _ struct{}) error {
		<-ctx.Done()
		return nil
	})
}
