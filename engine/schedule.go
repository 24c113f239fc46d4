package engine

import "time"

// A change to the engine has two steps. Between begin and commit, code edits nodes
// and calls update on each; begin does so for any news from the workers. Then commit
// acts on the result. Acting last means that no worker is started or killed on the
// strength of half a change.

func (e *Engine) begin() {
	e.mu.Lock()
	e.now = e.cfg.Clock.Now()
	e.readInbox()
}

func (e *Engine) commit() {
	e.drain()
	e.mu.Unlock()
}

func (e *Engine) drain() {
	for i := 0; i < len(e.queue); i++ { // advance may add to the queue
		n := e.queue[i]
		e.queue[i], n.queued = nil, false
		e.advance(n)
	}
	e.queue = e.queue[:0]
}

func (e *Engine) enqueue(n *node) {
	if !n.queued {
		n.queued = true
		e.queue = append(e.queue, n)
	}
}

// update takes note of an edit to n.
func (e *Engine) update(n *node) {
	if state := n.derive(); state != n.state {
		was := n.state
		n.state, n.since = state, e.now
		e.emitChange(n, was)
	}
	e.resettle(n)
	e.enqueue(n)
}

// advance starts or kills n's worker if it is time to, and sets its next deadline.
func (e *Engine) advance(n *node) {
	var wake time.Time
	switch {
	case n.run != nil:
		wake = e.supervise(n, n.run)
	case n.wanted && e.now.Before(n.notBefore):
		wake = n.notBefore
	case n.wanted && n.unsettledInputs == 0:
		e.launch(n)
	case n.rest == Backoff:
		n.rest = Stopped // the backoff is over, and now it is held
		e.update(n)
	case n.spec == nil && len(n.dependents) == 0 && e.nodes[n.name] == n:
		delete(e.nodes, n.name)
	}
	if e.timers.set(n, wake) {
		e.wakeLoop()
	}
}

// supervise moves a start or a stop along, and returns when to look again.
func (e *Engine) supervise(n *node, r *run) (wake time.Time) {
	passed := func(from time.Time, limit time.Duration) bool {
		at := from.Add(limit)
		if !e.now.Before(at) {
			return true
		}
		wake = earliest(wake, at)
		return false
	}
	if (n.state == Starting || n.state == Stopping) && passed(n.since, e.cfg.StartHold) {
		e.resettle(n)
	}
	switch n.state {
	case Starting:
		if !r.spec.once && passed(n.since, e.cfg.patience()) {
			e.markStuck(n, r)
		}
	case Stopping:
		overdue := passed(n.since, e.cfg.patience())
		if overdue {
			e.unpin(r.stop)
		}
		// Nobody can be using a worker that has yet to start.
		if r.stop.toldAt.IsZero() && (r.stop.latch.pins == 0 || overdue || r.worker == nil) {
			e.tell(r)
		}
		if !r.stop.toldAt.IsZero() && passed(r.stop.toldAt, e.cfg.patience()) {
			e.markStuck(n, r)
		}
	default:
		r.stuck = false
	}
	return wake
}

// want makes n start as soon as its inputs allow, cutting short any backoff.
func (e *Engine) want(n *node) {
	if n.spec == nil || e.dying() {
		return
	}
	if n.rest == Backoff {
		n.notBefore = time.Time{}
	}
	n.wanted, n.rest = true, Stopped
	e.update(n)
}

// stop ends n's attempt, after those of the workers below it.
func (e *Engine) stop(n *node, cause Cause) {
	e.walk++
	e.doom(n, cause)
	e.withdraw(n)
}

// doom marks n's attempt, if it has one, as on the way out.
func (e *Engine) doom(n *node, cause Cause) {
	r := n.run
	if r == nil || r.doomed() {
		return
	}
	l := e.latch(n)
	r.stop, r.stuck = &stopping{cause: cause, latch: l, pinned: l.above}, false
	e.pin(l.above, +1)
	e.update(n)
}

// withdraw takes n's worker away from its dependents, and restarts all below it.
func (e *Engine) withdraw(n *node) {
	if n.offer == nil {
		return
	}
	n.offer, n.downSince = nil, e.now
	for _, d := range n.dependents {
		e.inputChanged(d)
		e.evict(d)
	}
}

// evict restarts the workers at and below n, looking through manifolds that have none.
func (e *Engine) evict(n *node) {
	if n.visited == e.walk {
		return
	}
	n.visited = e.walk
	if n.run != nil {
		e.inputChanged(n)
	}
	for _, d := range n.dependents {
		e.evict(d)
	}
}

// announce tells n's dependents that its worker has come or gone.
func (e *Engine) announce(n *node) {
	e.walk++
	for _, d := range n.dependents {
		e.inputChanged(d)
	}
}

func (e *Engine) inputChanged(n *node) {
	if n.completed() || n.rest == Failed || (n.wanted && n.rest != Backoff) {
		return
	}
	e.doom(n, CauseInput)
	e.want(n)
	e.withdraw(n)
}

func (e *Engine) shutDown() {
	if e.dying() {
		return
	}
	e.stopBy = e.now.Add(e.cfg.StopTimeout)
	for _, n := range e.nodes {
		n.offer, n.wanted = nil, false
		if n.rest == Backoff {
			n.rest = Stopped
		}
		e.doom(n, CauseShutdown)
		e.update(n)
	}
	e.wakeLoop()
}
