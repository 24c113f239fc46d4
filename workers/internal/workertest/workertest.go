// Package workertest has what the tests of workers share.
package workertest

import (
	"context"
	"errors"
	"iter"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/juju/names/v4"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent"
)

// Agent returns an agent for the unit app/0, in a directory of its own.
func Agent(t testing.TB) *agent.Agent {
	t.Helper()
	a, err := agent.Create(t.TempDir(), agent.Config{
		Tag: names.NewUnitTag("app/0"), ModelUUID: "model-uuid",
		APIAddresses: []string{"127.0.0.1:1"}, CACert: "cert", Password: "password",
	})
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// Worker is a running worker.
type Worker struct {
	t       testing.TB
	cancel  func()
	ended   chan struct{}
	err     error
	checked bool
}

// Start runs a worker until the test ends. An error from the worker fails the test, unless [Worker.Wait] has returned
// it.
func Start[C any](t testing.TB, run func(context.Context, C) error, cfg C) *Worker {
	ctx, cancel := context.WithCancel(t.Context())
	w := &Worker{t: t, cancel: cancel, ended: make(chan struct{})}
	go func() {
		defer close(w.ended)
		w.err = run(ctx, cfg)
	}()
	t.Cleanup(w.Stop)
	return w
}

// Provide is [Start] for a worker that offers a value. It waits for that value.
func Provide[C, T any](t testing.TB, run func(context.Context, C, func(T)) error, cfg C) (value T, _ *Worker) {
	t.Helper()
	values := make(chan T)
	w := Start(t, func(ctx context.Context, cfg C) error { return run(ctx, cfg, func(v T) { values <- v }) }, cfg)
	select {
	case value = <-values:
	case <-w.ended:
		t.Fatalf("the worker ended before it was ready: %v", w.Wait())
	}
	return value, w
}

// Wait returns the worker's error, once it has ended by itself.
func (w *Worker) Wait() error {
	<-w.ended
	w.checked = true
	return w.err
}

// Stop stops the worker, and fails the test unless it ends cleanly.
func (w *Worker) Stop() {
	w.cancel()
	checked := w.checked
	if err := w.Wait(); !checked && err != nil && !errors.Is(err, context.Canceled) {
		w.t.Errorf("the worker failed: %v", err)
	}
}

// Watched stands in for a value on the controller. Its zero value is ready for use.
type Watched[T any] struct {
	mu      sync.Mutex
	value   T
	err     error
	changed chan struct{}
}

// Set changes the value.
func (w *Watched[T]) Set(value T) { w.change(func() { w.value = value }) }

// Fail ends every watch with err.
func (w *Watched[T]) Fail(err error) { w.change(func() { w.err = err }) }

func (w *Watched[T]) change(edit func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	edit()
	if w.changed != nil {
		close(w.changed)
		w.changed = nil
	}
}

func (w *Watched[T]) get() (T, <-chan struct{}, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.changed == nil {
		w.changed = make(chan struct{})
	}
	return w.value, w.changed, w.err
}

// Watch is like the Watch methods of package api.
func (w *Watched[T]) Watch(ctx context.Context) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for {
			value, changed, err := w.get()
			if !yield(value, err) || err != nil {
				return
			}
			select {
			case <-changed:
			case <-ctx.Done():
				yield(value, ctx.Err())
				return
			}
		}
	}
}

// Metrics returns the value of each counter and gauge, and the count of each
// summary. A key is the name and then the value of each label, with spaces between.
func Metrics(t testing.TB, registry prometheus.Gatherer) map[string]float64 {
	t.Helper()
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	values := map[string]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			key := []string{family.GetName()}
			for _, label := range m.GetLabel() {
				key = append(key, label.GetValue())
			}
			samples := float64(m.GetSummary().GetSampleCount())
			values[strings.Join(key, " ")] = m.GetCounter().GetValue() + m.GetGauge().GetValue() + samples
		}
	}
	return values
}

// Want fails the test unless got and want are equal.
func Want[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
