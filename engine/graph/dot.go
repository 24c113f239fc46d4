package graph

import (
	"fmt"
	"io"
	"strings"

	"github.com/plenum-agents/plenum/engine"
)

var dotArrows = map[engine.Use]string{
	engine.UseMaybe:  ` [label="optional", style=dashed]`,
	engine.UseFlag:   ` [label="flag", color="#0969da", arrowhead=odiamond]`,
	engine.UseOccupy: ` [label="occupy", color="#8250df", style=bold, arrowhead=box]`,
	engine.UseOpen:   ` [label="open", style=dotted]`,
	engine.UseAwait:  ` [label="await", style=dotted]`,
}

// Graphviz reads HTML entities even in a plain label.
var dotEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`)

func dotLabel(lines ...string) string {
	return `"` + dotEscaper.Replace(strings.Join(lines, "\n")) + `"`
}

func writeDot(w io.Writer, snap engine.Snapshot) error {
	var b strings.Builder
	b.WriteString(`digraph engine {
  graph [rankdir=LR, compound=true, labelloc=t, fontname=Helvetica]
  node [shape=box, style="rounded,filled", fontname=Helvetica, fontsize=11]
  edge [color="#57606a", fontname=Helvetica, fontsize=9]
`)
	draw(snap, "m").dot(&b, "  ")
	b.WriteString("}\n")
	_, err := io.WriteString(w, b.String())
	return err
}

func (p picture) dot(b *strings.Builder, indent string) {
	line := func(format string, args ...any) { fmt.Fprintf(b, indent+format+"\n", args...) }
	line("label=%s", dotLabel(p.title))
	for _, box := range p.boxes {
		line("%s [label=%s, fillcolor=%q, color=%q]", box.id, dotLabel(box.lines...), box.tone.fill, box.tone.stroke)
		for _, child := range box.nested {
			// An arrow cannot end at a cluster, only at a node inside one.
			line("subgraph cluster_%s {", child.id)
			line("  %s [shape=point, style=invis]", child.id)
			child.dot(b, indent+"  ")
			line("}")
			line(`%s -> %s [lhead=cluster_%[2]s, label="hosts", arrowhead=none]`, box.id, child.id)
		}
	}
	for _, a := range p.arrows {
		line("%s -> %s%s", a.from, a.to, dotArrows[a.use])
	}
}
