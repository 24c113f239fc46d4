package graph

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/plenum-agents/plenum/engine"
)

var mermaidArrows = map[engine.Use]string{
	engine.UseMaybe:  "-.->|optional|",
	engine.UseFlag:   "--o|flag|",
	engine.UseOccupy: "==>|occupy|",
	engine.UseOpen:   "-->|open|",
	engine.UseAwait:  "-->|await|",
}

// mermaidLabel writes as an entity all that could be read as HTML, Markdown or an icon.
func mermaidLabel(lines ...string) string {
	var b strings.Builder
	for n, line := range lines {
		if n > 0 {
			b.WriteString("<br>")
		}
		for i, r := range line {
			plain := unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" -.,/()", r)
			if plain || strings.HasPrefix(line[i:], ": ") {
				b.WriteRune(r)
			} else {
				fmt.Fprintf(&b, "#%d;", r)
			}
		}
	}
	return `"` + b.String() + `"`
}

func writeMermaid(w io.Writer, snap engine.Snapshot) error {
	var b strings.Builder
	b.WriteString("flowchart LR\n")
	draw(snap, "m").mermaid(&b, "  ")
	for _, t := range []tone{tonePlain, toneWell, toneGated, toneWaiting, toneFailing} {
		fmt.Fprintf(&b, "  classDef %s fill:%s,stroke:%s,color:#1f2328\n", t.name, t.fill, t.stroke)
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func (p picture) mermaid(b *strings.Builder, indent string) {
	line := func(format string, args ...any) { fmt.Fprintf(b, indent+format+"\n", args...) }
	for _, box := range p.boxes {
		line("%s(%s):::%s", box.id, mermaidLabel(box.lines...), box.tone.name)
		for _, child := range box.nested {
			line("subgraph %s [%s]", child.id, mermaidLabel(child.title))
			child.mermaid(b, indent+"  ")
			line("end")
			line("%s ---|hosts| %s", box.id, child.id)
		}
	}
	for _, a := range p.arrows {
		line("%s %s %s", a.from, cmp.Or(mermaidArrows[a.use], "-->"), a.to)
	}
}
