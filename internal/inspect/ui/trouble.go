package ui

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/inspect/explain"
	"github.com/plenum-agents/plenum/internal/inspect/svg"
)

// trouble is all that is wrong, or not known, in a scene.
type trouble struct {
	Unknown  []agentTrouble
	Causes   []cause // the worst first
	Earlier  []cause // of the agents that are away, when they were last seen
	Settling int     // root causes that are only manifolds on their way up or down
	Running  bool    // some engine is known to be running
}

// agentTrouble is an agent whose state is not known.
type agentTrouble struct {
	Name, Link, Note string
	Presence         presence
}

// cause is a root cause.
type cause struct {
	svg.Condition
	Key, Link        string
	Engine, Manifold string
	Text             string
	Affects          []string
	Others           string
}

// Count returns the number of things that are wrong now.
func (t trouble) Count() int {
	count := len(t.Causes)
	for _, a := range t.Unknown {
		if a.Presence == away || a.Presence == uncertain {
			count++
		}
	}
	return count
}

func (p *page) newTrouble() (t trouble) {
	var present, absent []agentState
	for _, a := range p.Agents {
		if !a.Current() && a.Presence != gone {
			link, note := p.LinkTo(place{Agent: a.Name}), strings.TrimPrefix(a.Note, a.Name+": ")
			t.Unknown = append(t.Unknown, agentTrouble{p.agentLabel(a), link, note, a.Presence})
		}
		switch {
		case a.Root.Name == "", a.Presence == loading:
		case a.Presence == away:
			absent = append(absent, a)
		default:
			present, t.Running = append(present, a), true
		}
	}
	t.Causes, t.Settling = p.causes(present)
	t.Earlier, _ = p.causes(absent)
	return t
}

// causes returns the root causes of some agents. As one tree, agents that wait for the same thing make one cause.
// It only counts those that are settling, since a spreading failure makes hundreds of them for a moment.
func (p *page) causes(agents []agentState) (causes []cause, settling int) {
	all := engine.Status{State: engine.Started}
	for _, a := range agents {
		all.Engines = append(all.Engines, qualify(a.Root, a.Name))
	}
	for _, root := range (engine.Snapshot{Manifolds: map[string]engine.Status{"agents": all}}).RootCauses() {
		at := unqualify(root.Engine)
		c := cause{
			Condition: p.conditions[at][root.Manifold], Engine: p.label(at), Manifold: root.Manifold,
			Text: gist(root), Affects: root.Affects,
		}
		if c.Settling && len(root.Others) == 0 {
			settling++
			continue
		}
		at.Manifold = root.Manifold
		c.Key, c.Link = at.Agent+" "+at.Engine+" "+at.Manifold, p.LinkTo(at)
		if len(root.Others) > 0 {
			for i, other := range root.Others {
				root.Others[i].Engine = p.label(unqualify(other.Engine))
			}
			c.Others = explain.Others(root)
		}
		causes = append(causes, c)
	}
	slices.SortStableFunc(causes, func(a, b cause) int { return cmp.Compare(b.Severity, a.Severity) })
	return causes, settling
}

// gist returns a cause's sentence without what the entry's heading says, so that the error comes first.
func gist(root engine.RootCause) string {
	text := strings.TrimPrefix(root.Text, root.Manifold+" ")
	if state, remarks, found := strings.Cut(text, "; "); found && strings.HasPrefix(state, "is started since") {
		return strings.TrimPrefix(remarks, "degraded: ")
	}
	return text
}

// qualify returns a copy of a tree in which each engine's name begins with the agent's.
func qualify(snap engine.Snapshot, agent string) engine.Snapshot {
	snap.Name, snap.Manifolds = agent+"\x00"+snap.Name, maps.Clone(snap.Manifolds)
	for name, m := range snap.Manifolds {
		m.Engines = slices.Clone(m.Engines)
		for i, child := range m.Engines {
			m.Engines[i] = qualify(child, agent)
		}
		snap.Manifolds[name] = m
	}
	return snap
}

func unqualify(name string) place {
	agent, engineName, _ := strings.Cut(name, "\x00")
	return place{Agent: agent, Engine: engineName}
}
