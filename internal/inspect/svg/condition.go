package svg

import (
	"time"

	"github.com/plenum-agents/plenum/engine"
)

// settleTime is how long a manifold may take to start or stop before it counts as a root cause.
const settleTime = time.Second

// Severity ranks a manifold by how much it needs attention.
type Severity int

// The severities, from least to most.
const (
	Healthy Severity = iota
	Waiting          // it is down, or held up, because of something else
	Warning
	Failing
)

// Condition is a manifold's state as a picture shows it.
type Condition struct {
	Word     string // its state, or a more telling word such as hung
	Severity Severity
	Cause    bool // the root causes list it, and it is not Settling
	Settling bool // the root causes list it only because it has just begun to start or stop

	palette palette
}

// Colour returns the colour that stands for the condition, as #rrggbb.
func (c Condition) Colour() string { return c.colours().strong }

func (c Condition) colours() palette {
	if c.palette == (palette{}) {
		return plain
	}
	return c.palette
}

// ConditionOf returns what a manifold's own status says. [Conditions] also knows its part in the root causes.
func ConditionOf(m engine.Status) Condition {
	is := func(word string, severity Severity, p palette) Condition {
		return Condition{Word: word, Severity: severity, palette: p}
	}
	switch state := string(m.State); {
	case m.Unresponsive:
		return is("unresponsive", Failing, red)
	case m.Stuck:
		return is("stuck", Failing, red)
	case m.State == engine.Backoff, m.State == engine.Failed:
		return is(state, Failing, red)
	case m.Degraded != "":
		return is("degraded", Warning, amber)
	case m.State == engine.Stopping:
		return is(state, Waiting, amber)
	case m.State == engine.Started:
		return is(state, Healthy, green)
	case m.State == engine.Finished:
		return is(state, Healthy, teal)
	case m.State == engine.Starting:
		return is(state, Waiting, blue)
	case m.State == engine.Parked:
		return is(state, Waiting, violet)
	case m.Gated:
		return is("gated", Waiting, violet)
	default:
		return is(state, Waiting, plain)
	}
}

// Conditions returns the condition of each of an engine's own manifolds. None that the root causes list is
// healthy, and nor is one whose nested engines have a root cause.
func Conditions(snap engine.Snapshot) map[string]Condition {
	conditions := map[string]Condition{}
	for name, m := range snap.Manifolds {
		conditions[name] = ConditionOf(m)
	}
	if !isLive(snap) {
		return conditions
	}
	hosts := map[string]string{} // of the nested engines, at any depth
	for name, m := range snap.Manifolds {
		for _, child := range m.Engines {
			for nested := range child.Tree() {
				hosts[nested.Name] = name
			}
		}
	}
	// mark gives a word to a manifold whose own status does not show that it is in trouble.
	mark := func(engineName, manifold, word string, severity Severity) {
		if engineName != snap.Name {
			manifold, word, severity = hosts[engineName], "trouble inside", Waiting
		}
		if c, installed := conditions[manifold]; installed && c.Severity == Healthy {
			conditions[manifold] = Condition{Word: word, Severity: severity, palette: amber}
		}
	}
	for _, cause := range snap.RootCauses() {
		switch {
		case cause.Resource != "" && !cause.Holds:
			mark(cause.Engine, cause.Manifold, "waiting", Waiting)
		case len(cause.Status.Activities) > 0:
			mark(cause.Engine, cause.Manifold, "busy", Warning)
		default:
			mark(cause.Engine, cause.Manifold, "blocking", Warning)
		}
		for _, other := range cause.Others {
			mark(other.Engine, other.Manifold, "waiting", Waiting)
		}
		if c, installed := conditions[cause.Manifold]; installed && cause.Engine == snap.Name {
			if cause.Hung && c.Severity < Failing {
				c = Condition{Word: "hung", Severity: Failing, palette: red}
			}
			c.Settling = isSettling(cause, c, snap.Time)
			c.Cause = !c.Settling
			conditions[cause.Manifold] = c
		}
	}
	return conditions
}

func isSettling(cause engine.RootCause, c Condition, now time.Time) bool {
	switch engine.State(c.Word) {
	case engine.Held, engine.Starting, engine.Stopping:
		return cause.Resource == "" && cause.Status.Failures == 0 && now.Sub(cause.Status.Since) < settleTime
	default:
		return false
	}
}
