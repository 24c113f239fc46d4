package engine

import (
	"context"
	"sync/atomic"

	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/internal/base/cancellation"
)

// task is a function as a worker.Worker.
type task struct {
	cancel func()
	ended  context.Context // done once err is set
	end    func()
	err    error
	value  any // what it offers; set before Start returns
	report atomic.Pointer[func() map[string]any]

	ready   atomic.Bool // Start has returned the task, or is about to
	bounced atomic.Bool // see Bounce; only used on the stock engine
}

type taskKey struct{}

func newTask() *task {
	ended, end := context.WithCancel(context.Background())
	return &task{ended: ended, end: end}
}

// idleTask offers a value until it is killed, and needs no goroutine to do so.
func idleTask(value any) *task {
	t := newTask()
	t.value, t.cancel = value, t.end
	return t
}

func (t *task) start(dc dependency.Context, fn func(context.Context) error) {
	// Only Kill cancels: whoever holds the worker decides when it stops.
	ctx, cancel := context.WithCancel(context.WithoutCancel(StartContext(dc)))
	t.cancel = cancel
	go func() {
		defer t.end()
		defer cancel()
		t.err = errGoexit
		t.err = guard(func() error { return fn(context.WithValue(ctx, taskKey{}, t)) })
		if ctx.Err() != nil && cancellation.Only(t.err) && !isFatalError(t.err) {
			t.err = nil
		}
		if t.err == nil && t.bounced.Load() {
			t.err = dependency.ErrBounce
		}
	}()
}

func (t *task) Kill() { t.cancel() }

func (t *task) Wait() error {
	<-t.ended.Done()
	return t.err
}

func (t *task) Report() map[string]any {
	if report := t.report.Load(); report != nil {
		return (*report)()
	}
	if reporter, ok := t.value.(dependency.Reporter); ok {
		return reporter.Report()
	}
	return nil
}

// SetReport gives a worker made by [Run] or [Provide] a section in the engine's
// report. The engine calls report from another goroutine.
func SetReport(ctx context.Context, report func() map[string]any) {
	if t, ok := ctx.Value(taskKey{}).(*task); ok {
		t.report.Store(&report)
	}
}

// valueOf returns what w offers, as far as that can be known without calling Output.
func valueOf(w worker.Worker) any {
	if t, ok := w.(*task); ok {
		return t.value
	}
	return w
}
