// Package svg draws an engine's graph as SVG, with a layered layout of its own.
//
// Inputs are to the left of the manifolds that use them. The same snapshot always
// gives the same bytes, and names and errors are only ever text.
package svg

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/plenum-agents/plenum/engine"
)

const (
	margin     = 24
	indent     = 36 // of a nested engine
	lineHeight = 18
	noteWidth  = 640 // at least
	noteLines  = 4   // at most, for one note
)

// Write writes a picture of snap and the engines nested in it. A live snapshot
// also shows states, flag values, occupants, last errors and next attempts.
func Write(w io.Writer, snap engine.Snapshot) error {
	p := drawTree(snap, "")
	p.paste(drawLegend(strokes...), 0, p.height+margin)
	if _, err := io.WriteString(w, p.document(margin, backgroundColour)); err != nil {
		return fmt.Errorf("cannot write the picture: %w", err)
	}
	return nil
}

// Graph returns an svg element with just the boxes and edges of snap, for a page
// to show. A box has the class "node" and the attributes data-name, data-state,
// data-condition and data-starts. An edge has the class "edge", data-from and data-to.
func Graph(snap engine.Snapshot) string { return drawGraph(snap).document(margin, "none") }

// Legend returns an svg element for each kind of edge, with its name, so that a page can wrap them.
func Legend() string {
	var legend strings.Builder
	for _, s := range strokes {
		legend.WriteString(drawLegend(s).document(1, "none"))
	}
	return legend.String()
}

func isLive(snap engine.Snapshot) bool { return !snap.Time.IsZero() }

// drawTree draws an engine, and draws its nested engines below it, joined to its name by a line.
func drawTree(snap engine.Snapshot, host string) *picture {
	const stemX, stemTop = 6, 26
	p := drawHeading(snap, host)
	inset := 0.0
	for _, m := range snap.Manifolds {
		if len(m.Engines) > 0 {
			inset = indent
		}
	}
	p.paste(drawGraph(snap), inset, p.height+lineHeight)
	if notes := drawNotes(snap, max(p.width-inset, noteWidth)); notes.height > 0 {
		p.paste(notes, inset, p.height+lineHeight)
	}
	for _, name := range snap.Names() {
		for _, child := range snap.Manifolds[name].Engines {
			top := p.height + 1.5*margin
			p.printf(`<path d="M%v %vV%vq0 10 10 10H%v" fill="none" stroke="%s" stroke-width="2"/>`,
				stemX, stemTop, top, indent-8, lineColour)
			p.paste(drawTree(child, name), indent, top)
		}
	}
	return p
}

func drawHeading(snap engine.Snapshot, host string) *picture {
	var facts []string
	if host != "" {
		facts = append(facts, "nested in "+host)
	}
	if isLive(snap) {
		facts = append(facts, string(snap.State), snap.Time.Format(time.DateTime+" MST"))
	}
	about := strings.Join(facts, " · ")
	p := &picture{width: 1.1*textWidth(snap.Name, headingSize) + 12 + textWidth(about, smallSize), height: 20}
	p.printf(`<text y="15" font-size="%v" font-weight="600" fill="%s">%s`+
		`<tspan dx="12" font-size="%v" font-weight="400" fill="%s">%s</tspan></text>`,
		headingSize, textColour, snap.Name, smallSize, mutedColour, about)
	return p
}

// drawNotes lists what does not fit in the boxes.
func drawNotes(snap engine.Snapshot, width float64) *picture {
	const inset = 14
	p := &picture{}
	note := func(colour, text string) {
		p.printf(`<circle cx="4" cy="%v" r="3" fill="%s"/>`, p.height+8, colour)
		lines := wrap(text, smallSize, width-inset)
		if len(lines) > noteLines {
			lines = append(lines[:noteLines-1], clip(strings.Join(lines[noteLines-1:], ""), smallSize, width-inset))
		}
		for _, line := range lines {
			p.text(inset, p.height+12, smallSize, textColour, line)
			p.width, p.height = max(p.width, inset+textWidth(line, smallSize)), p.height+lineHeight
		}
	}
	if snap.Error != "" {
		note(red.strong, "The engine's error: "+firstLine(snap.Error))
	}
	conditions := Conditions(snap)
	for _, name := range snap.Names() {
		m := snap.Manifolds[name]
		for _, text := range notes(m) {
			note(conditions[name].Colour(), name+" "+text)
		}
	}
	return p
}

func notes(m engine.Status) (notes []string) {
	if m.LastError != "" {
		at := m.LastErrorAt.Format(time.DateTime)
		notes = append(notes, fmt.Sprintf("last failed at %s: %s", at, firstLine(m.LastError)))
	}
	if !m.NextAttempt.IsZero() {
		notes = append(notes, "has its next attempt at "+m.NextAttempt.Format(time.DateTime))
	}
	if m.Degraded != "" {
		notes = append(notes, "is degraded: "+firstLine(m.Degraded))
	}
	if len(m.Occupants) > 0 {
		notes = append(notes, "is occupied by "+strings.Join(m.Occupants, ", "))
	}
	return notes
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
