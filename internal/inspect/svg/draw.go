package svg

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/plenum-agents/plenum/engine"
)

// drawGraph draws the boxes and edges of one engine.
func drawGraph(snap engine.Snapshot) *picture {
	l := newLayout(snap)
	p := &picture{width: l.width, height: l.height}
	for _, e := range l.edges {
		p.edge(e)
	}
	icons, conditions := icons(l.edges), Conditions(snap)
	for _, box := range l.boxes {
		p.box(snap, box, conditions[box.name], cmp.Or(icons[box], workerIcon))
	}
	return p
}

func (p *picture) edge(e edge) {
	x, y := e.from.x+e.from.width, e.from.y
	tipX, tipY := e.to.x-1, e.to.y+e.port
	var path canvas
	path.printf("M%v %v", x, y)
	curveTo := func(toX, toY float64) { path.printf("C%v %v %[1]v %[3]v %v %[3]v", (x+toX)/2, y, toY, toX) }
	for _, lane := range e.lanes {
		curveTo(lane.x, lane.y)
		x, y = lane.x+lane.width, lane.y
		path.printf("H%v", x)
	}
	if e.backward() {
		above := min(e.from.y, e.to.y) - e.to.height/2 - boxGap/2
		path.printf("C%v %v %[1]v %[3]v %v %[3]v", x+boxGap, y, above, x)
		path.printf("H%vC%v %v %[2]v %[4]v %v %[4]v", tipX, tipX-boxGap-4, above, tipY, tipX-headLength)
	} else {
		curveTo(tipX-headLength, tipY)
	}
	p.printf(`<g class="edge %s" data-from="%s" data-to="%s">`, string(e.use), e.from.name, e.to.name)
	p.arrow(strokeOf(e.use), strings.ReplaceAll(path.String(), "\n", ""), tipX, tipY)
	p.printf(`</g>`)
}

func (p *picture) arrow(s stroke, path string, tipX, tipY float64) {
	fill := s.colour
	if s.hollow {
		fill = backgroundColour
	}
	p.printf(`<path d="%s" fill="none" stroke="%s" stroke-width="%v" stroke-dasharray="%s"/>`,
		path, s.colour, s.width, s.dashes)
	p.printf(`<path d="M%v %v%s" fill="%s" stroke="%s" stroke-linejoin="round"/>`, tipX, tipY, s.head, fill, s.colour)
}

func (p *picture) box(snap engine.Snapshot, box *cell, c Condition, icon string) {
	m, installed := snap.Manifolds[box.name]
	palette, dashes, line, tooltip := c.colours(), "none", "", box.name
	switch {
	case !installed:
		palette.fill, dashes, line, tooltip = backgroundColour, "4 3", "not installed", box.name+" is not installed"
	case isLive(snap):
		line, tooltip = summary(m, c, snap.Time), snap.Why(box.name).String()
	}
	if m.Flag != nil {
		icon = flagIcon
	}
	p.printf(`<g class="node" data-name="%s" data-state="%s" data-starts="%d" data-condition="%s" `+
		`transform="translate(%v %v)">`, box.name, string(m.State), m.StartCount, c.Word, box.x, box.y)
	p.printf(`<title>%s</title>`, tooltip)
	rect := func(class string, shift float64) {
		p.printf(`<rect class="%s" x="%v" y="%v" width="%v" height="%v" rx="8" `+
			`fill="%s" stroke="%s" stroke-dasharray="%s"/>`,
			class, shift, shift-box.height/2, box.width, box.height, palette.fill, palette.border, dashes)
	}
	if len(m.Engines) > 0 {
		rect("stack", 4)
	}
	rect("box", 0)
	p.printf(`<path transform="translate(16 0)" d="%s" fill="%s"/>`, icon, palette.strong)
	if c.Cause {
		p.printf(`<g class="cause" transform="translate(%v %v)"><circle r="7" fill="%s"/>`+
			`<path d="M0 -3.5v3.5M0 3.3v.1" stroke="%s" stroke-width="2" stroke-linecap="round"/></g>`,
			box.width-9, 2-box.height/2, palette.strong, backgroundColour)
	}

	room, baseline := box.width-textInset-textMargin, 4.5
	if line != "" {
		baseline = -2.5
		p.text(textInset, 12.5, smallSize, mutedColour, clip(line, smallSize, room+textMargin/2))
	}
	p.printf(`<text x="%v" y="%v" font-size="%v" font-weight="500" fill="%s">%s</text>`,
		textInset, baseline, nameSize, textColour, clip(box.name, nameSize, room))
	p.printf(`</g>`)
}

// summary returns a manifold's state, and the one fact about it that matters most.
func summary(m engine.Status, c Condition, now time.Time) string {
	state, fact := string(m.State), ""
	switch {
	case m.Unresponsive:
		return "unresponsive"
	case m.Stuck:
		return "stuck " + state
	case m.Degraded != "":
		return "degraded"
	case c.Word == "hung", c.Severity > Healthy && m.State == engine.Started && m.Flag == nil:
		return c.Word
	case !m.NextAttempt.IsZero():
		fact = max(0, m.NextAttempt.Sub(now)).Round(time.Second).String()
	case m.Flag != nil:
		fact = strconv.FormatBool(*m.Flag)
	case len(m.Occupants) > 0:
		fact = fmt.Sprintf("%d inside", len(m.Occupants))
	case len(m.Engines) > 0:
		fact = fmt.Sprintf("%d nested", len(m.Engines))
	case m.Gated && m.State != engine.Parked:
		fact = "gated"
	default:
		return state
	}
	return state + " · " + fact
}

func drawLegend(strokes ...stroke) *picture {
	const length, gap = 30.0, 20
	p := &picture{height: 14}
	for i, s := range strokes {
		if i > 0 {
			p.width += gap
		}
		p.arrow(s, fmt.Sprintf("M%.1f 7h%v", p.width, length-headLength), p.width+length, 7)
		p.text(p.width+length+7, 11, smallSize, mutedColour, s.label)
		p.width += length + 7 + textWidth(s.label, smallSize)
	}
	return p
}
