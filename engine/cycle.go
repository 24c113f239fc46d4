package engine

import (
	"fmt"
	"slices"
	"strings"
)

// findCycle returns an error that prints a loop, if one can be reached from roots.
func findCycle(roots []string, inputsOf func(string) []string) error {
	onPath := make(map[string]bool, len(roots)) // false once a name is known to be clear
	var path []string

	var visit func(string) error
	visit = func(name string) error {
		if looped, seen := onPath[name]; looped {
			loop := append(path[slices.Index(path, name):], name)
			return fmt.Errorf("dependency cycle: %s", strings.Join(loop, " -> "))
		} else if seen {
			return nil
		}
		onPath[name], path = true, append(path, name)
		for _, input := range inputsOf(name) {
			if err := visit(input); err != nil {
				return err
			}
		}
		onPath[name], path = false, path[:len(path)-1]
		return nil
	}

	for _, name := range roots {
		if err := visit(name); err != nil {
			return err
		}
	}
	return nil
}
