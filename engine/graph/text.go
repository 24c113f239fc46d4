package graph

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/printable"
)

// verbs introduce the inputs of each use, in the order that they are listed.
var verbs = []struct {
	use  engine.Use
	verb string
}{
	{engine.UseNeed, "needs"},
	{engine.UseMaybe, "may use"},
	{engine.UseFlag, "only if"},
	{engine.UseOccupy, "occupies"},
	{engine.UseAwait, "awaits"},
	{engine.UseOpen, "opens"},
}

func writeText(w io.Writer, snap engine.Snapshot) error {
	var b bytes.Buffer
	fmt.Fprintf(&b, "engine %s\n\n", printable.Line(snap.Name+": "+summary(snap)))

	t := table{Writer: tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0), live: live(snap)}
	t.row("MANIFOLD", "STATE", "FOR", "DETAILS")
	t.engine(snap, "")
	_ = t.Flush() // a Buffer cannot fail

	var out strings.Builder
	for line := range strings.Lines(b.String()) {
		out.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// table has the columns for state and age only if it is live.
type table struct {
	*tabwriter.Writer
	live bool
}

func (t table) row(name, state, age, detail string) {
	fmt.Fprintf(t, "%s\t", printable.Line(name))
	if t.live {
		fmt.Fprintf(t, "%s\t%s\t", state, age)
	}
	fmt.Fprintln(t, printable.Line(detail))
}

func (t table) engine(snap engine.Snapshot, indent string) {
	for _, name := range ordered(snap) {
		m := snap.Manifolds[name]
		details := inputLines(snap, m)
		if t.live {
			details = append(details, facts(snap, m)...)
		}
		if len(details) == 0 {
			details = []string{""}
		}
		t.row(indent+name, condition(m), between(m.Since, snap.Time).String(), details[0])
		for _, detail := range details[1:] {
			t.row(indent, "", "", detail)
		}
		for _, child := range m.Engines {
			t.row(indent+"┌ "+child.Name, "", "", summary(child))
			t.engine(child, indent+"│ ")
			t.row(indent+"└", "", "", "")
		}
	}
}

// inputLines lists a manifold's inputs, a line for each use.
func inputLines(snap engine.Snapshot, m engine.Status) (lines []string) {
	for _, v := range verbs {
		var names []string
		for _, input := range m.Inputs {
			if m.Use(input) != v.use {
				continue
			}
			if _, installed := snap.Manifolds[input]; !installed {
				input += " (not installed)"
			}
			names = append(names, input)
		}
		if len(names) > 0 {
			lines = append(lines, v.verb+" "+strings.Join(names, ", "))
		}
	}
	return lines
}

// summary describes an engine in one line.
func summary(snap engine.Snapshot) string {
	text := fmt.Sprintf("%d manifold", len(snap.Manifolds))
	if len(snap.Manifolds) != 1 {
		text += "s"
	}
	if !live(snap) {
		return text
	}
	counts := map[string]int{}
	for _, m := range snap.Manifolds {
		counts[condition(m)]++
	}
	for _, c := range slices.Sorted(maps.Keys(counts)) {
		text += fmt.Sprintf(", %d %s", counts[c], c)
	}
	if snap.State != engine.Started {
		text += "; the engine is " + string(snap.State)
	}
	if snap.Error != "" {
		text += "; error: " + firstLine(snap.Error)
	}
	return text
}
