// Package keyed runs one manifold for each key of a set that changes, such as one worker for each tenant.
//
// The manifolds run on a nested engine under their keys. So each has its own backoff, state
// and metrics, and every tool that shows a graph shows them.
package keyed

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
)

// Config describes a keyed set. Each key has a value, such as the tenant's settings.
type Config[V any] struct {
	// Items yields the whole set, at first and whenever it may have changed. An error is the
	// error of the set's own manifold, and stops all the keys. If Items ends without one,
	// the last set stands.
	Items func(ctx context.Context) iter.Seq2[map[string]V, error]

	// Manifold returns the manifold of one key; use [engine.Nested] for a whole graph. It is
	// called again, and the key restarted, when the value changes according to reflect.DeepEqual.
	// Its inputs can only be other keys: pass what it needs of the outer graph in a closure.
	Manifold func(key string, value V) dependency.Manifold
}

// From returns the Items of a set that is part of a live value.
func From[T, V any](
	live *engine.Live[T], part func(T) map[string]V,
) func(context.Context) iter.Seq2[map[string]V, error] {
	return func(ctx context.Context) iter.Seq2[map[string]V, error] {
		return func(yield func(map[string]V, error) bool) {
			for value := range live.Watch(ctx) {
				if !yield(part(value), nil) {
					return
				}
			}
		}
	}
}

// Manifold returns a manifold that runs a keyed set. It is starting until it has the first set.
// To keep a broken key from making the program unready, give it an Optional [engine.Policy].
func Manifold[V any](wire func(*engine.In) Config[V]) dependency.Manifold {
	return engine.Serve(wire, Run[V])
}

// Run is the worker of [Manifold], for a worker that does more than run the set. It returns when
// ctx has ended and every key has stopped. A fatal error of any key ends it too.
// It calls ready, which may be nil, once it has the first set.
func Run[V any](ctx context.Context, cfg Config[V], ready func()) error {
	if cfg.Items == nil || cfg.Manifold == nil {
		return errors.New("cannot run a keyed set: Items and Manifold must both be set")
	}
	if ready == nil {
		ready = func() {}
	}
	ready = sync.OnceFunc(ready)
	return engine.Nest(ctx, func(ctx context.Context, child *engine.Engine) error {
		s := set[V]{engine: child, manifold: cfg.Manifold, installed: map[string]V{}}
		for items, err := range cfg.Items(ctx) {
			if err != nil {
				return err
			}
			err = s.update(items)
			if errors.Is(err, engine.ErrShuttingDown) {
				return nil
			}
			engine.SetHealth(ctx, err) // a key that cannot be installed must not stop the others
			ready()
		}
		ready()
		return nil
	})
}

type set[V any] struct {
	engine    *engine.Engine
	manifold  func(string, V) dependency.Manifold
	installed map[string]V
}

// update makes the engine run exactly the given items, and returns the errors of those that it refuses.
func (s set[V]) update(items map[string]V) (problems error) {
	for key := range s.installed {
		if _, wanted := items[key]; !wanted {
			s.remove(key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(items)) {
		old, running := s.installed[key]
		if running && reflect.DeepEqual(old, items[key]) {
			continue
		}
		if err := s.install(key, items[key]); err != nil {
			s.remove(key)
			problems = errors.Join(problems, fmt.Errorf("cannot run key %q: %w", key, err))
		}
	}
	return problems
}

func (s set[V]) install(key string, value V) (err error) {
	defer func() {
		// Config.Manifold may panic on one bad value, which must not stop the other keys.
		if panicked := recover(); panicked != nil {
			err = &engine.PanicError{Value: panicked, Stack: debug.Stack()}
		}
	}()
	s.installed[key] = value
	m := s.manifold(key, value)
	if err := s.engine.Replace(key, m); !errors.Is(err, engine.ErrNotInstalled) {
		return err
	}
	return s.engine.Install(key, m)
}

func (s set[V]) remove(key string) {
	delete(s.installed, key)
	_ = s.engine.Uninstall(key) // its worker may have uninstalled it, or the engine may be stopping
}
