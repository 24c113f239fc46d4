package engine

import (
	"errors"
	"fmt"
	"time"

	"github.com/juju/worker/v3/dependency"
)

// Install adds a manifold and starts it once its inputs have settled. The inputs
// need not be installed yet.
func (e *Engine) Install(name string, manifold dependency.Manifold) error {
	return e.InstallAll(dependency.Manifolds{name: manifold})
}

// InstallAll adds all of the manifolds, or none. Prefer it to many calls of
// Install: each manifold is then started once, after its inputs.
func (e *Engine) InstallAll(manifolds dependency.Manifolds) error {
	specs := describeAll(manifolds)
	for _, s := range specs {
		if err := s.validate(s.name); err != nil {
			return fmt.Errorf("cannot install %q: %w", s.name, err)
		}
	}

	e.begin()
	defer e.commit()
	if e.dying() {
		return fmt.Errorf("cannot install manifolds: %w", ErrShuttingDown)
	}
	for _, s := range specs {
		if n := e.nodes[s.name]; n != nil && n.spec != nil {
			return fmt.Errorf("cannot install %q: already installed", s.name)
		}
	}
	nodes, err := e.wire(specs)
	if err != nil {
		return fmt.Errorf("cannot install manifolds: %w", err)
	}
	for _, n := range nodes {
		n.record = record{downSince: e.now}
		e.restart(n)
	}
	return nil
}

// wire adds manifolds to the graph, unless that would make a cycle.
func (e *Engine) wire(specs []namedSpec) ([]*node, error) {
	nodes := make([]*node, len(specs))
	for i, s := range specs {
		nodes[i] = e.node(s.name)
		e.rewire(nodes[i], s.spec)
	}
	err := e.findCycle(nodes...)
	if err != nil {
		for _, n := range nodes {
			e.rewire(n, nil)
			e.enqueue(n)
		}
	}
	return nodes, err
}

// Replace stops the named manifold's worker, and then starts the new manifold in
// its place. It does not wait for either; see [Engine.Await].
func (e *Engine) Replace(name string, manifold dependency.Manifold) error {
	s := describe(manifold)
	return e.change("replace", name, func(n *node) error {
		if err := s.validate(name); err != nil {
			return err
		}
		// Check the new edges for a cycle, then restore the old edges, which decide the old worker's stop order.
		old := n.spec
		e.rewire(n, s)
		err := e.findCycle(n)
		e.rewire(n, old)
		if err != nil {
			return err
		}
		e.stop(n, CauseReplace)
		e.rewire(n, s)
		n.history = failureHistory{}
		e.restart(n)
		return nil
	})
}

// Uninstall stops the named manifold's worker and removes the manifold. It does
// not wait. The name is free at once, though a new manifold will not start until
// the old worker has ended.
func (e *Engine) Uninstall(name string) error {
	return e.change("uninstall", name, func(n *node) error {
		e.stop(n, CauseUninstall)
		e.uninstall(n)
		return nil
	})
}

// Bounce restarts the named manifold, and so its dependents. A manifold that is backing
// off, missing, finished or failed is tried again at once. It does not wait.
func (e *Engine) Bounce(name string) error {
	return e.change("bounce", name, func(n *node) error {
		e.stop(n, CauseBounce)
		if n.rest == Failed {
			n.history.resetBackoff()
		}
		e.restart(n)
		return nil
	})
}

// change applies an edit to an installed manifold.
func (e *Engine) change(verb, name string, edit func(*node) error) error {
	e.begin()
	defer e.commit()
	var err error
	switch n := e.nodes[name]; {
	case e.dying():
		err = ErrShuttingDown
	case n == nil || n.spec == nil:
		err = ErrNotInstalled
	default:
		err = edit(n)
	}
	if err != nil {
		return fmt.Errorf("cannot %s %q: %w", verb, name, err)
	}
	return nil
}

func (e *Engine) restart(n *node) {
	n.notBefore = time.Time{}
	e.want(n)
}

func (e *Engine) uninstall(n *node) {
	e.rewire(n, nil)
	n.wanted, n.rest = false, Stopped
	e.update(n)
	e.emit(n, Event{Kind: EventUninstalled})
}

func (s *spec) validate(name string) error {
	switch {
	case name == "":
		return errors.New("the name is empty")
	case s.Start == nil:
		return errors.New("the manifold has no Start function")
	case s.invalid != nil:
		return s.invalid
	case s.restart != nil:
		return errors.Join(s.restart.validate(), s.policy.validate(s))
	}
	return s.policy.validate(s)
}
