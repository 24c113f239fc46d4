package recording

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/plenum-agents/plenum/engine"
)

// ErrEmpty says that nothing has been recorded.
var ErrEmpty = errors.New("there is no flight recording; an agent keeps one only if it has a directory")

// Recording is a recording that has been read. It is safe for concurrent use.
type Recording struct{ segments []segment }

type segment struct {
	header
	frames []frame // never empty
}

// Read reads the recording in an agent's directory, which may still be growing. It skips damaged lines.
func Read(agentDir fs.FS) (*Recording, error) {
	dir, err := fs.Sub(agentDir, Dir)
	if err != nil {
		return nil, err
	}
	var r Recording
	for _, name := range segments(dir) {
		data, err := fs.ReadFile(dir, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue // it has just been pruned
		} else if err != nil {
			return nil, fmt.Errorf("cannot read the flight recording: %w", err)
		}
		s := parseSegment(data)
		if s.Format > format {
			return nil, fmt.Errorf("cannot read the flight recording: %s has format %d, and this build reads format %d",
				name, s.Format, format)
		}
		if len(s.frames) > 0 {
			r.segments = append(r.segments, s)
		}
	}
	if len(r.segments) == 0 {
		return nil, ErrEmpty
	}
	return &r, nil
}

func parseSegment(data []byte) (s segment) {
	first, rest, _ := bytes.Cut(data, []byte("\n"))
	if json.Unmarshal(first, &s.header) != nil || s.Format != format {
		return s
	}
	for line := range bytes.Lines(rest) {
		var f frame
		if json.Unmarshal(line, &f) == nil {
			s.frames = append(s.frames, f)
		}
	}
	return s
}

// begin returns the time of the frame's first event.
func (f frame) begin() time.Time {
	if len(f.Events) > 0 {
		return f.Events[0].Time
	}
	return f.Time
}

// Span returns the times of the first and the last record.
func (r *Recording) Span() (first, last time.Time) {
	return r.segments[0].frames[0].Time, r.segments[len(r.segments)-1].end()
}

func (s segment) end() time.Time { return s.frames[len(s.frames)-1].Time }

// Events returns every event, oldest first.
func (r *Recording) Events() (events []engine.Event) {
	for _, s := range r.segments {
		for _, f := range s.frames {
			events = append(events, f.Events...)
		}
	}
	return events
}

// Moment is an agent as it was at one time.
type Moment struct {
	Root engine.Snapshot

	// LastSeen is set if this run of the agent recorded nothing after that time, and did not stop in order.
	// The agent has been at rest since, or it has been killed or has crashed.
	LastSeen time.Time

	// Restarted is when the agent next started, if LastSeen is set and it did.
	Restarted time.Time
}

// At returns the state at time t. Workers' own reports are not recorded.
func (r *Recording) At(t time.Time) (Moment, error) {
	i := len(r.segments) - 1
	for i >= 0 && r.segments[i].frames[0].begin().After(t) {
		i--
	}
	if i < 0 {
		first, _ := r.Span()
		return Moment{}, fmt.Errorf("the flight recording begins only at %s", first.Local().Format(time.DateTime))
	}
	s, tree := r.segments[i], state{}
	for _, f := range s.frames {
		if f.begin().After(t) {
			break
		}
		for _, activities := range f.Activities {
			tree.setActivities(activities)
		}
		for _, change := range f.Engines {
			tree.apply(tree.asOf(t, f, change))
		}
	}

	var m Moment
	m.Root, _ = tree.tree(s.Root, t)
	if t.Before(s.end()) || m.Root.State == engine.Stopped {
		return m, nil
	}
	if i == len(r.segments)-1 {
		m.LastSeen = s.end()
	} else if next := r.segments[i+1]; !next.Started.Equal(s.Started) {
		m.LastSeen, m.Restarted = s.end(), next.Started
	}
	return m, nil
}

// asOf returns the part of a change that had happened by time t. A failure spreads through
// a graph well within one frame, so the steps in between are worked out from the events.
func (s state) asOf(t time.Time, f frame, change engineChange) engineChange {
	if !f.Time.After(t) {
		return change
	}
	past, later := map[string][]engine.Event{}, map[string]bool{}
	for _, ev := range f.Events {
		switch {
		case ev.Engine != change.Name:
		case ev.Time.After(t):
			later[ev.Manifold] = true
		default:
			past[ev.Manifold] = append(past[ev.Manifold], ev)
		}
	}

	before, final := s[change.Name], change.Manifolds
	change.Manifolds = map[string]status{}
	for name, m := range final {
		if later[name] {
			earlier, known := before.Manifolds[name]
			if !known {
				earlier = engine.Status{Inputs: m.Inputs, Uses: m.Uses, Type: m.Type, State: engine.Held}
			}
			blamed := blamedResource(m)
			m = status(replay(earlier, past[name]))
			if m.State == engine.Backoff {
				m.Resource = blamed // which events do not carry
			}
		}
		change.Manifolds[name] = m
	}
	change.Removed = slices.DeleteFunc(slices.Clone(change.Removed), func(name string) bool { return later[name] })
	if len(later) > 0 && before.State != "" {
		change.State, change.Error = before.State, before.Error
	}
	return change
}

// blamedResource returns the resource that a manifold cannot reach or waits for, if any.
func blamedResource(m status) string {
	for _, a := range m.Activities {
		if a.Resource != "" && !a.Holds {
			return a.Resource
		}
	}
	return m.Resource
}

// replay returns a manifold's status after some events.
func replay(m engine.Status, events []engine.Event) engine.Status {
	for _, ev := range events {
		switch ev.Kind {
		case engine.EventChanged:
			m.State, m.Since, m.Cause, m.Error = ev.State, ev.Time, ev.Cause, ev.Detail
			m.NextAttempt, m.BlockedBy, m.WaitsFor, m.Gated, m.Stuck = time.Time{}, "", "", false, false
			if ev.Delay > 0 {
				m.NextAttempt = ev.Time.Add(ev.Delay)
			}
			if ev.Trigger != nil {
				m.Trigger = ev.Trigger
			}
		case engine.EventStuck:
			m.Stuck = true
		case engine.EventDegraded, engine.EventRecovered:
			m.Degraded = ev.Detail
		default:
		}
	}
	return m
}
