package ui

import (
	"net/url"
	"time"
)

// The tabs of the page.
const (
	overviewTab = "overview"
	graphTab    = "graph"
	startUpTab  = "start-up"
	historyTab  = "history"
)

// place is an engine, or one of its manifolds. Two agents may have engines of the same name.
type place struct{ Agent, Engine, Manifold string }

// view is what the user has chosen to see. It lives in the URL's fragment, so that a reload, the
// back button and a pasted link all work. The script keeps the graph's zoom and position there too.
type view struct {
	place
	Tab     string
	Filter  string
	Implied bool
	At      time.Time // zero for the present
}

func parseView(query url.Values) view {
	at, _ := time.Parse(time.RFC3339Nano, query.Get("at")) // the page says which time it shows
	return view{
		place: place{query.Get("agent"), query.Get("engine"), query.Get("manifold")},
		Tab:   query.Get("tab"), Filter: query.Get("filter"), Implied: query.Has("implied"), At: at,
	}
}

func (v view) link() string {
	query := url.Values{}
	for key, value := range map[string]string{
		"agent": v.Agent, "engine": v.Engine, "manifold": v.Manifold, "tab": v.Tab, "filter": v.Filter,
	} {
		if value != "" {
			query.Set(key, value)
		}
	}
	if v.Implied {
		query.Set("implied", "1")
	}
	if !v.At.IsZero() {
		query.Set("at", v.At.UTC().Format(time.RFC3339Nano))
	}
	return "#" + query.Encode()
}

// link returns the link to the view after a change.
func (p *page) link(change func(*view)) string {
	v := p.view
	change(&v)
	if len(p.Agents) == 1 {
		v.Agent = ""
	}
	if v.Tab == graphTab && v.place != (place{}) {
		v.Tab = ""
	}
	return v.link()
}

// LinkTo returns the link to an engine or a manifold.
func (p *page) LinkTo(to place) string {
	return p.link(func(v *view) {
		v.place = to
		if v.Tab == overviewTab {
			v.Tab = graphTab
		}
	})
}

// Link returns the link to a manifold of the chosen engine.
func (p *page) Link(manifold string) string {
	return p.link(func(v *view) { v.Manifold = manifold })
}

// TimeLink returns the link to the same view at another time.
func (p *page) TimeLink(t time.Time) string { return p.link(func(v *view) { v.At = t }) }

// ImpliedLink returns the link that shows or hides the implied edges.
func (p *page) ImpliedLink() string { return p.link(func(v *view) { v.Implied = !v.Implied }) }

// tab is a link to one of the page's tabs.
type tab struct{ Name, Label, Link string }

// Tabs returns the tabs. The overview is left out if there is only one engine.
func (p *page) Tabs() []tab {
	tabs := []tab{
		{overviewTab, "Overview", ""}, {graphTab, "Graph", ""},
		{startUpTab, "Start-up", ""}, {historyTab, "History", ""},
	}
	for i, t := range tabs {
		tabs[i].Link = p.link(func(v *view) {
			v.Tab = t.Name
			if t.Name == overviewTab {
				v.Manifold = ""
			}
		})
	}
	if len(p.conditions) == 1 && p.Tab != overviewTab {
		return tabs[1:]
	}
	return tabs
}
