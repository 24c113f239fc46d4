package engine

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"sync"
	"time"
)

// historySize is how many events an engine remembers.
const historySize = 1024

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
	if ev.Cause != "" && string(ev.Cause) != string(ev.State) {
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
func (e *Engine) History() []Event {
	events, _, _ := e.events.since(0)
	return events
}

// Events yields the recent history and then each new event, until ctx ends or
// the engine has stopped. A slow reader never slows the engine; see Event.Missed.
func (e *Engine) Events(ctx context.Context) iter.Seq[Event] {
	oldest := e.events.oldest()
	return func(yield func(Event) bool) {
		cursor, last := oldest, false
		for {
			changed := e.events.changed()
			events, next, missed := e.events.since(cursor)
			if missed > 0 {
				events[0].Missed = missed
			}
			cursor = next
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
	if n.state == Backoff {
		ev.Delay = n.notBefore.Sub(e.now)
	}
	e.emit(n, ev)
}

func (e *Engine) emit(n *node, ev Event) {
	ev = e.stamp(n, ev)
	for log := &e.events; log != nil; {
		log = log.add(ev)
	}
	e.logEvent(ev)
}

// stamp fills in when and where an event happened.
func (e *Engine) stamp(n *node, ev Event) Event {
	ev.Time, ev.Engine, ev.Manifold, ev.State = e.now, e.cfg.Name, n.name, n.state
	return ev
}

// eventLog is a ring of the latest events. Readers keep their own place in it,
// so writing never waits for one.
type eventLog struct {
	mu     sync.Mutex
	ring   []Event       // grows to historySize
	count  int           // events ever added
	wake   chan struct{} // closed by the next event; nil while nobody waits
	parent *eventLog     // of the engine that this one is nested in
}

// add records ev, and returns the next log that it belongs in.
func (l *eventLog) add(ev Event) *eventLog {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.count < historySize {
		l.ring = append(l.ring, ev)
	} else {
		l.ring[l.count%historySize] = ev
	}
	l.count++
	if l.wake != nil {
		close(l.wake)
		l.wake = nil
	}
	return l.parent
}

// changed returns a channel that the next event closes.
func (l *eventLog) changed() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.wake == nil {
		l.wake = make(chan struct{})
	}
	return l.wake
}

// oldest returns the cursor of the oldest event that is still remembered.
func (l *eventLog) oldest() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return max(0, l.count-historySize)
}

// since returns the events from cursor on, the cursor that follows them, and how
// many had already been overwritten.
func (l *eventLog) since(cursor int) (events []Event, next, missed int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	first := max(cursor, l.count-historySize)
	for i := first; i < l.count; i++ {
		events = append(events, l.ring[i%historySize])
	}
	return events, l.count, first - cursor
}
