package engine

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	// historySize is how many of its own events an engine remembers, and how many of its nested engines'.
	historySize = 1024

	// maxBacklog is how many events an engine keeps for a reader of Changes who has fallen behind.
	maxBacklog = 1 << 16
)

// sequence orders the events of all engines, which their times cannot.
var sequence atomic.Uint64

type entry struct {
	Event
	sequence uint64
}

func eventsOf(entries []entry) []Event {
	var events []Event
	for _, en := range entries {
		events = append(events, en.Event)
	}
	return events
}

// merge returns the entries of both lists in the order that they happened.
func merge(a, b []entry) []entry {
	all := append(a, b...)
	slices.SortFunc(all, func(a, b entry) int { return cmp.Compare(a.sequence, b.sequence) })
	return all
}

// ring holds the entries numbered from first up to next.
type ring struct {
	slots       []entry
	first, next int
}

// add appends an entry. It overwrites the oldest, unless fewer than keep would remain.
func (r *ring) add(en entry, keep int) {
	switch size := len(r.slots); {
	case r.next-r.first < size:
	case size >= keep:
		r.first++
	default:
		grown := make([]entry, max(2*size, 8))
		for i := r.first; i < r.next; i++ {
			grown[i%len(grown)] = r.slots[i%size]
		}
		r.slots = grown
	}
	r.slots[r.next%len(r.slots)] = en
	r.next++
}

// since returns the entries from number from on, and how many of those have been overwritten.
func (r *ring) since(from int) (entries []entry, missed int) {
	for i := max(from, r.first); i < r.next; i++ {
		entries = append(entries, r.slots[i%len(r.slots)])
	}
	return entries, max(0, r.first-from)
}

// eventLog has an engine's latest events. Readers keep their own place in it, so writing never waits for one.
type eventLog struct {
	mu     sync.Mutex
	own    ring
	nested ring          // of the engines nested in this one, at any depth
	wake   chan struct{} // closed by the next event; nil while nobody waits
	parent *eventLog     // of the engine that this one is nested in

	// While somebody reads Changes, own grows to keep all that they have yet to take.
	backlogged bool
	taken      int
}

// cursor is a reader's place in an eventLog.
type cursor struct{ own, nested int }

func (l *eventLog) add(ev Event) {
	l.mu.Lock()
	en, keep := entry{ev, sequence.Add(1)}, historySize
	if l.backlogged {
		keep = max(keep, min(l.own.next+1-l.taken, maxBacklog))
	}
	l.own.add(en, keep)
	for l != nil {
		if l.wake != nil {
			close(l.wake)
			l.wake = nil
		}
		parent := l.parent
		l.mu.Unlock()
		if l = parent; l != nil {
			l.mu.Lock()
			l.nested.add(en, historySize)
		}
	}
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

// oldest returns the place where the history begins.
func (l *eventLog) oldest() cursor {
	l.mu.Lock()
	defer l.mu.Unlock()
	return cursor{own: max(l.own.first, l.own.next-historySize), nested: l.nested.first}
}

// oldestNested returns the sequence number of the oldest nested event, if any before it have been overwritten.
func (l *eventLog) oldestNested() (sequence uint64, overflowed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.nested.first == 0 {
		return 0, false
	}
	return l.nested.slots[l.nested.first%len(l.nested.slots)].sequence, true
}

// since returns the entries from a place on, the place after them, and how many have been overwritten.
func (l *eventLog) since(at cursor) (entries []entry, next cursor, missed int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	own, ownMissed := l.own.since(at.own)
	nested, nestedMissed := l.nested.since(at.nested)
	return append(own, nested...), cursor{l.own.next, l.nested.next}, ownMissed + nestedMissed
}

func (l *eventLog) setBacklogged(backlogged bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.backlogged, l.taken = backlogged, l.own.first
}

// takeBacklog returns the engine's own events since the last call.
func (l *eventLog) takeBacklog() []entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	entries, missed := l.own.since(l.taken)
	if missed > 0 {
		entries[0].Missed = missed
	}
	l.taken = l.own.next
	return entries
}
