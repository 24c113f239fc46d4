package ui

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html/template"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/engine/graph"
	"github.com/plenum-agents/plenum/internal/inspect/svg"
)

// historyLength is how many events the page lists.
const historyLength = 40

var pageTemplate = template.Must(template.New("page.html").Funcs(template.FuncMap{
	"colour":      svg.Colour,
	"stateColour": func(s engine.State) string { return svg.Colour(engine.Status{State: s}) },
	"clock":       func(t time.Time) string { return t.Format("15:04:05.000") },
	"date":        func(t time.Time) string { return t.Format(time.DateTime) },
	"brief":       roundDuration,
	"json":        indentedJSON,
	"trimPrefix":  strings.TrimPrefix,
}).ParseFS(files, "page.html"))

// selection is what the user has chosen to see. It lives in the URL's fragment, so
// that a reload and the back button work.
type selection struct {
	Engine, Manifold string
	Implied          bool
}

func parseSelection(query url.Values) selection {
	return selection{Engine: query.Get("engine"), Manifold: query.Get("manifold"), Implied: query.Has("implied")}
}

func (c selection) link() string {
	query := url.Values{"engine": {c.Engine}}
	if c.Manifold != "" {
		query.Set("manifold", c.Manifold)
	}
	if c.Implied {
		query.Set("implied", "1")
	}
	return "#" + query.Encode()
}

// page is the template's data.
type page struct {
	selection
	Root, Shown engine.Snapshot
	AgentErr    error
	Gone        string // the engine that was chosen, if it is not running
	events      []engine.Event
}

func render(o observation, c selection) (string, error) {
	p := page{selection: c, Root: o.root, Shown: o.find(c.Engine), AgentErr: o.err}
	if c.Engine != "" && c.Engine != p.Shown.Name {
		p.Gone, p.Manifold = c.Engine, ""
	}
	p.Engine, p.events = p.Shown.Name, o.events(p.Shown.Name)
	var html strings.Builder
	if err := pageTemplate.Execute(&html, p); err != nil {
		return "", fmt.Errorf("cannot render the page: %w", err)
	}
	return html.String(), nil
}

// Link returns the link to a manifold, or to its engine if manifold is "".
func (p page) Link(engineName, manifold string) string {
	return selection{engineName, manifold, p.Implied}.link()
}

// ImpliedLink returns the link that shows or hides the implied edges.
func (p page) ImpliedLink() string { return selection{p.Engine, p.Manifold, !p.Implied}.link() }

// Graph returns the picture, in which package svg has escaped all text.
func (p page) Graph() template.HTML {
	if p.Implied {
		return template.HTML(svg.Graph(p.Shown))
	}
	return template.HTML(svg.Graph(graph.Reduce(p.Shown)))
}

// Legend returns the key to the edges.
func (page) Legend() template.HTML { return template.HTML(svg.Legend()) }

// Timeline returns the shown engine's start-up.
func (p page) Timeline() timeline { return newTimeline(p.Shown, p.events) }

// History returns the latest events of the chosen manifold, or else of the engine, newest first.
func (p page) History() (events []engine.Event) {
	for _, ev := range slices.Backward(p.events) {
		if len(events) < historyLength && (p.Manifold == "" || ev.Manifold == p.Manifold) {
			events = append(events, ev)
		}
	}
	return events
}

// conditionCount is the number of manifolds in one condition.
type conditionCount struct {
	Count        int
	Word, Colour string
}

// Counts counts the shown manifolds by condition, commonest first.
func (p page) Counts() []conditionCount {
	byWord := map[string]conditionCount{}
	for _, m := range p.Shown.Manifolds {
		word := condition(m)
		byWord[word] = conditionCount{byWord[word].Count + 1, word, svg.Colour(m)}
	}
	return slices.SortedFunc(maps.Values(byWord), func(a, b conditionCount) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Word, b.Word))
	})
}

func condition(m engine.Status) string {
	switch {
	case m.Unresponsive:
		return "unresponsive"
	case m.Stuck:
		return "stuck"
	case m.Degraded != "":
		return "degraded"
	case m.Gated:
		return "gated"
	default:
		return string(m.State)
	}
}

// treeNode is an engine in the tree.
type treeNode struct {
	Name, Link string
	Current    bool
	Up, Total  int
	Worst      engine.Status
	Nested     []treeNode
}

// Tree returns the root engine, with the others below it.
func (p page) Tree() treeNode { return p.treeNode(p.Root) }

func (p page) treeNode(snap engine.Snapshot) treeNode {
	b := treeNode{
		Name: snap.Name, Link: p.Link(snap.Name, ""), Current: snap.Name == p.Engine, Total: len(snap.Manifolds),
	}
	b.Worst.State = engine.Started
	for _, name := range snap.Names() {
		m := snap.Manifolds[name]
		if isUp(m.State) {
			b.Up++
		}
		if severity(m) > severity(b.Worst) {
			b.Worst = m
		}
		for _, child := range m.Engines {
			b.Nested = append(b.Nested, p.treeNode(child))
		}
	}
	return b
}

// severity ranks a manifold by how much it needs attention.
func severity(m engine.Status) int {
	ranking := []string{
		"gated", "held", "starting", "missing", "stopping", "degraded", "backoff", "failed", "stuck", "unresponsive",
	}
	return slices.Index(ranking, condition(m))
}

func isUp(s engine.State) bool { return s == engine.Started || s == engine.Finished }

// roundDuration returns d to three significant digits.
func roundDuration(d time.Duration) time.Duration {
	unit := time.Microsecond
	for d >= 1000*unit && unit < time.Second {
		unit *= 10
	}
	return d.Round(unit)
}

func indentedJSON(report map[string]any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false) // the template escapes it
	if err := encoder.Encode(report); err != nil {
		return "cannot show the report: " + err.Error()
	}
	return text.String()
}
