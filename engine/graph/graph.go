// Package graph writes an engine's graph as text, dot, mermaid or JSON.
//
// It takes an [engine.Snapshot]: a live one from a running engine, or a declared
// one from [engine.Describe]. Every format shows how each input is used, and
// nested engines as one tree. A live graph adds states, flag values, occupants,
// errors and next attempts.
package graph

import (
	"fmt"
	"io"

	"github.com/plenum-agents/plenum/engine"
)

// Format is a way to write a graph. The zero value means Text.
type Format string

// The formats that Write knows.
const (
	Text    Format = "text"    // a table for people, with inputs before their dependents
	Dot     Format = "dot"     // for Graphviz
	Mermaid Format = "mermaid" // a flowchart, for Markdown pages
	JSON    Format = "json"    // the snapshot itself, a superset of the engine's report
)

// Options adjusts what Write shows.
type Options struct {
	// Reduced leaves out the inputs that others imply; see [Reduce].
	Reduced bool
}

// Write writes the graph to w.
func Write(w io.Writer, snap engine.Snapshot, format Format, opts Options) error {
	if opts.Reduced {
		snap = Reduce(snap)
	}
	switch format {
	case Text, "":
		return writeText(w, snap)
	case Dot:
		return writeDot(w, snap)
	case Mermaid:
		return writeMermaid(w, snap)
	case JSON:
		return writeJSON(w, snap)
	default:
		return fmt.Errorf("cannot write a graph as %q: the formats are text, dot, mermaid and json", format)
	}
}

// rewrite returns a copy of the tree in which edit has been applied to each manifold.
func rewrite(snap engine.Snapshot, edit func(in engine.Snapshot, name string, m *engine.Status)) engine.Snapshot {
	out := snap
	out.Manifolds = make(map[string]engine.Status, len(snap.Manifolds))
	for name, m := range snap.Manifolds {
		edit(snap, name, &m)
		m.Engines = nil
		for _, child := range snap.Manifolds[name].Engines {
			m.Engines = append(m.Engines, rewrite(child, edit))
		}
		out.Manifolds[name] = m
	}
	return out
}
