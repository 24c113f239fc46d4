package engine

import (
	"sync"
	"time"

	"github.com/juju/worker/v3"
)

// message is what a run has to tell the engine: that Start has returned a worker, or
// that the run is over.
type message struct {
	run    *run
	worker worker.Worker
	ended  *outcome
}

// inbox holds messages until the engine's next change. If each run's goroutine changed
// the engine itself, it would queue for the engine's lock and then grow its stack while
// holding the lock. That doubles the time that a graph takes to start or stop.
type inbox struct {
	mu       sync.Mutex
	messages []message
}

func (e *Engine) post(m message) {
	e.inbox.mu.Lock()
	e.inbox.messages = append(e.inbox.messages, m)
	e.inbox.mu.Unlock()
	e.wakeLoop()
}

func (e *Engine) readInbox() {
	e.inbox.mu.Lock()
	messages := e.inbox.messages
	e.inbox.messages = nil
	e.inbox.mu.Unlock()

	for _, m := range messages {
		if m.ended == nil {
			e.adopt(m.run, m.worker)
			continue
		}
		e.conclude(m.run, m.ended)
		e.release()
	}
}

// handOver tells the engine of the worker that Start has returned.
func (r *run) handOver(w worker.Worker) {
	if flag, ok := r.spec.flagOf(w); ok {
		_ = r.try(func() { r.flag.Store(new(flag.Check())) })
	}
	r.engine.post(message{run: r, worker: w})
	if !r.isAborted() {
		r.engine.cfg.Metrics.RecordStart(r.node.name)
	}
}

// adopt offers a worker to its dependents, or kills it if its start was aborted.
func (e *Engine) adopt(r *run, w worker.Worker) {
	n := r.node
	r.worker, r.declaredPark = w, nil
	if child, ok := w.(*Engine); ok && child != e {
		r.attach(child)
	}
	if r.stop != nil {
		if r.stop.killed() {
			go r.killWorker(w)
		}
		return
	}
	r.startedAt, r.stuck = e.now, false
	r.recordBeat(e.now)
	n.starts++
	n.startedAt, n.downSince = e.now, time.Time{}
	n.startTime += e.now.Sub(n.since)
	n.offer = r
	e.announce(n)
	e.countRestart(n)
	e.update(n)
}
