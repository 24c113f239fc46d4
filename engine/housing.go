package engine

import (
	"context"
	"reflect"
	"slices"

	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/internal/base/cancellation"
)

// Flag is a condition that a manifold can be housed by. Its value is fixed for
// the life of the worker that offers it; to change it, that worker bounces.
type Flag interface {
	Check() bool
}

// isFlagType reports whether a value that is offered or read as t is meant as a flag:
// t has nothing but Check, or is a bool. Any other type may have a Check method for
// reasons of its own.
func isFlagType(t reflect.Type) bool {
	if t == nil || !t.Implements(reflect.TypeFor[Flag]()) {
		return false
	}
	return t.Kind() == reflect.Bool || (t.Kind() == reflect.Interface && t.NumMethod() == 1)
}

// flagOf returns the manifold's worker or value as a flag, if it is declared to be one.
func (s *spec) flagOf(w worker.Worker) (Flag, bool) {
	flag, ok := valueOf(w).(Flag)
	_, typed := w.(*task)
	return flag, ok && (!typed || isFlagType(s.provides))
}

// Guest is the interface of a fortress for the workers that run inside it.
type Guest interface {
	// Visit waits until the fortress is open, or ctx ends, and then returns
	// fn's error. The fortress counts as occupied until fn returns. The context
	// given to fn also ends when the fortress is stopping.
	Visit(ctx context.Context, fn func(context.Context) error) error
}

// Housing is a set of conditions that manifolds can be made to run under.
type Housing struct {
	// Flags names manifolds that offer a [Flag]. The worker runs only while all
	// are true. The last is checked first.
	Flags []string

	// Occupy names a manifold that offers a [Guest]. The worker starts only when
	// that fortress is open, and occupies it until the worker has ended.
	Occupy string

	// Filter, if set, replaces the manifold's filter.
	Filter dependency.FilterFunc
}

// Decorate returns a copy of base that runs under the housing.
func (h Housing) Decorate(base dependency.Manifold) dependency.Manifold {
	s := describe(base).clone()
	if h.Occupy != "" {
		s.add(h.Occupy, UseOccupy, reflect.TypeFor[Guest]())
		s.Start = occupying(h.Occupy, s.Start)
	}
	for _, name := range h.Flags {
		s.add(name, UseFlag, reflect.TypeFor[Flag]())
	}
	if len(h.Flags) > 0 {
		s.Start = flagged(slices.Clone(h.Flags), s.Start)
	}
	if h.Filter != nil {
		s.Filter = h.Filter
	}
	if base.Start == nil {
		s.Start = nil // for Install to refuse
	}
	return s.manifold()
}

func flagged(names []string, start dependency.StartFunc) dependency.StartFunc {
	return func(dc dependency.Context) (worker.Worker, error) {
		for _, name := range slices.Backward(names) {
			var flag Flag
			if err := dc.Get(name, &flag); err != nil {
				return nil, err
			}
			if !flag.Check() {
				return nil, &missingError{input: name, problem: "not set"}
			}
		}
		return start(dc)
	}
}

// fortressKey tells Park which input a visit is waiting at.
type fortressKey struct{}

func occupying(name string, start dependency.StartFunc) dependency.StartFunc {
	return func(dc dependency.Context) (worker.Worker, error) {
		var guest Guest
		if err := dc.Get(name, &guest); err != nil {
			return nil, err
		}
		// The visit outlasts Start, so it needs a goroutine, which ends with the worker.
		ctx, cancel := context.WithCancel(context.WithValue(StartContext(dc), fortressKey{}, name))
		started, failed := make(chan worker.Worker), make(chan error, 1)
		go func() {
			defer cancel()
			err := errGoexit
			defer func() { failed <- err }()
			err = guard(func() error {
				return guest.Visit(ctx, func(visit context.Context) error {
					w, err := start(abortedBy{dc, visit})
					if err != nil || w == nil {
						return err
					}
					started <- w
					holdVisit(visit, dc, w)
					return nil
				})
			})
		}()
		select {
		case w := <-started:
			return w, nil
		case err := <-failed:
			if cancellation.Only(err) && isClosed(dc.Abort()) {
				err = errAborted
			}
			return nil, err
		}
	}
}

// holdVisit keeps a visit going until w has ended. If the fortress is stopping it kills w,
// since an engine that stops inputs first would otherwise wait for ever.
func holdVisit(visit context.Context, dc dependency.Context, w worker.Worker) {
	defer context.AfterFunc(visit, func() {
		if !isClosed(dc.Abort()) { // else the engine is killing it already
			_ = guard(func() error { w.Kill(); return nil })
		}
	})()
	_ = guard(w.Wait) // the engine collects the error
}

// abortedBy is a start that is also aborted when its visit is cut short.
type abortedBy struct {
	dependency.Context
	visit context.Context
}

func (a abortedBy) Abort() <-chan struct{} { return a.visit.Done() }

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
