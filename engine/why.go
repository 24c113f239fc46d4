package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Explanation says why a manifold is in its current state.
type Explanation struct {
	// Chain leads from the manifold asked about to the root cause. It is never empty.
	Chain []Link `json:"chain"`
}

// Link is one step of an Explanation.
type Link struct {
	Manifold string `json:"manifold"`
	Text     string `json:"text"`   // a sentence about the manifold
	Status   Status `json:"status"` // zero if it is not installed
}

// Root returns the last link.
func (x Explanation) Root() Link { return x.Chain[len(x.Chain)-1] }

// String returns the chain, one link on each line.
func (x Explanation) String() string {
	lines := make([]string, len(x.Chain))
	for i, link := range x.Chain {
		lines[i] = link.Text
	}
	return strings.Join(lines, "\n  because ")
}

// Why explains the named manifold's state, down to the root cause.
func (e *Engine) Why(name string) Explanation { return e.Snapshot().Why(name) }

// Why is [Engine.Why] at the moment of the snapshot.
func (s Snapshot) Why(name string) Explanation {
	x := s.chain(name)
	root := &x.Chain[len(x.Chain)-1]
	root.Text += nestedTrouble(s.Manifolds[root.Manifold])
	return x
}

// chain is Why within one engine.
func (s Snapshot) chain(name string) Explanation {
	var x Explanation
	seen := map[string]bool{}
	for at := (hop{name: name, via: UseNeed}); !seen[at.name]; {
		seen[at.name] = true
		status := s.Manifolds[at.name]
		status.Engines = nil
		text, next := s.explain(at)
		x.Chain = append(x.Chain, Link{Manifold: at.name, Text: text, Status: status})
		if next.name == "" {
			break
		}
		at = next
	}
	return x
}

// hop is a step of a chain: from one manifold, by one of its uses, to another.
type hop struct {
	from string
	via  Use
	name string
}

// explain describes the manifold that a chain has reached, and says where the chain goes next.
func (s Snapshot) explain(at hop) (text string, next hop) {
	m, installed := s.Manifolds[at.name]
	name, since := at.name, s.ago(m.Since)
	to := func(name string, via Use) hop { return hop{from: at.name, via: via, name: name} }
	next = to(m.BlockedBy, UseNeed)
	switch {
	case !installed:
		return name + " is not installed", hop{}
	case m.Unresponsive && m.State == Started:
		text = fmt.Sprintf("%s has missed its heartbeat of %v", name, m.Policy.Heartbeat)
	case m.State == Started && at.via == UseOccupy:
		return fmt.Sprintf("fortress %s is locked", name), to(s.opener(name), UseOpen)
	case m.State == Started && at.via == UseAwait:
		return fmt.Sprintf("gate %s is shut", name), to(s.opener(name), UseOpen)
	case m.State == Started && m.falseFlag():
		if gate := slices.IndexFunc(m.Inputs, func(input string) bool { return m.Use(input) == UseAwait }); gate >= 0 {
			next = to(m.Inputs[gate], UseAwait)
		}
		text = fmt.Sprintf("flag %s is false, since %s", name, since)
	case m.State == Started && at.via == UseOpen:
		text = fmt.Sprintf("%s has not opened %s, though it started at %s", name, at.from, since)
	case m.State == Finished && at.via == UseOpen:
		text = fmt.Sprintf("%s finished without opening %s, at %s", name, at.from, since)
	case m.State == Backoff && m.Cause == CauseBounce:
		return fmt.Sprintf("%s keeps bouncing as soon as it starts; %s", name, s.nextAttempt(m)), hop{}
	case m.State == Backoff, m.State == Failed:
		return name + " " + s.explainFailure(m), hop{}
	case m.State == Held && m.BlockedBy != "":
		text = fmt.Sprintf("%s is held since %s, until %s has settled", name, since, m.BlockedBy)
	case m.State == Missing && m.BlockedBy != "":
		text = fmt.Sprintf("%s is waiting for %s since %s", name, m.BlockedBy, since)
	case m.State == Missing:
		text = fmt.Sprintf("%s is missing an input since %s: %s", name, since, firstLine(m.Error))
	case m.State == Parked && m.BlockedBy != "":
		return fmt.Sprintf("%s is parked at %s since %s", name, m.BlockedBy, since), to(m.BlockedBy, m.Use(m.BlockedBy))
	case m.WaitsFor != "":
		text = fmt.Sprintf("%s is waiting since %s for %s to stop first", name, since, m.WaitsFor)
		next = to(m.WaitsFor, UseNeed)
	case m.Stuck:
		text = fmt.Sprintf("%s is stuck %s since %s", name, m.State, since)
	case m.Since.IsZero():
		text = fmt.Sprintf("%s is %s", name, m.State)
	default:
		text = fmt.Sprintf("%s is %s since %s", name, m.State, since)
	}
	return text + s.remarks(m), next
}

func (s Snapshot) explainFailure(m Status) string {
	text := fmt.Sprintf("failed at %s: %s", s.ago(m.Since), firstLine(m.Error))
	if m.Failures > 1 {
		text += fmt.Sprintf("; %d failures in a row since %s", m.Failures, s.ago(m.FailingSince))
	}
	if m.State == Failed {
		return text + "; it will not be tried again"
	}
	return text + "; " + s.nextAttempt(m)
}

func (s Snapshot) nextAttempt(m Status) string {
	return fmt.Sprintf("next attempt at %s (in %v)", s.clock(m.NextAttempt), roundDuration(m.NextAttempt.Sub(s.Time)))
}

// remarks returns what else a reader should know of a manifold.
func (s Snapshot) remarks(m Status) (text string) {
	for _, activity := range m.Activities {
		text += "; " + activity.describe(s.Time)
	}
	if m.Degraded != "" {
		text += "; degraded: " + firstLine(m.Degraded)
	}
	restarted := m.State == Started && m.Trigger != nil
	if restarted {
		text += s.explainRestarts(m)
	}
	if m.Failures > 0 && (!restarted || m.Trigger.Input != "" || m.Trigger.Detail != m.LastError) {
		text += fmt.Sprintf("; it last failed at %s: %s", s.ago(m.LastErrorAt), firstLine(m.LastError))
	}
	return text
}

func (s Snapshot) explainRestarts(m Status) string {
	text := "; it restarted"
	if m.RecentRestarts > 1 {
		text = fmt.Sprintf("; it has restarted %d times since %s, most recently",
			m.RecentRestarts, s.ago(m.RestartsSince))
	}
	if t := m.Trigger; t.Input != "" && t.Input != t.Manifold {
		text += " with its input " + t.Input + ","
	}
	return text + " because " + m.Trigger.firstCause()
}

// nestedTrouble names the root causes in a manifold's nested engines.
func nestedTrouble(m Status) (text string) {
	const most = 3
	causes := mergeCauses(nestedCauses(m))
	for _, cause := range causes[:min(len(causes), most)] {
		text += fmt.Sprintf("; in %s, %s", cause.Engine, cause.Text)
		if len(cause.Others) > 0 {
			text += fmt.Sprintf(" (and %d more for the same cause)", len(cause.Others))
		}
	}
	if len(causes) > most {
		text += fmt.Sprintf("; and %d more root causes in its nested engines", len(causes)-most)
	}
	return text
}

func (a Activity) describe(now time.Time) string {
	return fmt.Sprintf("%s, for %v", a.Text, roundDuration(now.Sub(a.Since)))
}

// opener returns the manifold that is to open a gate or fortress, if one says so.
func (s Snapshot) opener(gate string) string {
	for _, name := range s.Names() {
		if s.Manifolds[name].Uses[gate] == UseOpen {
			return name
		}
	}
	return ""
}

func (s Snapshot) ago(t time.Time) string {
	return fmt.Sprintf("%s (%v ago)", s.clock(t), roundDuration(s.Time.Sub(t)))
}

func (s Snapshot) clock(t time.Time) string {
	if t.Format(time.DateOnly) == s.Time.Format(time.DateOnly) {
		return t.Format(time.TimeOnly)
	}
	return t.Format(time.DateTime)
}

// roundDuration drops the digits that mean nothing to a reader.
func roundDuration(d time.Duration) time.Duration {
	switch {
	case d >= 10*time.Second:
		return d.Round(time.Second)
	case d >= time.Second:
		return d.Round(100 * time.Millisecond)
	default:
		return max(d, 0).Round(time.Millisecond)
	}
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
