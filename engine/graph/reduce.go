package graph

import (
	"maps"
	"slices"

	"github.com/plenum-agents/plenum/engine"
)

// Reduce returns a copy of snap without the inputs that others imply: if C needs B
// and B needs A, it goes without saying that C needs A.
//
// An optional input implies nothing. A flag or a fortress is implied only by an
// ancestor that is housed by it too, and an input that is opened or awaited never is.
// The result is for showing; ask the original why a manifold is not running.
func Reduce(snap engine.Snapshot) engine.Snapshot {
	return rewrite(snap, func(in engine.Snapshot, name string, m *engine.Status) {
		declared := m.Inputs
		m.Inputs, m.Uses = slices.Clone(m.Inputs), maps.Clone(m.Uses)
		for _, input := range declared {
			if implied(in, name, *m, input) {
				m.Inputs = slices.DeleteFunc(m.Inputs, func(other string) bool { return other == input })
				delete(m.Uses, input)
			}
		}
	})
}

// implied reports whether m, which is called name, would depend on target in the
// same way without saying so.
func implied(snap engine.Snapshot, name string, m engine.Status, target string) bool {
	use := m.Use(target)
	if use == engine.UseOpen || use == engine.UseAwait {
		return false
	}
	plain := use == engine.UseNeed || use == engine.UseMaybe

	seen := map[string]bool{name: true, target: true}
	var search func(from engine.Status) bool
	search = func(from engine.Status) bool {
		for _, input := range from.Inputs {
			if seen[input] || from.Use(input) == engine.UseMaybe {
				continue
			}
			seen[input] = true
			ancestor := snap.Manifolds[input]
			ancestorUse := ancestor.Use(target)
			needsTarget := slices.Contains(ancestor.Inputs, target) && ancestorUse != engine.UseMaybe
			if needsTarget && (plain || ancestorUse == use) {
				return true
			}
			if search(ancestor) {
				return true
			}
		}
		return false
	}
	return search(m)
}
