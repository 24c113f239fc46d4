package engine

import (
	"context"
	"slices"
	"time"
)

// node is a name in the graph. It exists while a manifold is installed under that
// name, a worker of that name is alive, or another manifold lists it as an input.
type node struct {
	name       string
	spec       *spec // nil if not installed
	inputs     []*node
	dependents []*node
	labels     context.Context // Config.Values with its pprof labels; set by its first run, without the lock

	state State
	since time.Time

	run       *run      // the attempt in progress, if any
	offer     *run      // the attempt whose worker dependents may use, if any
	rest      State     // its state while it has no run; see derive
	notBefore time.Time // the end of a bounce delay or a backoff
	wanted    bool      // to be started as soon as it may be

	// These fields decide the order of starts and stops. They are kept up to date as the
	// graph changes, so that no decision has to walk the graph.
	unsettled       bool
	unsettledInputs int
	latch           *latch // nil until the node is involved in a stop

	queued    bool
	heapIndex int
	wakeAt    time.Time
	visited   uint64

	record
}

// record is what a node remembers of its past attempts.
type record struct {
	starts    int
	startedAt time.Time
	downSince time.Time
	startTime time.Duration // total spent in the starts that worked

	lastEnd     *outcome
	endsByCause [len(causes)]int
	kills       int
	stopTime    time.Duration // total spent between a kill and the end

	history failureHistory

	trigger  *Trigger // of the restart in progress
	restarts restarts
}

// derive works out the node's state from its other fields.
func (n *node) derive() State {
	switch r := n.run; {
	case r == nil && n.wanted && n.rest != Backoff:
		return Held
	case r == nil:
		return n.rest
	case r.stop != nil:
		return Stopping
	case r.worker != nil:
		return Started
	case r.parked() != nil && !r.parked().running:
		return Parked
	default:
		return Starting
	}
}

// doneForGood reports whether n is a finished one-shot that does not rerun when its inputs change.
func (n *node) doneForGood() bool {
	return n.offer != nil && n.offer.spec.once && !n.offer.spec.policy.Rerun
}

// node returns the node with the given name, making it if need be.
func (e *Engine) node(name string) *node {
	n := e.nodes[name]
	if n == nil {
		n = &node{name: name, state: Stopped, rest: Stopped}
		e.nodes[name] = n
	}
	return n
}

// rewire gives n a new spec, or none, and the edges that go with it.
func (e *Engine) rewire(n *node, s *spec) {
	e.version++
	for _, input := range n.inputs {
		input.dependents = slices.DeleteFunc(input.dependents, func(d *node) bool { return d == n })
		e.enqueue(input)
	}
	n.spec, n.inputs, n.unsettledInputs = s, nil, 0
	if s != nil {
		n.inputs = make([]*node, len(s.Inputs))
		for i, name := range s.Inputs {
			input := e.node(name)
			n.inputs[i] = input
			input.dependents = append(input.dependents, n)
			if input.unsettled {
				n.unsettledInputs++
			}
		}
	}
}

// changing reports whether n itself gives its dependents a reason to wait.
func (e *Engine) changing(n *node) bool {
	if n.state == Starting || n.state == Stopping {
		return e.now.Before(n.since.Add(e.cfg.StartHold))
	}
	return n.state == Held
}

// resettle works out whether n has settled, and passes any change on to its dependents.
func (e *Engine) resettle(n *node) {
	unsettled := n.unsettledInputs > 0 || e.changing(n)
	if unsettled == n.unsettled {
		return
	}
	n.unsettled = unsettled
	for _, d := range n.dependents {
		if unsettled {
			d.unsettledInputs++
		} else {
			d.unsettledInputs--
		}
		if d.unsettledInputs == 0 && d.wanted {
			e.enqueue(d)
		}
		e.resettle(d)
	}
}
