package engine

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"
)

// EventKind says what an Event is about.
type EventKind string

// The kinds of event.
const (
	EventChanged     EventKind = "changed"     // the manifold has a new State
	EventStuck       EventKind = "stuck"       // it is taking too long to start or stop, or has missed its heartbeat
	EventDegraded    EventKind = "degraded"    // its worker reports a problem
	EventRecovered   EventKind = "recovered"   // the problem is gone
	EventUninstalled EventKind = "uninstalled" // it was removed
)

// Event is something that happened to a manifold.
type Event struct {
	Time     time.Time `json:"time"`
	Engine   string    `json:"engine"`
	Manifold string    `json:"manifold"`
	Kind     EventKind `json:"kind"`
	State    State     `json:"state"`

	// Cause is set when a worker is about to be stopped, and when one has ended.
	Cause Cause `json:"cause,omitempty"`

	// Detail is the error that the worker ended with, or why it is parked, stuck or degraded.
	Detail string `json:"detail,omitempty"`

	// Delay is the time until the next attempt, in Backoff.
	Delay time.Duration `json:"delay,omitempty"`

	// Trigger says what set off the stop, if Cause is CauseInput.
	Trigger *Trigger `json:"trigger,omitempty"`

	// Missed counts the events just before this one that the reader was too slow to see.
	Missed int `json:"missed,omitempty"`
}

// String returns the event as one line, without its time or engine.
func (ev Event) String() string {
	var b strings.Builder
	b.WriteString(ev.Manifold + " ")
	switch ev.Kind {
	case EventChanged:
		b.WriteString(string(ev.State))
	case EventStuck:
		if ev.Detail != "" {
			return b.String() + ev.Detail
		}
		b.WriteString("stuck " + string(ev.State))
	default:
		b.WriteString(string(ev.Kind))
	}
	if ev.Trigger != nil {
		fmt.Fprintf(&b, " (input %s)", ev.Trigger)
	} else if ev.Cause != "" && string(ev.Cause) != string(ev.State) {
		fmt.Fprintf(&b, " (%s)", ev.Cause)
	}
	if ev.Delay > 0 {
		fmt.Fprintf(&b, " for %v", roundDuration(ev.Delay))
	}
	if ev.Detail != "" {
		b.WriteString(": " + firstLine(ev.Detail))
	}
	return b.String()
}

// History returns the recent events of this engine and those nested in it, oldest first.
// Each engine keeps its own last 1,024, so a busy nested engine does not push out its host's.
func (e *Engine) History() []Event { return eventsOf(e.history()) }

func (e *Engine) history() []entry {
	entries, _, _ := e.events.since(e.events.oldest())
	return merge(entries, e.olderNestedHistory())
}

// olderNestedHistory returns the events that nested engines still have, and e no longer has.
func (e *Engine) olderNestedHistory() (entries []entry) {
	kept, overflowed := e.events.oldestNested()
	if !overflowed {
		return nil
	}
	for _, child := range e.children() {
		entries = append(entries, child.history()...)
	}
	return slices.DeleteFunc(entries, func(en entry) bool { return en.sequence >= kept })
}

// Events yields the recent history and then each new event, until ctx ends or
// the engine has stopped. A slow reader never slows the engine; see Event.Missed.
func (e *Engine) Events(ctx context.Context) iter.Seq[Event] {
	older, oldest := e.olderNestedHistory(), e.events.oldest()
	return func(yield func(Event) bool) {
		older, at, last := older, oldest, false
		for {
			changed := e.events.changed()
			entries, next, missed := e.events.since(at)
			events := eventsOf(merge(entries, older))
			if missed > 0 {
				events[0].Missed = missed
			}
			older, at = nil, next
			for _, ev := range events {
				if !yield(ev) {
					return
				}
			}
			if last {
				return
			}
			select {
			case <-changed:
			case <-e.done:
				last = true
			case <-ctx.Done():
				return
			}
		}
	}
}

func (e *Engine) emitChange(n *node, was State) {
	ev := Event{Kind: EventChanged}
	switch {
	case n.state == Stopping:
		ev.Cause = n.run.stop.cause
	case n.state == Parked:
		ev.Detail = n.run.parked().Text
	case n.run == nil && was.alive():
		ev.Cause, ev.Detail = n.lastEnd.cause, n.lastEnd.text
	}
	if ev.Cause == CauseInput {
		ev.Trigger = n.trigger
	}
	if n.state == Backoff {
		ev.Delay = n.notBefore.Sub(e.now)
	}
	e.emit(n, ev)
}

func (e *Engine) emit(n *node, ev Event) {
	ev = e.stamp(n, ev)
	e.markChanged()
	e.events.add(ev)
	e.logEvent(ev)
}

// stamp fills in when and where an event happened.
func (e *Engine) stamp(n *node, ev Event) Event {
	ev.Time, ev.Engine, ev.Manifold, ev.State = e.now, e.cfg.Name, n.name, n.state
	return ev
}
