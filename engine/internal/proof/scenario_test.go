package proof_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/plenum-agents/plenum/engine"
)

var names = []string{"a", "b", "c", "d", "e", "f", "g"}

// scenario is a graph, and things that happen to it. It is plain data, so that a
// failure prints and shrinks well.
type scenario struct {
	BounceDelay, ErrorDelay, StartHold time.Duration

	Graph []plan
	Steps []step
}

// plan says how one manifold is wired and how its workers behave.
type plan struct {
	Name          string
	Kind          string // classic, typed or once
	Needs, Maybes []string
	Flag, Occupy  string // its housing
	Limit         int    // of its restart policy
	Policy        engine.Policy
	Rewrapped     bool // its Output is replaced after it has been decorated

	Failures     int // of its first starts
	StartTime    time.Duration
	Parks        bool
	IgnoresAbort bool
	StopTime     time.Duration
	StopResult   string // nil, cancelled, error or joined
}

// needs returns the inputs that it cannot run without.
func (p *plan) needs() []string {
	names := append(slices.Clone(p.Needs), p.Flag, p.Occupy)
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func (p *plan) inputs() []string { return append(p.needs(), p.Maybes...) }

// step is one thing done to the engine or to a worker, and the pause after it.
type step struct {
	Action string
	Name   string
	Plan   plan // for install and replace
	Pause  time.Duration
}

// Two pauses are special. With none, the next step races with the effects of this one.
const (
	noPause   time.Duration = -1
	untilRest               = 24 * time.Hour
)

var actions = slices.Concat(
	slices.Repeat([]string{"bounce", "replace", "replace", "install", "uninstall", "fail", "flip", "lock"}, 6),
	slices.Repeat([]string{"exit", "exit missing", "exit bounce", "exit uninstall", "ask bounce"}, 2),
	[]string{"exit fatal", "kill"},
)

// The long times are past StartHold, half of StopTimeout, and all of it.
var (
	workTimes = []time.Duration{
		0, 0, 0, 100 * time.Millisecond, 300 * time.Millisecond,
		2 * time.Second, 17 * time.Second, 41 * time.Second, 97 * time.Second,
	}
	pauses = []time.Duration{
		noPause, 0, 10 * time.Millisecond, 150 * time.Millisecond,
		time.Second, 5 * time.Second, 30 * time.Second, untilRest, untilRest,
	}
)

func pick[T any](t *rapid.T, from ...T) T { return rapid.SampledFrom(from).Draw(t, "") }

var scenarios = rapid.Custom(func(t *rapid.T) scenario {
	s := scenario{
		BounceDelay: pick(t, 10*time.Millisecond, 0),
		ErrorDelay:  pick(t, 3*time.Second, 0),
		StartHold:   pick(t, time.Second, time.Second, 0),
	}
	for i, name := range names {
		if pick(t, true, true, true, true, false) {
			s.Graph = append(s.Graph, drawPlan(t, name, names[:i]))
		}
	}
	s.Steps = rapid.SliceOfN(steps, 1, 30).Draw(t, "steps")
	return s
})

var steps = rapid.Custom(func(t *rapid.T) step {
	s := step{Action: pick(t, actions...), Name: pick(t, names...), Pause: pick(t, pauses...)}
	if s.Action == "install" || s.Action == "replace" {
		// Inputs from anywhere make cycles, and edges that turn round.
		s.Plan = drawPlan(t, s.Name, pick(t, names[:slices.Index(names, s.Name)], names))
	}
	return s
})

func drawPlan(t *rapid.T, name string, candidates []string) plan {
	p := plan{
		Name:         name,
		Kind:         pick(t, "classic", "typed", "classic", "typed", "once"),
		Limit:        pick(t, 0, 0, 0, 0, 2),
		Failures:     pick(t, 0, 0, 0, 0, 1, 3),
		StartTime:    pick(t, workTimes...),
		Parks:        pick(t, false, false, true),
		IgnoresAbort: pick(t, false, false, true),
		StopTime:     pick(t, workTimes...),
		StopResult:   pick(t, "nil", "nil", "cancelled", "cancelled", "error", "joined"),
		Rewrapped:    pick(t, false, false, true),
	}
	p.Policy = engine.Policy{
		Optional:    pick(t, false, false, true),
		MustRun:     p.Kind != "once" && pick(t, false, false, true),
		Rerun:       p.Kind == "once" && pick(t, false, true),
		StopTimeout: pick(t, 0, 0, 0, 5*time.Second, 50*time.Second, engine.Forever),
	}
	if len(candidates) == 0 {
		return p
	}
	for _, input := range rapid.SliceOfNDistinct(rapid.SampledFrom(candidates), 0, 3, rapid.ID).Draw(t, "inputs") {
		switch pick(t, "need", "maybe", "need", "maybe", "flag", "occupy") {
		case "need":
			p.Needs = append(p.Needs, input)
		case "maybe":
			p.Maybes = append(p.Maybes, input)
		case "flag":
			p.Flag = input
		case "occupy":
			p.Occupy = input
		}
	}
	return p
}

func (s scenario) GoString() string {
	var b strings.Builder
	fmt.Fprintf(&b, "BounceDelay %v, ErrorDelay %v, StartHold %v\n", s.BounceDelay, s.ErrorDelay, s.StartHold)
	for _, p := range s.Graph {
		fmt.Fprintf(&b, "%+v\n", p)
	}
	for _, step := range s.Steps {
		fmt.Fprintf(&b, "%s %s, then pause %v", step.Action, step.Name, step.Pause)
		if step.Plan.Name != "" {
			fmt.Fprintf(&b, ": %+v", step.Plan)
		}
		b.WriteString("\n")
	}
	return b.String()
}
