package enginetest

import (
	"github.com/plenum-agents/plenum/engine"
)

// Status returns the status of a manifold, once the graph has settled.
func (g *Graph) Status(name string) engine.Status {
	g.t.Helper()
	g.Settle()
	status, installed := g.Engine.Snapshot().Manifolds[name]
	if !installed {
		g.t.Fatalf("%q is not installed", name)
	}
	return status
}

// Want ends the test, saying why, unless the named manifolds are in the given
// state. With no names it checks all of them.
func (g *Graph) Want(state engine.State, names ...string) {
	g.t.Helper()
	if len(names) == 0 {
		names = g.Engine.Snapshot().Names()
	}
	for _, name := range names {
		if g.Status(name).State != state {
			g.t.Fatalf("want %q %s, but %v", name, state, g.Engine.Why(name))
		}
	}
}

// WantStarts ends the test unless the manifold has started exactly count times.
func (g *Graph) WantStarts(name string, count int) {
	g.t.Helper()
	if got := g.Status(name).StartCount; got != count {
		g.t.Fatalf("want %d starts of %q, got %d", count, name, got)
	}
}

// WantCause ends the test unless [engine.Engine.Why] traces the manifold's state to root.
func (g *Graph) WantCause(name, root string) {
	g.t.Helper()
	g.Settle()
	if why := g.Engine.Why(name); why.Root().Manifold != root {
		g.t.Fatalf("want %q as the root cause, but %v", root, why)
	}
}
