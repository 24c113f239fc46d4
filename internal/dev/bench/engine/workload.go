package main

import (
	"sync"
	"sync/atomic"

	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"
)

// workload is a graph as classic manifolds. It knows when they are all up without
// asking the engine, so both engines are timed in the same way.
type workload struct {
	manifolds dependency.Manifolds
	graph     graph

	era     atomic.Int64 // how many times the root has started
	current atomic.Int64 // workers that descend wholly from the root of this era
	up      chan struct{}
	calls   atomic.Int64 // of Start
	root    atomic.Pointer[idler]
}

func newWorkload(g graph) *workload {
	w := &workload{manifolds: dependency.Manifolds{}, graph: g, up: make(chan struct{}, 1)}
	for _, v := range g {
		inputs := g.names(v.inputs)
		w.manifolds[v.name] = dependency.Manifold{
			Inputs: inputs,
			Start:  func(dc dependency.Context) (worker.Worker, error) { return w.start(dc, inputs) },
			Output: output,
		}
	}
	return w
}

func (w *workload) start(dc dependency.Context, inputs []string) (worker.Worker, error) {
	w.calls.Add(1)
	era := w.era.Load()
	var input *idler
	for _, name := range inputs {
		if err := dc.Get(name, &input); err != nil {
			return nil, err
		}
		era = min(era, input.era)
	}
	self := &idler{era: era, done: make(chan struct{})}
	if len(inputs) == 0 {
		self.era = w.era.Add(1)
		w.root.Store(self)
	}
	if self.era == w.era.Load() && w.current.Add(1) == int64(len(w.graph)) {
		w.current.Store(0)
		w.up <- struct{}{}
	}
	return self, nil
}

// bounce makes the root return ErrBounce, and waits until all are back.
func (w *workload) bounce() {
	w.root.Load().end(dependency.ErrBounce)
	<-w.up
}

// callsEach returns the calls of Start for each manifold since it was last asked.
func (w *workload) callsEach() float64 { return float64(w.calls.Swap(0)) / float64(len(w.graph)) }

func output(in worker.Worker, out any) error {
	if target, ok := out.(**idler); ok {
		*target = in.(*idler)
		return nil
	}
	return dependency.ErrMissing
}

// idler is a worker with no goroutine of its own, so that all the cost is the engine's.
type idler struct {
	era  int64
	once sync.Once
	done chan struct{}
	err  error
}

func (i *idler) end(err error) {
	i.once.Do(func() {
		i.err = err
		close(i.done)
	})
}

func (i *idler) Kill() { i.end(nil) }

func (i *idler) Wait() error {
	<-i.done
	return i.err
}
