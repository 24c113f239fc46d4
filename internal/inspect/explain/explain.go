// Package explain formats an engine's explanations as text, so that an agent's socket and the command line
// print the same thing.
package explain

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/natural"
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
		mark := ""
		if cause.Hung {
			mark = "[hung] "
		}
		fmt.Fprintln(&b, printable.Line(mark+cause.Engine+": "+cause.Text))
		if len(cause.Affects) > 0 {
			fmt.Fprintln(&b, "  keeps down:", printable.Line(strings.Join(cause.Affects, ", ")))
		}
		if len(cause.Others) > 0 {
			fmt.Fprintln(&b, "  "+printable.Line(Others(cause)))
		}
	}
	return b.String()
}

// Others says who else waits for a root cause's resource.
func Others(cause engine.RootCause) string {
	var names []string
	for _, other := range cause.Others {
		if other.Manifold == cause.Manifold {
			names = append(names, other.Engine)
		} else {
			names = append(names, other.Engine+" ("+other.Manifold+")")
		}
	}
	slices.SortFunc(names, natural.Compare)
	if cause.Holds {
		return fmt.Sprintf("%d waiting for %s: %s", len(names), cause.Resource, strings.Join(names, ", "))
	}
	const most = 5 // an outage affects everyone, so the names say little
	if len(names) > most {
		names = append(names[:most], "...")
	}
	return fmt.Sprintf("%d more waiting for %s: %s", len(cause.Others), cause.Resource, strings.Join(names, ", "))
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
