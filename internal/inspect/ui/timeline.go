package ui

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/plenum-agents/plenum/engine"
)

// timeline is an engine's start-up: from its first event until the last manifold
// came up for the first time.
type timeline struct {
	Truncated bool // the history no longer goes back to the start-up
	Began     time.Time
	Total     time.Duration
	Path      []string // the critical path, first to last
	Rows      []row    // in order of coming up
}

// row is one manifold's part in the start-up.
type row struct {
	Name     string
	Up       bool
	UpAt     time.Duration // when it last came up
	Spans    []span
	Critical []span // the stretches for which the start-up waited on it alone
}

// span is a stretch of time, from the beginning of the start-up.
type span struct {
	State    engine.State
	From, To time.Duration
}

func newTimeline(snap engine.Snapshot, events []engine.Event) timeline {
	events = slices.DeleteFunc(slices.Clone(events), func(ev engine.Event) bool {
		_, installed := snap.Manifolds[ev.Manifold]
		return ev.Kind != engine.EventChanged || !installed
	})
	events = latestRun(snap, events)
	upEvents, truncated := findUpEvents(snap, events)
	if truncated || len(upEvents) == 0 {
		return timeline{Truncated: truncated}
	}
	t := timeline{Began: events[0].Time}
	t.Total = upEvents[len(upEvents)-1].Time.Sub(t.Began)

	rows := map[string]*row{}
	for name := range snap.Manifolds {
		rows[name] = &row{Name: name, UpAt: t.Total + 1}
	}
	for _, ev := range events {
		if at := ev.Time.Sub(t.Began); at <= t.Total {
			rows[ev.Manifold].enter(span{ev.State, at, t.Total})
		}
	}
	for _, ev := range upEvents {
		rows[ev.Manifold].Up, rows[ev.Manifold].UpAt = true, ev.Time.Sub(t.Began)
	}
	var from time.Duration
	for _, ev := range criticalPath(snap, upEvents) {
		r, to := rows[ev.Manifold], ev.Time.Sub(t.Began)
		r.Critical, t.Path, from = append(r.Critical, span{From: from, To: to}), append(t.Path, r.Name), to
	}
	for _, name := range snap.Names() {
		t.Rows = append(t.Rows, *rows[name])
	}
	slices.SortStableFunc(t.Rows, func(a, b row) int { return cmp.Compare(a.UpAt, b.UpAt) })
	return t
}

// latestRun drops the events of earlier engines of the same name, which a recording has after a restart. It goes
// back until it has seen every start that the snapshot counts, and then to where the first of them was installed.
func latestRun(snap engine.Snapshot, events []engine.Event) []engine.Event {
	first, earlier, starts := -1, false, map[string]int{}
	next := map[string]engine.State{}
	for i, ev := range slices.Backward(events) {
		name := ev.Manifold
		if (ev.State == engine.Starting || ev.State == engine.Parked) && isUp(next[name]) {
			starts[name]++
			if starts[name] <= snap.Manifolds[name].StartCount {
				first = i
			} else {
				earlier = true
			}
		}
		next[name] = ev.State
	}
	if !earlier || first < 0 {
		return events
	}
	for _, ev := range slices.Backward(events[:first]) {
		if ev.Manifold == events[first].Manifold && ev.State == engine.Held {
			return events[firstAtOrAfter(events, ev.Time):]
		}
	}
	return events[first:]
}

func (r *row) enter(s span) {
	if len(r.Spans) > 0 {
		r.Spans[len(r.Spans)-1].To = s.From
	}
	r.Spans = append(r.Spans, s)
}

// findUpEvents returns the events in which a manifold came up, ending with the last one in which a manifold came up for
// the first time. The history is truncated if the snapshot counts more starts than the events do.
func findUpEvents(snap engine.Snapshot, events []engine.Event) (upEvents []engine.Event, truncated bool) {
	was, attempts, cameUp := map[string]engine.State{}, map[string]int{}, map[string]bool{}
	end := 0
	for _, ev := range events {
		name := ev.Manifold
		if ev.State == engine.Starting && was[name] != engine.Parked {
			attempts[name]++
		}
		if isUp(ev.State) && (was[name] == engine.Starting || was[name] == engine.Parked) {
			upEvents = append(upEvents, ev)
			if !cameUp[name] {
				cameUp[name], end = true, len(upEvents)
			}
		}
		was[name] = ev.State
	}
	for name, m := range snap.Manifolds {
		truncated = truncated || attempts[name] < m.StartCount
	}
	return upEvents[:end], truncated
}

// criticalPath walks back from the last manifold that came up. Each step goes to the manifold that it had
// to wait for longest.
func criticalPath(snap engine.Snapshot, upEvents []engine.Event) (path []engine.Event) {
	var awaited []string
	for _, ev := range slices.Backward(upEvents) {
		if len(path) == 0 || slices.Contains(awaited, ev.Manifold) {
			path, awaited = append(path, ev), waitsFor(snap, ev.Manifold)
		}
	}
	slices.Reverse(path)
	return path
}

// waitsFor returns a manifold's inputs, and whoever opens the gates and fortresses in its way.
func waitsFor(snap engine.Snapshot, name string) []string {
	m := snap.Manifolds[name]
	names := slices.Clone(m.Inputs)
	for input, use := range m.Uses {
		// A worker that awaits a gate starts before the gate opens. So does a flag, but it starts
		// again when the gate opens.
		if use != engine.UseOccupy && (use != engine.UseAwait || m.Flag == nil) {
			continue
		}
		for opener, status := range snap.Manifolds {
			if status.Uses[input] == engine.UseOpen {
				names = append(names, opener)
			}
		}
	}
	return names
}

func isUp(s engine.State) bool { return s == engine.Started || s == engine.Finished }

// Share returns d as a percentage of the start-up, for SVG.
func (t timeline) Share(d time.Duration) string {
	return fmt.Sprintf("%.2f%%", 100*float64(d)/float64(max(t.Total, 1)))
}

// Length returns how long the span lasted.
func (s span) Length() time.Duration { return s.To - s.From }

// Ticks returns up to ten round times to mark on the axis.
func (t timeline) Ticks() (ticks []time.Duration) {
	step := time.Microsecond
	for i := 0; step*10 <= t.Total; i++ {
		step = step * []time.Duration{20, 25, 20}[i%3] / 10 // 1, 2, 5, 10
	}
	for at := time.Duration(0); at <= t.Total; at += step {
		ticks = append(ticks, at)
	}
	return ticks
}
