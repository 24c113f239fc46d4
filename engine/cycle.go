package engine

import (
	"fmt"
	"slices"
	"strings"
)

// findCycle returns an error that prints a loop, if there is one through any of
// the nodes. The rest of the graph is known to have none.
func (e *Engine) findCycle(nodes ...*node) error {
	e.walk += 2
	onPath, cleared := e.walk-1, e.walk
	var path []string

	var visit func(*node) error
	visit = func(n *node) error {
		switch n.visited {
		case cleared:
			return nil
		case onPath:
			loop := append(path[slices.Index(path, n.name):], n.name)
			return fmt.Errorf("dependency cycle: %s", strings.Join(loop, " -> "))
		}
		n.visited, path = onPath, append(path, n.name)
		for _, input := range n.inputs {
			if err := visit(input); err != nil {
				return err
			}
		}
		n.visited, path = cleared, path[:len(path)-1]
		return nil
	}

	for _, n := range nodes {
		if len(n.dependents) == 0 {
			continue // only a name that is used as an input can close a loop
		}
		if err := visit(n); err != nil {
			return err
		}
	}
	return nil
}
