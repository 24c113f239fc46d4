package ui

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html/template"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/engine/graph"
	"github.com/plenum-agents/plenum/internal/inspect/svg"
)

// How many events the page lists.
const (
	manifoldHistoryLength = 40
	engineHistoryLength   = 200
)

var pageTemplate = template.Must(template.New("page.html").Funcs(template.FuncMap{
	"stateColour": stateColour,
	"eventColour": eventColour,
	"clock":       func(t time.Time) string { return t.Local().Format("15:04:05.000") },
	"date":        date,
	"brief":       roundDuration,
	"json":        indentedJSON,
	"trimPrefix":  strings.TrimPrefix,
}).ParseFS(files, "templates/*.html"))

// page is the templates' data.
type page struct {
	view
	scene
	Model string

	Owner      agentState      // of the chosen engine
	Shown      engine.Snapshot // the chosen engine, which is zero if it is not running
	Conditions map[string]svg.Condition
	Tree       []treeNode
	Trouble    trouble

	scope      string
	conditions map[place]map[string]svg.Condition // by engine
}

func render(source Source, s scene, v view) (string, error) {
	var html strings.Builder
	if err := pageTemplate.Execute(&html, newPage(source, s, v)); err != nil {
		return "", fmt.Errorf("cannot render the page: %w", err)
	}
	return html.String(), nil
}

func newPage(source Source, s scene, v view) *page {
	p := &page{view: v, scene: s, Model: source.Model, scope: source.Engine}
	if !slices.Contains([]string{overviewTab, graphTab, startUpTab, historyTab}, p.Tab) {
		p.Tab = graphTab
		if p.Model != "" && p.place == (place{}) {
			p.Tab = overviewTab
		}
	}
	p.Owner = s.owner(v.place)
	p.Engine = cmp.Or(p.Engine, p.scope, p.Owner.Root.Name)
	p.Agent, p.Shown = p.Owner.Name, find(p.Owner.Root, p.Engine)

	p.conditions = map[place]map[string]svg.Condition{}
	for _, a := range s.Agents {
		for snap := range a.Root.Tree() {
			p.conditions[place{Agent: a.Name, Engine: snap.Name}] = svg.Conditions(snap)
		}
	}
	p.Conditions = p.conditions[place{Agent: p.Agent, Engine: p.Engine}]
	p.Tree, p.Trouble = p.newTree(), p.newTrouble()
	return p
}

// owner returns the agent that a URL names, or else the first that has had its engine.
func (s scene) owner(at place) agentState {
	i := slices.IndexFunc(s.Agents, func(a agentState) bool { return a.Name == at.Agent })
	if i < 0 {
		i = slices.IndexFunc(s.Agents, func(a agentState) bool {
			return len(a.events[at.Engine]) > 0 || find(a.Root, at.Engine).Name != ""
		})
	}
	return s.Agents[max(0, i)]
}

// Title names what the page shows.
func (p *page) Title() string {
	if p.Tab == overviewTab {
		return cmp.Or(p.Model, p.scope, p.Owner.Root.Name, p.Agent)
	}
	return p.label(place{Agent: p.Agent, Engine: p.Engine})
}

// label returns the name that the user knows an engine by. In a model, a root engine goes by its agent's name.
func (p *page) label(at place) string {
	if at.Engine == "" || p.Model != "" && p.owner(at).Root.Name == at.Engine {
		return at.Agent
	}
	return at.Engine
}

// OwnerName names the process of the chosen engine.
func (p *page) OwnerName() string { return p.agentLabel(p.Owner) }

// agentLabel avoids the name of an agent that was given by a path.
func (p *page) agentLabel(a agentState) string {
	if p.Model == "" && p.scope == "" && a.Root.Name != "" {
		return a.Root.Name
	}
	return a.Name
}

// Mode says in a word how the page knows what it shows.
func (p *page) Mode() presence {
	switch {
	case !p.At.IsZero(), p.Now.IsZero():
		return recorded
	case p.Tab == overviewTab && p.has(live):
		return live
	case p.Tab != overviewTab && p.Owner.Presence == live && p.Shown.Name == "":
		return gone
	}
	return p.Owner.Presence
}

// Graph returns the picture, in which package svg has escaped all text.
func (p *page) Graph() template.HTML {
	if p.Implied {
		return template.HTML(svg.Graph(p.Shown))
	}
	return template.HTML(svg.Graph(graph.Reduce(p.Shown)))
}

// Legend returns the key to the edges.
func (*page) Legend() template.HTML { return template.HTML(svg.Legend()) }

// events returns the chosen engine's events, up to the time that is shown.
func (p *page) events() []engine.Event {
	events := p.Owner.events[p.Engine]
	if p.At.IsZero() {
		return events
	}
	return events[:firstAfter(events, p.At)]
}

// Timeline returns the chosen engine's start-up.
func (p *page) Timeline() timeline { return newTimeline(p.Shown, p.events()) }

// History returns the latest events of a manifold, or of the whole engine for "", newest first.
func (p *page) History(manifold string) (events []engine.Event) {
	most := manifoldHistoryLength
	if manifold == "" {
		most = engineHistoryLength
	}
	for _, ev := range slices.Backward(p.events()) {
		if len(events) == most {
			break
		}
		if manifold == "" || ev.Manifold == manifold {
			events = append(events, ev)
		}
	}
	return events
}

// sentence is a step of an explanation, split around its manifold's name. Only the name is a link,
// since the text of a link cannot be selected.
type sentence struct{ Before, Name, Link, After string }

// Sentence splits a step of an explanation.
func (p *page) Sentence(step engine.Link) sentence {
	for _, before := range []string{"flag ", "gate ", "fortress "} {
		if after, found := strings.CutPrefix(step.Text, before+step.Manifold); found {
			return sentence{before, step.Manifold, p.Link(step.Manifold), after}
		}
	}
	return sentence{"", step.Manifold, p.Link(step.Manifold), strings.TrimPrefix(step.Text, step.Manifold)}
}

// LastRunning returns a time at which the chosen engine, now gone, had yet to shut down. It is zero if none is known.
func (p *page) LastRunning() time.Time {
	events := p.events()
	for _, ev := range slices.Backward(events) {
		if ev.State == engine.Started {
			return ev.Time
		}
	}
	if len(events) > 0 {
		return events[0].Time
	}
	return time.Time{}
}

// conditionCount is the number of manifolds in one condition.
type conditionCount struct {
	svg.Condition
	Count int
}

// Counts counts the manifolds of the chosen engine, or in the overview of all, by condition. The commonest is first.
func (p *page) Counts() []conditionCount {
	byWord := map[string]conditionCount{}
	for at, conditions := range p.conditions {
		chosen := at.Agent == p.Agent && at.Engine == p.Engine
		if p.Tab == overviewTab && p.owner(at).Presence != away || p.Tab != overviewTab && chosen {
			for _, c := range conditions {
				byWord[c.Word] = conditionCount{c, byWord[c.Word].Count + 1}
			}
		}
	}
	return slices.SortedFunc(maps.Values(byWord), func(a, b conditionCount) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Word, b.Word))
	})
}

func stateColour(s engine.State) string { return svg.ConditionOf(engine.Status{State: s}).Colour() }

func eventColour(ev engine.Event) string {
	m := engine.Status{State: ev.State, Stuck: ev.Kind == engine.EventStuck}
	if ev.Kind == engine.EventDegraded {
		m.Degraded = ev.Detail
	}
	return svg.ConditionOf(m).Colour()
}

func date(t time.Time) string { return t.Local().Format(time.DateTime) }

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
