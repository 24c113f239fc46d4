package engine

import (
	"context"
	"iter"
	"sync"
	"time"
)

// Changes is what has happened in a tree of engines in a short time.
type Changes struct {
	// Events are in the order that they happened.
	Events []Event

	// Engines has a snapshot of each engine that has changed. In these snapshots a nested engine has only its Name.
	Engines []Snapshot

	// Activities has the manifolds whose activities have changed, since that alone does not put an engine in Engines.
	// If an engine is in both, its snapshot is the newer.
	Activities []ManifoldActivities

	// Gone names the nested engines that have stopped. One of the same name may be in Engines.
	Gone []string
}

// ManifoldActivities is all that one manifold's worker now says that it is doing.
type ManifoldActivities struct {
	Engine     string     `json:"engine"`
	Manifold   string     `json:"manifold"`
	Activities []Activity `json:"activities,omitempty"`
}

// Changes yields the whole state of the tree of engines, and then what changes, until ctx ends or the
// engine has stopped. It is for a recorder: it costs nothing at rest, and it misses events only when one
// engine is 65,536 ahead of the reader. It waits for delay after a change, so that a burst is yielded
// together. An engine can have one reader at a time.
func (e *Engine) Changes(ctx context.Context, delay time.Duration) iter.Seq[Changes] {
	return func(yield func(Changes) bool) {
		f := &feed{wake: make(chan struct{}, 1), noted: map[*node]*Engine{}}
		if e.feed.Load() != nil {
			panic("engine: Changes already has a reader")
		}
		e.feedTo(f)
		defer e.feedTo(nil)
		for last := false; !last; {
			last = waitOrEnd(ctx, e, f.wake) || waitOrEnd(ctx, e, time.After(delay))
			if last {
				e.markChanged()
			}
			if !yield(f.take(e)) {
				return
			}
		}
	}
}

// waitOrEnd waits for a signal, and reports whether ctx ended or the engine stopped first.
func waitOrEnd[T any](ctx context.Context, e *Engine, signal <-chan T) (ended bool) {
	select {
	case <-signal:
		return false
	case <-ctx.Done():
	case <-e.done:
	}
	return true
}

// feed collects the engines that have changed, for the reader of Changes.
type feed struct {
	wake chan struct{}

	mu      sync.Mutex
	changed []*Engine
	noted   map[*node]*Engine // the manifolds whose notes have changed
}

// feedTo makes e report its changes to f, or to nobody. The engines that are already nested in e
// follow when f finds them, so that no engine's lock is taken under another's.
func (e *Engine) feedTo(f *feed) {
	if e.feed.Swap(f) == f {
		return
	}
	e.events.setBacklogged(f != nil)
	e.inFeed.Store(false)
	e.markChanged()
	if f == nil {
		for _, child := range e.children() {
			child.feedTo(nil)
		}
	}
}

func (e *Engine) markChanged() {
	f := e.feed.Load()
	if f == nil || e.inFeed.Load() || e.inFeed.Swap(true) {
		return
	}
	f.mu.Lock()
	f.changed = append(f.changed, e)
	f.mu.Unlock()
	f.signal()
}

func (e *Engine) markNoted(n *node) {
	f := e.feed.Load()
	if f == nil {
		return
	}
	f.mu.Lock()
	f.noted[n] = e
	f.mu.Unlock()
	f.signal()
}

func (f *feed) signal() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

func (f *feed) take(root *Engine) (changes Changes) {
	f.mu.Lock()
	changed, noted := f.changed, f.noted
	f.changed, f.noted = nil, map[*node]*Engine{}
	f.mu.Unlock()

	for n, e := range noted {
		if activities, onlyChange := e.activitiesOf(n); onlyChange {
			changes.Activities = append(changes.Activities, activities)
		}
	}

	var entries []entry
	for i := 0; i < len(changed); i++ { // it grows with the nested engines that are new to the feed
		e := changed[i]
		e.inFeed.Store(false)
		snap, children := e.captureOwn(nil)
		entries = append(entries, e.events.takeBacklog()...)
		if e != root && snap.State == Stopped {
			changes.Gone = append(changes.Gone, snap.Name)
			continue
		}
		snap.nest(children, func(child *Engine) Snapshot {
			if child.feed.Load() != f {
				child.feedTo(f)
				changed = append(changed, child)
			}
			return Snapshot{Name: child.cfg.Name}
		})
		changes.Engines = append(changes.Engines, snap)
	}
	changes.Events = eventsOf(merge(entries, nil))
	return changes
}

// activitiesOf returns the activities of a manifold, unless a snapshot of the whole engine is due and will have them.
func (e *Engine) activitiesOf(n *node) (_ ManifoldActivities, onlyChange bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.inFeed.Load() || n.run == nil {
		return ManifoldActivities{}, false
	}
	return ManifoldActivities{Engine: e.cfg.Name, Manifold: n.name, Activities: n.run.activities()}, true
}
