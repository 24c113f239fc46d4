package engine

import (
	"container/heap"
	"iter"
	"time"
)

// timers orders the nodes that have a deadline, so that one goroutine serves them all.
type timers struct {
	nodes nodeHeap
	armed time.Time // when the loop will next wake by itself; zero for never
}

// set gives n its one deadline, or none if at is zero. It reports whether the
// loop must be woken to meet it.
func (t *timers) set(n *node, at time.Time) bool {
	had := !n.wakeAt.IsZero()
	n.wakeAt = at
	switch {
	case at.IsZero():
		if had {
			heap.Remove(&t.nodes, n.heapIndex)
		}
		return false
	case had:
		heap.Fix(&t.nodes, n.heapIndex)
	default:
		heap.Push(&t.nodes, n)
	}
	if !t.armed.IsZero() && !at.Before(t.armed) {
		return false
	}
	t.armed = at
	return true
}

// due removes and yields the nodes whose deadline has come.
func (t *timers) due(now time.Time) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for len(t.nodes) > 0 && !t.nodes[0].wakeAt.After(now) {
			n := t.nodes[0]
			t.set(n, time.Time{})
			if !yield(n) {
				return
			}
		}
	}
}

// arm returns when the loop must next wake, given one more deadline of its own.
func (t *timers) arm(also time.Time) time.Time {
	t.armed = also
	if len(t.nodes) > 0 {
		t.armed = earliest(also, t.nodes[0].wakeAt)
	}
	return t.armed
}

// earliest treats the zero time as never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

type nodeHeap []*node

func (h nodeHeap) Len() int           { return len(h) }
func (h nodeHeap) Less(i, j int) bool { return h[i].wakeAt.Before(h[j].wakeAt) }

func (h nodeHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].heapIndex, h[j].heapIndex = i, j
}

func (h *nodeHeap) Push(x any) {
	n := x.(*node)
	n.heapIndex = len(*h)
	*h = append(*h, n)
}

func (h *nodeHeap) Pop() any {
	last := len(*h) - 1
	n := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	return n
}
