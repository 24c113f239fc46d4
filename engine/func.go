package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"
)

// Run returns a manifold whose worker is a function. At each start wire builds the
// config from the inputs, and fn runs with it until it returns or ctx is cancelled.
// Returning ctx's error after that is a clean stop, unless another error is joined to it.
func Run[C any](wire func(*In) C, fn func(ctx context.Context, cfg C) error) dependency.Manifold {
	w, _ := recordWiring(wire)
	w.Start = func(dc dependency.Context) (worker.Worker, error) {
		cfg, err := w.config(dc)
		if err != nil {
			return nil, err
		}
		task := newTask()
		task.ready.Store(true)
		task.start(dc, func(ctx context.Context) error { return fn(ctx, cfg) })
		return task, nil
	}
	return w.manifold()
}

// Serve is [Run] for a worker that has something to set up first, such as a socket. The
// manifold is starting until fn calls ready, so until then its dependents do not
// start, and the program is not ready.
func Serve[C any](wire func(*In) C, fn func(ctx context.Context, cfg C, ready func()) error) dependency.Manifold {
	w, _ := recordWiring(wire)
	return serve(w, fn).manifold()
}

func serve[C any](w wiring[C], fn func(context.Context, C, func()) error) *spec {
	w.Start = startUntilReady(w, func(ctx context.Context, cfg C, ready func(struct{})) error {
		return fn(ctx, cfg, func() { ready(struct{}{}) })
	})
	return w.spec
}

// Provide is [Serve] for a worker that offers a value to its dependents. They never see a
// value that is not ready for use, and are stopped before ctx is cancelled. Only the first
// call of ready counts; for a value that changes, see [Publish].
//
// If the value is a dependency.Reporter, its report is the manifold's.
func Provide[T, C any](
	key Key[T], wire func(*In) C, fn func(ctx context.Context, cfg C, ready func(T)) error,
) dependency.Manifold {
	return provide(key, wire, fn).manifold()
}

func provide[T, C any](key Key[T], wire func(*In) C, fn func(context.Context, C, func(T)) error) *spec {
	w, _ := recordWiring(wire)
	w.key, w.provides, w.Output = key.Name(), reflect.TypeFor[T](), outputValue[T]
	w.Start = startUntilReady(w, fn)
	return w.spec
}

// startUntilReady returns a Start that runs fn, and blocks until fn has called ready.
func startUntilReady[T, C any](w wiring[C], fn func(context.Context, C, func(T)) error) dependency.StartFunc {
	return func(dc dependency.Context) (worker.Worker, error) {
		cfg, err := w.config(dc)
		if err != nil {
			return nil, err
		}
		task, values := newTask(), make(chan T, 1)
		ready := func(value T) {
			if !task.ready.Swap(true) {
				values <- value
			}
		}
		task.start(dc, func(ctx context.Context) error { return fn(ctx, cfg, ready) })

		select {
		case task.value = <-values:
			return task, nil
		case <-dc.Abort():
			task.Kill()
			return nil, cmp.Or(task.Wait(), errAborted)
		case <-task.ended.Done():
			if len(values) > 0 {
				task.value = <-values
				return task, nil
			}
			return nil, cmp.Or(task.err, errors.New("the worker returned without calling ready"))
		}
	}
}

// Value returns a manifold that offers a value which needs no worker.
func Value[T any](key Key[T], value T) dependency.Manifold {
	s := &spec{descriptor: &descriptor{key: key.Name(), provides: reflect.TypeFor[T]()}}
	s.Output = outputValue[T]
	s.Start = func(dependency.Context) (worker.Worker, error) { return idleTask(value), nil }
	return s.manifold()
}

// Once returns a manifold for a job, such as a schema migration, that must succeed
// before its dependents start. It is retried like any worker until it does. It is
// then finished: its result stays on offer, and only Bounce or Replace runs it again.
// With Policy.Rerun, it also runs again when an input changes.
//
// The stock engine shows it as started, and runs it again when an input changes.
func Once[T, C any](
	key Key[T], wire func(*In) C, fn func(ctx context.Context, cfg C) (T, error),
) dependency.Manifold {
	s := provide(key, wire, func(ctx context.Context, cfg C, ready func(T)) error {
		result, err := fn(ctx, cfg)
		if err != nil {
			return err
		}
		ready(result)
		<-ctx.Done()
		return nil
	})
	s.once = true
	return s.manifold()
}

// outputValue serves a task's value as any type that it can be assigned to.
func outputValue[T any](w worker.Worker, out any) error {
	t, ok := w.(*task)
	if !ok {
		return fmt.Errorf("expected the manifold's own worker, got %T", w)
	}
	if exact, ok := out.(*T); ok {
		*exact, _ = t.value.(T) // a nil interface is the zero value
		return nil
	}
	target, value := reflect.ValueOf(out), reflect.ValueOf(t.value)
	if target.Kind() != reflect.Pointer || target.IsNil() {
		return fmt.Errorf("expected a pointer to fill in, got %T", out)
	}
	if !value.IsValid() || !value.Type().AssignableTo(target.Type().Elem()) {
		return fmt.Errorf("it offers %T, which is not %v", t.value, target.Type().Elem())
	}
	target.Elem().Set(value)
	return nil
}
