package engine

import (
	"sync"
	"time"

	"github.com/juju/worker/v3"
)

// news is what a run has to tell the engine: that Start has returned a worker, or
// that the run is over.
type news struct {
	run    *run
	worker worker.Worker
	flag   *bool
	ended  *outcome
}

// inbox holds news until the engine's next change. If each run's goroutine acted
// on its own it would queue for the engine's lock, and outgrow its first stack
// while holding it, which doubles the time that a graph takes to start or stop.
type inbox struct {
	mu             sync.Mutex
	waiting, taken []news
}

func (e *Engine) post(item news) {
	e.inbox.mu.Lock()
	e.inbox.waiting = append(e.inbox.waiting, item)
	e.inbox.mu.Unlock()
	e.wakeLoop()
}

func (e *Engine) readInbox() {
	box := &e.inbox
	box.mu.Lock()
	box.waiting, box.taken = box.taken[:0], box.waiting
	box.mu.Unlock()

	for _, item := range box.taken {
		if item.ended == nil {
			e.adopt(item.run, item.worker, item.flag)
			continue
		}
		e.conclude(item.run, item.ended)
		e.release()
	}
	clear(box.taken)
}

// handOver tells the engine of the worker that Start has returned.
func (r *run) handOver(w worker.Worker) {
	item := news{run: r, worker: w}
	if f, ok := valueOf(w).(Flag); ok {
		_ = r.try(func() { item.flag = new(f.Check()) })
	}
	r.engine.post(item)
	if !isClosed(r.abort) {
		r.engine.cfg.Metrics.RecordStart(r.node.name)
	}
}

// adopt offers a worker to its dependents, or kills it if its start was aborted.
func (e *Engine) adopt(r *run, w worker.Worker, flag *bool) {
	n := r.node
	r.worker, r.flag = w, flag
	if child, ok := w.(*Engine); ok && child != e {
		r.attach(child)
	}
	if r.doomed() {
		if !r.stop.toldAt.IsZero() {
			go r.kill(w)
		}
		return
	}
	r.startedAt, r.stuck = e.now, false
	n.starts++
	n.startedAt, n.downSince = e.now, time.Time{}
	n.startTime += e.now.Sub(n.since)
	n.offer = r
	e.announce(n)
	e.update(n)
}
