package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Explanation says why a manifold is as it is.
type Explanation struct {
	// Chain leads from the manifold asked about to the root cause. It is never empty.
	Chain []Link `json:"chain"`
}

// Link is one step of an Explanation.
type Link struct {
	Manifold string `json:"manifold"`
	Text     string `json:"text"`   // a sentence that starts with the manifold's name
	Status   Status `json:"status"` // zero if it is not installed
}

// Root returns the last link.
func (x Explanation) Root() Link { return x.Chain[len(x.Chain)-1] }

// String returns the chain, a link to a line.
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
	var x Explanation
	seen := map[string]bool{}
	for via := UseNeed; !seen[name]; {
		seen[name] = true
		status := s.Manifolds[name]
		status.Engines = nil
		text, next, nextVia := s.explain(name, via)
		x.Chain = append(x.Chain, Link{Manifold: name, Text: name + " " + text, Status: status})
		if next == "" {
			break
		}
		name, via = next, nextVia
	}
	return x
}

// explain describes a manifold that the chain reached by the given use, and says where it goes next.
func (s Snapshot) explain(name string, via Use) (text, next string, nextVia Use) {
	m, installed := s.Manifolds[name]
	since := s.ago(m.Since)
	next, nextVia = m.BlockedBy, m.Use(m.BlockedBy)
	switch {
	case !installed:
		return "is not installed", "", ""
	case m.State == Started && (via == UseOccupy || via == UseAwait):
		text = map[Use]string{UseOccupy: "is a locked fortress", UseAwait: "is a shut gate"}[via]
		return text, s.opener(name), UseOpen
	case m.State == Started && m.falseFlag():
		gate := slices.IndexFunc(m.Inputs, func(input string) bool { return m.Use(input) == UseAwait })
		if gate >= 0 {
			next, nextVia = m.Inputs[gate], UseAwait
		}
		text = "is a false flag, since " + since
	case m.State == Started && via == UseOpen:
		text = "has not opened it, though started since " + since
	case m.State == Finished && via == UseOpen:
		text = "finished without opening it, at " + since
	case m.State == Backoff, m.State == Failed:
		return s.explainFailure(m), "", ""
	case m.State == Held && next != "":
		text, nextVia = fmt.Sprintf("is held since %s, until %s has settled", since, next), UseNeed
	case m.State == Missing && next != "":
		text, nextVia = fmt.Sprintf("is waiting for %s since %s", next, since), UseNeed
	case m.State == Missing:
		text = fmt.Sprintf("is missing an input since %s: %s", since, firstLine(m.Error))
	case m.State == Parked && next != "":
		return fmt.Sprintf("is parked at %s since %s", next, since), next, nextVia
	case m.Stuck:
		text = fmt.Sprintf("is stuck %s since %s", m.State, since)
	case m.Since.IsZero():
		text = "is " + string(m.State)
	default:
		text = fmt.Sprintf("is %s since %s", m.State, since)
	}
	return text + s.remarks(m), next, nextVia
}

func (s Snapshot) explainFailure(m Status) string {
	text := fmt.Sprintf("failed at %s: %s", s.ago(m.Since), firstLine(m.Error))
	if m.Failures > 1 {
		text += fmt.Sprintf("; %d failures in a row since %s", m.Failures, s.ago(m.FailingSince))
	}
	if m.State == Failed {
		return text + "; it will not be tried again"
	}
	return text + fmt.Sprintf("; next attempt at %s (in %v)", s.clock(m.NextAttempt), roundDuration(m.NextAttempt.Sub(s.Time)))
}

// remarks returns what else a reader should know of a manifold.
func (s Snapshot) remarks(m Status) (text string) {
	for _, activity := range m.Activities {
		text += "; " + activity.describe(s.Time)
	}
	if m.Degraded != "" {
		text += "; degraded: " + firstLine(m.Degraded)
	}
	if m.Failures > 0 {
		text += fmt.Sprintf("; it last failed at %s: %s", s.ago(m.LastErrorAt), firstLine(m.LastError))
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

// RootCause is one reason for manifolds not to be running, or not to be well.
type RootCause struct {
	Engine string `json:"engine"`
	Link

	// Affects names the other manifolds that are down because of it.
	Affects []string `json:"affects,omitempty"`
}

// RootCauses lists the root causes in the whole tree of engines. It is empty when
// every manifold is finished, or started and well. One that has been at the work
// of a [Note] for over a second is listed too, since it may be hanging.
func (s Snapshot) RootCauses() (causes []RootCause) {
	for engine := range s.Tree() {
		index := map[string]int{}
		for _, name := range engine.Names() {
			if engine.well(engine.Manifolds[name]) {
				continue
			}
			root := engine.Why(name).Root()
			i, known := index[root.Manifold]
			if !known {
				i, index[root.Manifold] = len(causes), len(causes)
				causes = append(causes, RootCause{Engine: engine.Name, Link: root})
			}
			if name != root.Manifold {
				causes[i].Affects = append(causes[i].Affects, name)
			}
		}
	}
	return causes
}

func (s Snapshot) well(m Status) bool {
	slow := func(a Activity) bool { return !a.Parked && s.Time.Sub(a.Since) > time.Second }
	return m.State == Finished || (m.State == Started && m.Degraded == "" && !slices.ContainsFunc(m.Activities, slow))
}

// Ready returns nil if every manifold in the tree is started, finished or gated
// on purpose. Otherwise the error explains one that is not.
func (s Snapshot) Ready() error {
	if s.State != Started {
		return fmt.Errorf("the engine is %s", s.State)
	}
	for engine := range s.Tree() {
		for _, name := range engine.Names() {
			if m := engine.Manifolds[name]; m.State != Started && m.State != Finished && !m.Gated {
				return errors.New(engine.Name + ": " + engine.Why(name).String())
			}
		}
	}
	return nil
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
