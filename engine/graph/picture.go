package graph

import (
	"fmt"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/printable"
)

// maxLabel is how many characters of a fact fit in a box.
const maxLabel = 80

// picture is one engine as dot and mermaid draw it. Its IDs are made up, so that
// no name can be taken for syntax.
type picture struct {
	id, title string
	boxes     []box
	arrows    []arrow
}

type box struct {
	id     string
	lines  []string
	tone   tone
	nested []picture
}

// arrow leads from an input to its dependent.
type arrow struct {
	from, to string
	use      engine.Use
}

// tone is the colouring of a box.
type tone struct{ name, fill, stroke string }

var (
	tonePlain   = tone{"plain", "#f6f8fa", "#57606a"}
	toneWell    = tone{"well", "#dafbe1", "#1a7f37"}
	toneGated   = tone{"gated", "#ddf4ff", "#0969da"}
	toneWaiting = tone{"waiting", "#fff8c5", "#9a6700"}
	toneFailing = tone{"failing", "#ffebe9", "#cf222e"}
)

func toneOf(m engine.Status) tone {
	switch {
	case m.Stuck || m.State == engine.Backoff || m.State == engine.Failed:
		return toneFailing
	case m.Gated:
		return toneGated
	case m.State == engine.Finished || m.State == engine.Stopped:
		return tonePlain
	case m.State == engine.Started && m.Degraded == "":
		return toneWell
	default:
		return toneWaiting
	}
}

func draw(snap engine.Snapshot, id string) picture {
	p := picture{id: id, title: printable.Line(snap.Name)}
	names := ordered(snap)
	ids := map[string]string{}
	add := func(name string, tone tone, lines ...string) *box {
		ids[name] = fmt.Sprintf("%s_%d", id, len(ids))
		b := box{id: ids[name], tone: tone, lines: []string{printable.Line(name)}}
		for _, line := range lines {
			b.lines = append(b.lines, shorten(printable.Line(line)))
		}
		p.boxes = append(p.boxes, b)
		return &p.boxes[len(p.boxes)-1]
	}

	for _, name := range names {
		m := snap.Manifolds[name]
		var lines []string
		if live(snap) {
			lines = append([]string{condition(m)}, facts(snap, m)...)
		}
		b := add(name, toneOf(m), lines...)
		for i, child := range m.Engines {
			b.nested = append(b.nested, draw(child, fmt.Sprintf("%s_e%d", b.id, i)))
		}
	}
	for _, name := range names {
		m := snap.Manifolds[name]
		for _, input := range m.Inputs {
			if ids[input] == "" {
				add(input, toneWaiting, "not installed")
			}
			p.arrows = append(p.arrows, arrow{from: ids[input], to: ids[name], use: m.Use(input)})
		}
	}
	return p
}

func shorten(line string) string {
	if runes := []rune(line); len(runes) > maxLabel {
		return string(runes[:maxLabel-1]) + "…"
	}
	return line
}
