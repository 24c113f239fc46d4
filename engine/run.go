package engine

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/juju/worker/v3"
)

// run is one attempt at a manifold: a call of Start, then the life of the worker
// that it returned. It has at most one goroutine, and is the dependency.Context of Start.
type run struct {
	engine *Engine
	node   *node
	spec   *spec
	inputs []*run // the workers on offer at launch, in the order of spec.Inputs

	aborted context.Context // done once the run has been killed, or has ended
	abort   func()

	expired      atomic.Bool                  // Start has returned
	lastMissing  atomic.Pointer[missingError] // the latest input that Start found missing, or false
	panicked     atomic.Pointer[error]        // in a call of one of its worker's methods
	flag         atomic.Pointer[bool]         // the worker's value, if it is known to be a flag
	lastBeat     atomic.Pointer[time.Time]    // set from the start on, if it has a heartbeat
	unresponsive atomic.Bool                  // it has missed its heartbeat

	// The rest is guarded by engine.mu.
	worker       worker.Worker
	startedAt    time.Time
	stop         *stopping // nil until the engine wants it to end
	stuck        bool
	notes        []*note
	resumedAt    time.Time // when it last stopped being parked
	declaredPark *note     // see Policy.ParksAt
	degraded     string
	degradedBy   string // the resource that degraded blames
	children     []*Engine
	report       *reportCall
}

// stopping is the progress of a run's stop.
type stopping struct {
	cause     Cause
	failure   error     // why the engine counts the run as failed, if it does
	requested bool      // by the worker itself, with Bounce
	latch     *latch    // the run is killed once this latch has no pins
	pinned    []*latch  // the latches of the inputs that wait for the run to end
	killedAt  time.Time // when it was aborted or killed
	logged    bool      // as slow
	overdue   bool      // the stop timeout has passed, and the inputs no longer wait
}

func (s *stopping) killed() bool { return !s.killedAt.IsZero() }

func (e *Engine) launch(n *node) {
	r := &run{engine: e, node: n, spec: n.spec, inputs: make([]*run, len(n.inputs))}
	r.aborted, r.abort = context.WithCancel(context.Background())
	for i, input := range n.inputs {
		r.inputs[i] = input.offer
	}
	n.run, n.wanted, n.rest = r, false, Stopped
	e.update(n)
	e.pending.Add(1)
	go r.main()
}

// main is the run's goroutine.
func (r *run) main() {
	err := errGoexit // kept only if the manifold's code calls runtime.Goexit
	var running *task
	defer func() {
		if running == nil {
			r.end(err)
			return
		}
		// A task says when it ends, so no goroutine need wait for it. Waiting goroutines cost memory and GC time.
		context.AfterFunc(running.ended, func() {
			r.label()
			r.end(running.err)
		})
	}()

	r.label()
	w, startErr := r.start()
	if startErr != nil {
		err = startErr
		return
	}
	if r.spec.once {
		_ = r.try(w.Kill) // its job is done, and it can give its value without running
	}
	r.handOver(w)
	if running, _ = w.(*task); running == nil {
		err = r.wait(w)
	}
}

func (r *run) start() (w worker.Worker, err error) {
	defer r.expired.Store(true)
	if r.isAborted() {
		return nil, errAborted
	}
	err = guard(func() (err error) {
		w, err = r.spec.Start(r)
		return err
	})
	if err == nil && w == nil {
		err = errors.New("the Start function returned neither a worker nor an error")
	}
	return w, err
}

func (r *run) isAborted() bool { return r.aborted.Err() != nil }

// wait waits for w to end, and returns its error.
func (r *run) wait(w worker.Worker) (err error) {
	if w == worker.Worker(r.engine) {
		<-r.aborted.Done() // an engine that offers itself cannot wait for itself
		return nil
	}
	if panicked := guard(func() error { err = w.Wait(); return nil }); panicked != nil {
		go r.killWorker(w) // it may still be running
		return panicked
	}
	return err
}

// kill asks r to end.
func (e *Engine) kill(r *run) {
	r.stop.killedAt = e.now
	r.abort()
	if r.worker != nil {
		go r.killWorker(r.worker)
	}
}

// killWorker has a goroutine of its own, since Kill may block. The engine does not wait
// for it: what counts is that the worker ends.
func (r *run) killWorker(w worker.Worker) {
	if w == worker.Worker(r.engine) {
		return
	}
	r.label()
	if err := r.try(w.Kill); err != nil {
		text, e := err.Error(), r.engine
		e.begin()
		defer e.commit()
		e.logf(slog.LevelError, r.node, "cannot be killed: %s", text)
	}
}

// try calls a method of r's worker. A panic stops the worker, and is the error that r ends with.
func (r *run) try(call func()) error {
	panicked := guard(func() error { call(); return nil })
	if panicked == nil {
		return nil
	}
	r.panicked.CompareAndSwap(nil, new(panicked))
	e, n, text := r.engine, r.node, panicked.Error()
	e.begin()
	defer e.commit()
	// Record it here too, since the worker may have ended already, or may never.
	n.history.lastError = &outcome{cause: CauseError, err: panicked, text: text, at: e.now}
	if n.run == r {
		e.stop(n, CauseError)
	}
	return panicked
}
