// Package explain formats an engine's explanations as text, so that an agent's socket and the command line
// print the same thing.
package explain

import (
	"errors"
	"fmt"
	"strings"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/printable"
)

// Chain formats an explanation, with each link of its chain on its own line.
func Chain(x engine.Explanation) string {
	lines := make([]string, len(x.Chain))
	for i, link := range x.Chain {
		lines[i] = printable.Line(link.Text)
	}
	return strings.Join(lines, "\n  because ") + "\n"
}

// RootCauses formats each root cause, with the manifolds that it keeps from running.
func RootCauses(causes []engine.RootCause) string {
	if len(causes) == 0 {
		return "Every manifold is started or finished.\n"
	}
	var b strings.Builder
	for _, cause := range causes {
		fmt.Fprintln(&b, printable.Line(cause.Engine+": "+cause.Text))
		if len(cause.Affects) > 0 {
			fmt.Fprintln(&b, "  keeps down:", printable.Line(strings.Join(cause.Affects, ", ")))
		}
	}
	return b.String()
}

// CheckManifold returns an error, which lists the manifolds of snap, if name is not one of them.
func CheckManifold(snap engine.Snapshot, name string) error {
	if _, ok := snap.Manifolds[name]; ok {
		return nil
	}
	text := fmt.Sprintf("engine %s has no manifold %q; it has: %s", snap.Name, name, strings.Join(snap.Names(), ", "))
	for nested := range snap.Tree() {
		if _, ok := nested.Manifolds[name]; ok {
			text += fmt.Sprintf("; the nested engine %s has one of that name", nested.Name)
			break
		}
	}
	return errors.New(printable.Line(text))
}
