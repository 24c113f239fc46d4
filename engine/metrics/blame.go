package metrics

import (
	"slices"

	"github.com/plenum-agents/plenum/engine"
)

// blame finds the manifolds of one engine that an alert should name.
//
// It differs from [engine.Snapshot.RootCauses], which explains one moment to a
// person. An alert must not fire for what waits on purpose, and must stay on a
// crash loop during the moments when the worker is up.
type blame struct {
	snap    engine.Snapshot
	excused map[string]bool
}

func newBlame(snap engine.Snapshot) blame { return blame{snap: snap, excused: map[string]bool{}} }

func (b blame) isRootCause(name string) bool {
	m := b.snap.Manifolds[name]
	switch {
	case m.Stuck:
		return !slices.ContainsFunc(m.Engines, hasStuck)
	case m.State == engine.Stopping: // a stop is held up from below, by a dependent or a nested worker
		return m.WaitsFor == "" && len(m.Engines) == 0
	}
	return unwell(m) && !b.hasUnwellAncestor(name)
}

// hasUnwellAncestor looks through the inputs that a manifold cannot do without.
// The manifold's own failures are ignored while such an input is failing too, since
// workers often see a dying input as an error before the engine stops them.
func (b blame) hasUnwellAncestor(name string) bool {
	excused, known := b.excused[name]
	if !known {
		m := b.snap.Manifolds[name]
		excused = unwell(b.snap.Manifolds[m.BlockedBy]) || slices.ContainsFunc(m.Inputs, func(name string) bool {
			input := b.snap.Manifolds[name]
			if m.Use(name) == engine.UseMaybe || input.State == engine.Finished {
				return false
			}
			return unwell(input) || b.hasUnwellAncestor(name)
		})
		b.excused[name] = excused
	}
	return excused
}

func unwell(m engine.Status) bool {
	switch m.State {
	case "", engine.Finished, engine.Stopped: // "" is not installed
		return false
	case engine.Started:
		return m.Failures > 0
	default:
		return !m.Gated
	}
}

func hasStuck(snap engine.Snapshot) bool {
	for nested := range snap.Tree() {
		for _, m := range nested.Manifolds {
			if m.Stuck {
				return true
			}
		}
	}
	return false
}
