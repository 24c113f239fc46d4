package ui

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/plenum-agents/plenum/engine"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func engineOf(name, manifold string, m engine.Status, nested ...engine.Snapshot) engine.Snapshot {
	m.Engines = nested
	manifolds := map[string]engine.Status{manifold: m}
	return engine.Snapshot{Name: name, State: engine.Started, Time: noon, Manifolds: manifolds}
}

func doing(activities ...engine.Activity) engine.Status {
	return engine.Status{State: engine.Started, Activities: activities}
}

func TestAHungHookIsOneCauseAndSortsFirst(t *testing.T) {
	since := noon.Add(-time.Minute)
	machine := engineOf("machine-0", "unit-host", doing(),
		engineOf("app/10", "uniter", doing()),
		engineOf("app/2", "uniter", doing()),
		engineOf("app/3", "uniter", doing(engine.Activity{Text: "waiting", Since: since, Resource: "the lock"})),
		engineOf("app/4", "uniter", doing(
			engine.Activity{Text: "holding", Since: since, Resource: "the lock", Holds: true},
			engine.Activity{Text: "running install", Since: since})),
	)
	p := newPage(Source{}, scene{Agents: []agentState{{Name: "machine-0", Presence: live, Root: machine}}}, view{})
	got := []string{p.Tree[0].Summary}
	for _, n := range p.Tree[0].Nested {
		got = append(got, n.Name+" "+n.Summary)
	}
	for _, c := range p.Trouble.Causes {
		got = append(got, fmt.Sprint(c.Engine, " ", c.Word, "; ", c.Others))
	}
	want := []string{
		"trouble inside", "app/4 hung", "app/3 waiting", "app/2 1 of 1 up", "app/10 1 of 1 up",
		"app/4 hung; 1 waiting for the lock: app/3",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestEnginesOfOneNameKeepTheirAgents(t *testing.T) {
	node := func(name string, m engine.Status) agentState {
		root := engineOf("controller", "models", doing(), engineOf("model-a", "undertaker", m))
		return agentState{Name: name, Presence: live, Root: root}
	}
	failed := engine.Status{State: engine.Failed}
	s := scene{Agents: []agentState{node("controller", doing()), node("controller-1", failed)}}
	causes := newPage(Source{Model: "a"}, s, view{}).Trouble.Causes
	if want := "#agent=controller-1&engine=model-a&manifold=undertaker"; len(causes) != 1 || causes[0].Link != want {
		t.Errorf("got %+v, want one cause at %s", causes, want)
	}
}

func TestManifoldsOnTheMoveAreOnlyCounted(t *testing.T) {
	root := engineOf("machine-0", "unit-host", doing(),
		engineOf("app/0", "uniter", engine.Status{State: engine.Stopping, Since: noon.Add(-time.Millisecond)}),
		engineOf("app/1", "uniter", engine.Status{State: engine.Stopping, Since: noon.Add(-time.Minute)}),
	)
	got := newPage(Source{}, scene{Agents: []agentState{{Presence: live, Root: root}}}, view{}).Trouble
	if got.Settling != 1 || len(got.Causes) != 1 || got.Causes[0].Engine != "app/1" {
		t.Errorf("got %+v, want app/1 listed and app/0 counted", got)
	}
}
