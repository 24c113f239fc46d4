package engine

import (
	"sync"
	"time"

	"github.com/juju/worker/v3"
)

// arrival is a worker that Start has returned, and that the engine has yet to adopt.
type arrival struct {
	run    *run
	worker worker.Worker
	flag   *bool
}

// handOver leaves w for the engine's next change to adopt. If each worker's
// goroutine did that itself it would queue for the lock, and outgrow its first
// stack while holding it, which about doubles the time that a graph takes to start.
func (r *run) handOver(w worker.Worker) {
	e, a := r.engine, arrival{run: r, worker: w}
	if f, ok := valueOf(w).(Flag); ok {
		_ = r.try(func() { a.flag = new(f.Check()) })
	}
	e.arrivals.add(a)
	e.wakeLoop()
	if !isClosed(r.abort) {
		e.cfg.Metrics.RecordStart(r.node.name)
	}
}

// adopt offers a worker to its dependents, or kills it if its start was aborted.
func (e *Engine) adopt(a arrival) {
	r, n := a.run, a.run.node
	r.worker, r.flag = a.worker, a.flag
	if child, ok := r.worker.(*Engine); ok && child != e {
		r.attach(child)
	}
	if r.doomed() {
		if !r.stop.toldAt.IsZero() {
			go r.kill(r.worker)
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

// arrivals is a queue with many writers, and one reader at a time.
type arrivals struct {
	mu             sync.Mutex
	waiting, taken []arrival
}

func (q *arrivals) add(a arrival) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, a)
}

// take empties the queue. The result is good until the next call.
func (q *arrivals) take() []arrival {
	clear(q.taken)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting, q.taken = q.taken[:0], q.waiting
	return q.taken
}
