package engine

import "time"

// A change to the engine has two steps. Between begin and commit, code edits nodes
// and calls update on each; begin does so for the messages in the inbox. Then commit
// acts on the result. Acting last means that no worker is started or killed because
// of half a change.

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

// update recomputes n's state after an edit, and queues n for commit.
func (e *Engine) update(n *node) {
	e.markChanged()
	if state, was := n.derive(), n.state; state != was {
		if state == Failed {
			e.failed++
		} else if was == Failed {
			e.failed--
		}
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
		wake = e.supervise(n.run)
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

// stop ends n's run, after the runs of its dependents, direct or not.
func (e *Engine) stop(n *node, cause Cause) {
	e.walk++
	if n.run == nil || n.run.stop == nil {
		n.trigger = &Trigger{Manifold: n.name, Cause: cause, Time: e.now}
	}
	e.markStopping(n, cause)
	e.withdraw(n)
}

// markStopping marks n's run, if it has one, to be killed once its dependents have ended.
func (e *Engine) markStopping(n *node, cause Cause) {
	r := n.run
	if r == nil || r.stop != nil {
		return
	}
	l := e.latch(n)
	r.stop, r.stuck = &stopping{cause: cause, latch: l, pinned: l.above}, r.unresponsive.Load()
	e.pin(l.above, +1)
	e.update(n)
}

// withdraw takes n's worker away from its dependents, and restarts them and their dependents.
func (e *Engine) withdraw(n *node) {
	if n.offer == nil {
		return
	}
	n.offer, n.downSince = nil, e.now
	for _, d := range n.dependents {
		e.inputChanged(d, n, n.trigger)
		e.restartBelow(d, n, n.trigger)
	}
}

// restartBelow restarts the workers at and below n, looking through manifolds that have none.
func (e *Engine) restartBelow(n, input *node, origin *Trigger) {
	if n.visited == e.walk {
		return
	}
	n.visited = e.walk
	if n.run != nil {
		e.inputChanged(n, input, origin)
	}
	for _, d := range n.dependents {
		e.restartBelow(d, n, origin)
	}
}

// announce tells n's dependents that its worker has come or gone.
func (e *Engine) announce(n *node) {
	e.walk++
	for _, d := range n.dependents {
		e.inputChanged(d, n, n.trigger)
	}
}

// inputChanged restarts n. The origin says what set off the input's change, and is nil for its first start.
func (e *Engine) inputChanged(n, input *node, origin *Trigger) {
	if n.doneForGood() || n.rest == Failed || (n.wanted && n.rest != Backoff) {
		return
	}
	e.noteTrigger(n, input, origin)
	e.markStopping(n, CauseInput)
	e.want(n)
	e.withdraw(n)
}

// shutDown stops every worker, and gives them the reason. The engine's own StopTimeout
// may bring the reason's deadline forward.
func (e *Engine) shutDown(reason Stop) {
	if e.dying() {
		return
	}
	if e.cfg.StopTimeout != Forever {
		reason.Deadline = earliest(reason.Deadline, e.now.Add(e.cfg.StopTimeout))
	}
	e.shutdown = &reason
	e.markChanged()
	for _, n := range e.nodes {
		n.offer, n.wanted = nil, false
		if n.rest == Backoff {
			n.rest = Stopped
		}
		e.markStopping(n, CauseShutdown)
		e.update(n)
	}
	e.wakeLoop()
}
