package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/juju/worker/v3/dependency"
)

// Check finds the mistakes in a graph that can be found without running it: an
// input that nothing provides, a value of the wrong type, a manifold under a name
// that is not its key's, a cycle, and a gate or fortress whose opener itself waits
// behind it. It looks into graphs made by [Nested], and returns all that it finds.
//
// Little is known about a classic manifold. Its inputs are taken to be needed, and
// its types to be right.
func Check(manifolds dependency.Manifolds) error {
	specs, g := describeAll(manifolds), checker{specs: map[string]*spec{}}
	for _, s := range specs {
		g.names, g.specs[s.name] = append(g.names, s.name), s.spec
	}
	var problems []error
	for _, name := range g.names {
		for _, err := range g.checkManifold(name) {
			problems = append(problems, fmt.Errorf("%s: %w", name, err))
		}
	}
	if _, err := (&Engine{nodes: map[string]*node{}}).wire(specs); err != nil {
		return errors.Join(append(problems, err)...)
	}
	return errors.Join(append(problems, g.checkGates()...)...)
}

type checker struct {
	names []string
	specs map[string]*spec
}

func (g checker) checkManifold(name string) (problems []error) {
	s := g.specs[name]
	if err := s.validate(name); err != nil {
		problems = append(problems, err)
	}
	if s.key != "" && s.key != name {
		problems = append(problems, fmt.Errorf("its key is named %q", s.key))
	}
	for _, input := range s.Inputs {
		provider := g.specs[input]
		if provider == nil {
			if s.useOf(input) != UseMaybe {
				problems = append(problems, fmt.Errorf("nothing provides its input %q", input))
			}
			continue
		}
		for _, want := range s.uses[input].types {
			switch have := provider.provides; {
			case have == nil && !provider.opaque:
				problems = append(problems, fmt.Errorf("it wants %v from %q, which offers no value", want, input))
			case have != nil && !have.AssignableTo(want):
				problems = append(problems, fmt.Errorf("it wants %v from %q, which offers %v", want, input, have))
			}
		}
	}
	if joined, ok := Check(s.nested).(interface{ Unwrap() []error }); ok {
		problems = append(problems, joined.Unwrap()...)
	}
	return problems
}

// goal is a condition that the graph must be able to reach: that a manifold runs or, if
// through is set, that it lets others through. A gate lets others through when it is open,
// a flag when it is true, and an opener when every gate that it awaits is open.
type goal struct {
	name    string
	through bool
}

// needs returns target's prerequisites: every goal in all, and at least one goal in oneOf.
func (g checker) needs(target goal) (all, oneOf []goal) {
	s := g.specs[target.name]
	if s == nil {
		return nil, nil // reported already
	}
	if target.through {
		all = append(all, goal{name: target.name})
		for _, name := range g.names {
			if g.specs[name].uses[target.name].opens {
				oneOf = append(oneOf, goal{name, true})
			}
		}
	}
	for _, input := range s.Inputs {
		switch kind := s.useOf(input); {
		case target.through && kind == UseAwait:
			all = append(all, goal{input, true})
		case !target.through && kind != UseMaybe:
			all = append(all, goal{input, kind == UseFlag || kind == UseOccupy})
		}
	}
	return all, oneOf
}

// checkGates finds the gates that can never open. It removes every goal that can be
// reached, so the goals that remain are blocked by a cycle.
func (g checker) checkGates() (problems []error) {
	type requirement struct{ all, oneOf []goal }
	unmet := map[goal]requirement{}
	for _, name := range g.names {
		for _, target := range []goal{{name, false}, {name, true}} {
			all, oneOf := g.needs(target)
			unmet[target] = requirement{all, oneOf}
		}
	}
	isUnmet := func(target goal) bool { _, ok := unmet[target]; return ok }
	blockers := func(target goal) []goal {
		r := unmet[target]
		blocking := slices.DeleteFunc(slices.Clone(r.all), func(need goal) bool { return !isUnmet(need) })
		if !slices.ContainsFunc(r.oneOf, func(need goal) bool { return !isUnmet(need) }) {
			blocking = append(blocking, r.oneOf...)
		}
		return blocking
	}
	for before := -1; before != len(unmet); {
		before = len(unmet)
		maps.DeleteFunc(unmet, func(target goal, _ requirement) bool { return len(blockers(target)) == 0 })
	}

	for _, name := range g.names {
		gate := goal{name, true}
		if len(unmet[gate].oneOf) == 0 {
			continue
		}
		if loop := pathTo(gate, gate, blockers, map[goal]bool{}); loop != nil {
			problems = append(problems, fmt.Errorf("%s: it can never open, since its opener waits behind it: %s",
				name, strings.Join(slices.Compact(loop), " -> ")))
		}
	}
	return problems
}

// pathTo returns the names on a path of at least one step between two goals, or nil.
func pathTo(from, to goal, next func(goal) []goal, seen map[goal]bool) []string {
	seen[from] = true
	for _, step := range next(from) {
		if step == to {
			return []string{from.name, to.name}
		}
		if seen[step] {
			continue
		}
		if rest := pathTo(step, to, next, seen); rest != nil {
			return append([]string{from.name}, rest...)
		}
	}
	return nil
}
