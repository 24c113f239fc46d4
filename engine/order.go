package engine

import (
	"cmp"
	"slices"
)

// latch keeps a worker from being killed while its dependents are still stopping.
// Each stopping worker pins the latches of its inputs, and a pinned latch pins those
// above it. So a pin reaches every ancestor, even through manifolds with no worker.
//
// Latches copy the graph as it was when the stop began. If they followed later
// edits, a reversed edge would make two workers wait for each other.
type latch struct {
	node    *node
	version uint64 // of the graph that it copies
	pins    int
	above   []*latch
}

// latch returns n's latch in the present graph.
func (e *Engine) latch(n *node) *latch {
	old := n.latch
	if old != nil && old.version == e.version {
		return old
	}
	l := &latch{node: n, version: e.version, above: make([]*latch, len(n.inputs))}
	for i, input := range n.inputs {
		l.above[i] = e.latch(input)
	}
	if old != nil && old.pins > 0 { // stops that began earlier still count
		old.above = append(slices.Clip(old.above), l)
		e.pin([]*latch{l}, +1)
	}
	n.latch = l
	return l
}

// pin adds or removes a pin on each latch.
func (e *Engine) pin(latches []*latch, delta int) {
	for _, l := range latches {
		was := l.pins > 0
		l.pins += delta
		if was == (l.pins > 0) {
			continue
		}
		e.pin(l.above, delta)
		if was {
			e.enqueue(l.node)
		}
	}
}

// unpin lets the inputs of a stopping run stop without waiting for it.
func (e *Engine) unpin(s *stopping) {
	e.pin(s.pinned, -1)
	s.pinned = nil
}

// stopWaits returns, for each node that is waiting to be killed, the name of the killed worker
// that it waits for. If there are several, it picks the worker that was killed first.
func (e *Engine) stopWaits() map[*node]string {
	var slow []*run
	for _, n := range e.nodes {
		if r := n.run; r != nil && r.stop != nil && r.stop.killed() {
			slow = append(slow, r)
		}
	}
	slices.SortFunc(slow, func(a, b *run) int {
		return cmp.Or(a.stop.killedAt.Compare(b.stop.killedAt), cmp.Compare(a.node.name, b.node.name))
	})

	waits, seen := map[*node]string{}, map[*latch]bool{}
	var blame func(latches []*latch, name string)
	blame = func(latches []*latch, name string) {
		for _, l := range latches {
			if seen[l] {
				continue
			}
			seen[l] = true
			if r := l.node.run; r != nil && r.stop != nil && r.stop.latch == l {
				waits[l.node] = name
			}
			blame(l.above, name)
		}
	}
	for _, r := range slow {
		blame(r.stop.pinned, r.node.name)
	}
	return waits
}
