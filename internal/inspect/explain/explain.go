// Package explain words an engine's answers for a terminal, so that an agent's
// socket and the command line say the same.
package explain

import (
	"errors"
	"fmt"
	"strings"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/printable"
)

// Chain returns an explanation, a link to a line.
func Chain(x engine.Explanation) string {
	lines := make([]string, len(x.Chain))
	for i, link := range x.Chain {
		lines[i] = printable.Line(link.Text)
	}
	return strings.Join(lines, "\n  because ") + "\n"
}

// RootCauses returns each cause and what it keeps down.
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
