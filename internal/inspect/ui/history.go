package ui

import (
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/plenum-agents/plenum/engine"
)

// keptEvents limits the events of one engine, for a page that is left open for weeks.
const keptEvents = 1 << 16

// history is an agent's events by engine, oldest first. An event is never overwritten, so a
// shallow copy can be read while the original grows.
type history map[string][]engine.Event

func firstAtOrAfter(events []engine.Event, t time.Time) int {
	return sort.Search(len(events), func(i int) bool { return !events[i].Time.Before(t) })
}

func firstAfter(events []engine.Event, t time.Time) int { return firstAtOrAfter(events, t.Add(1)) }

// add appends an event. If it is the engine's first in a stream, it replaces what the stream will repeat.
func (h history) add(ev engine.Event, first bool) {
	events := h[ev.Engine]
	if first {
		events = slices.Clip(events[:firstAtOrAfter(events, ev.Time)])
	}
	h[ev.Engine] = append(events[max(0, len(events)-keptEvents):], ev)
}

// merge takes in recorded events, and keeps its own that are later.
func (h history) merge(recorded []engine.Event) {
	byEngine := history{}
	for _, ev := range recorded {
		byEngine[ev.Engine] = append(byEngine[ev.Engine], ev)
	}
	for name, events := range byEngine {
		own := h[name]
		byEngine[name] = append(events, own[firstAfter(own, events[len(events)-1].Time):]...)
	}
	maps.Copy(h, byEngine)
}

// failures returns the events in which a manifold began to fail, leaving out its failed retries.
func failures(events []engine.Event) (found []engine.Event) {
	failing := map[string]bool{}
	for _, ev := range events {
		switch {
		case isFailure(ev) && !failing[ev.Manifold]:
			failing[ev.Manifold] = true
			found = append(found, ev)
		case ev.Kind == engine.EventRecovered, ev.Kind == engine.EventChanged && isUp(ev.State):
			delete(failing, ev.Manifold)
		}
	}
	return found
}

func isFailure(ev engine.Event) bool {
	return ev.Kind == engine.EventStuck || ev.Kind == engine.EventDegraded ||
		ev.Cause == engine.CauseError || ev.Cause == engine.CauseFatal
}
