package enginetest

import (
	"sync"

	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
)

// Fail makes a started worker end as if it had returned err, which may be nil or
// an error that steers the engine, such as dependency.ErrBounce. The manifold's
// filter sees it.
func (g *Graph) Fail(name string, err error) {
	g.t.Helper()
	g.Want(engine.Started, name)
	g.fault(name).kill(err)
	g.Settle()
}

// Break makes every start of a manifold fail with err, and its worker too if it
// has one, until mend is called. Mending does not cut a backoff short.
func (g *Graph) Break(name string, err error) (mend func()) {
	g.t.Helper()
	f := g.fault(name)
	f.refuseStarts(err)
	if g.Status(name).State == engine.Started {
		g.Fail(name, err)
	}
	return func() { f.refuseStarts(nil) }
}

func (g *Graph) fault(name string) *fault {
	g.t.Helper()
	f := g.faults[name]
	if f == nil {
		g.t.Fatalf("cannot make %q fail: it was not installed by Start or Set", name)
	}
	return f
}

// withFaults returns m under the control of Fail and Break. The worker is not
// wrapped, since Output and the engine look at its type: it is killed, and the
// filter swaps its error.
func (g *Graph) withFaults(name string, m dependency.Manifold) dependency.Manifold {
	f := &fault{}
	g.faults[name] = f
	start, filter := m.Start, m.Filter
	if start == nil {
		return m // for the engine to refuse
	}
	m.Start = func(dc dependency.Context) (worker.Worker, error) { return f.start(dc, start) }
	m.Filter = func(err error) error {
		if err = f.swap(err); filter != nil {
			return filter(err)
		}
		return err
	}
	return m
}

// fault is what a test has done to one manifold.
type fault struct {
	mu       sync.Mutex
	worker   worker.Worker // the latest
	refusal  error         // what a start fails with
	injected *error        // what the worker is to end with
}

func (f *fault) start(dc dependency.Context, start dependency.StartFunc) (worker.Worker, error) {
	f.mu.Lock()
	err := f.refusal
	f.mu.Unlock()
	if err != nil {
		return nil, err
	}
	w, err := start(dc)

	f.mu.Lock()
	defer f.mu.Unlock()
	f.worker = w
	return w, err
}

func (f *fault) refuseStarts(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refusal = err
}

func (f *fault) kill(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.injected = &err
	go f.worker.Kill() // it may block
}

func (f *fault) swap(err error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.injected != nil {
		err, f.injected = *f.injected, nil
	}
	return err
}
