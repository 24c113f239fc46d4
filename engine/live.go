package engine

import (
	"context"
	"errors"
	"iter"
	"reflect"
	"sync"

	"github.com/juju/worker/v3/dependency"
)

// Live is a value that changes while its provider keeps running; see [Publish]. A dependent
// can read it at each use with Get, follow it with Watch, or depend on a part of it
// through [Derive]. Readers share each value, so they must not modify it. It is safe for
// concurrent use.
type Live[T any] struct {
	mu      sync.Mutex
	value   T
	changed chan struct{} // closed by the next Set; nil while nobody waits
}

// NewLive returns a live value, as for a test or for [Value].
func NewLive[T any](value T) *Live[T] { return &Live[T]{value: value} }

// Get returns the latest value.
func (l *Live[T]) Get() T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.value
}

// Set replaces the value. It never waits for a reader.
func (l *Live[T]) Set(value T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.value = value
	if l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
}

// Next returns the latest value, and a channel that is closed when there is a newer one.
// It is Watch for a worker that has a select loop of its own.
func (l *Live[T]) Next() (value T, changed <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.changed == nil {
		l.changed = make(chan struct{})
	}
	return l.value, l.changed
}

// Watch yields the latest value, and then each new one until ctx ends. A slow reader
// skips to the latest.
func (l *Live[T]) Watch(ctx context.Context) iter.Seq[T] {
	return func(yield func(T) bool) {
		for {
			value, changed := l.Next()
			if !yield(value) {
				return
			}
			select {
			case <-changed:
			case <-ctx.Done():
				return
			}
		}
	}
}

// Publish is [Provide] for a value that changes. The manifold is starting until fn first
// calls publish. Each later call updates the [Live] value, and restarts nothing.
func Publish[T, C any](
	key Key[*Live[T]], wire func(*In) C, fn func(ctx context.Context, cfg C, publish func(T)) error,
) dependency.Manifold {
	return Provide(key, wire, func(ctx context.Context, cfg C, ready func(*Live[T])) error {
		live := new(Live[T])
		return fn(ctx, cfg, func(value T) {
			live.Set(value)
			ready(live)
		})
	})
}

// Derive returns a manifold that offers one part of a live value. It bounces, and so restarts
// its dependents, only when that part changes. Parts are compared with reflect.DeepEqual.
//
// A part that holds a func or a NaN never compares equal. The manifold then bounces at every
// new value, and shows as degraded. Derive plain data, and add the func in a wiring function.
func Derive[P, T any](key Key[P], from Key[*Live[T]], part func(T) P) dependency.Manifold {
	return Provide(key, from.Need, func(ctx context.Context, live *Live[T], ready func(P)) error {
		value, changed := live.Next()
		offered := part(value)
		if !reflect.DeepEqual(part(value), offered) {
			SetHealth(ctx, errIncomparable)
		}
		ready(offered)
		for {
			select {
			case <-ctx.Done():
				return nil
			case <-changed:
			}
			value, changed = live.Next()
			if !reflect.DeepEqual(part(value), offered) {
				return dependency.ErrBounce
			}
		}
	})
}

var errIncomparable = errors.New("cannot tell when the derived part changes, so every new value restarts its " +
	"dependents: the part is not equal to itself; keep funcs and NaNs out of it")
