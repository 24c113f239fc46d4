package engine

import (
	"context"
	"errors"
	"slices"
	"time"
)

// The functions here let a worker say more about itself than "running". They do
// nothing if ctx is not a worker's, as in a unit test or on the stock engine.

type note struct {
	Activity
	fortress string // the input that the worker is parked at, if known
	running  bool   // the worker was past its start, though the engine may not have known yet
}

// Note says what the worker is doing until done is called, for reports and for
// [Engine.Why]. Use it around work that could hang.
func Note(ctx context.Context, text string) (done func()) {
	return addNote(ctx, &note{Activity: Activity{Text: text}})
}

// NoteWait is [Note] for a wait for a resource that workers in many engines share, such as a lock
// or a server. [Snapshot.RootCauses] lists all who wait for it as one cause.
func NoteWait(ctx context.Context, resource, text string) (done func()) {
	return addNote(ctx, &note{Activity: Activity{Text: text, Resource: resource}})
}

// NoteHold says that the worker holds a resource until done is called. [Snapshot.RootCauses]
// then lists those who wait for the resource under this worker.
func NoteHold(ctx context.Context, resource string) (done func()) {
	return addNote(ctx, &note{Activity: Activity{Text: "holding " + resource, Resource: resource, Holds: true}})
}

// Park says that the worker waits on purpose, until resume is called. If the worker
// is still starting, its dependents are tried without it at once, and it counts as gated,
// not stuck. If the worker has started, Park is a [Note] that is never reported as a hang,
// and the worker needs no heartbeat until it resumes.
func Park(ctx context.Context, reason string) (resume func()) {
	Beat(ctx) // a worker that gets as far as parking is no longer hung
	fortress, _ := ctx.Value(fortressKey{}).(string)
	t, _ := ctx.Value(taskKey{}).(*task)
	running := t != nil && t.ready.Load()
	return addNote(ctx, &note{Activity: Activity{Text: reason, Parked: true}, fortress: fortress, running: running})
}

func addNote(ctx context.Context, added *note) (remove func()) {
	r := runOf(ctx)
	edit := r.editNotes
	if added.Parked {
		edit = r.edit // parking changes the state of the manifold, and of its dependents
	}
	edit(func(e *Engine) {
		added.Since = e.now
		r.notes = append(r.notes, added)
	})
	return func() {
		edit(func(e *Engine) {
			r.notes = slices.DeleteFunc(r.notes, func(n *note) bool { return n == added })
			if added.Parked {
				r.resumedAt = e.now
				r.recordBeat(e.now)
			}
		})
	}
}

// editNotes is edit for a change that affects nothing but r's activities. A busy worker makes many of these, and the
// reader of Changes needs no new snapshot of the engine for them.
func (r *run) editNotes(change func(e *Engine)) {
	r.locked(func(e *Engine) {
		change(e)
		if r.node.history.failures > 0 {
			e.markChanged() // only a snapshot shows that the worker has since run long enough to have recovered
		}
		e.markNoted(r.node)
	})
}

func (r *run) activities() (activities []Activity) {
	for _, note := range r.notes {
		activities = append(activities, note.Activity)
	}
	return activities
}

func (r *run) parked() *note {
	for _, n := range r.notes {
		if n.Parked {
			return n
		}
	}
	return r.declaredPark
}

// SetHealth marks the running worker as degraded by problem, or as recovered if
// problem is nil. Nothing is restarted: the problem shows in reports, events and metrics.
func SetHealth(ctx context.Context, problem error) {
	text, resource := "", ""
	if problem != nil {
		text = problem.Error()
	}
	if unavailable, ok := errors.AsType[*unavailableError](problem); ok {
		resource = unavailable.resource
	}
	r := runOf(ctx)
	r.locked(func(e *Engine) {
		if text == r.degraded && resource == r.degradedBy {
			return
		}
		switch text {
		case r.degraded:
		case "":
			e.emit(r.node, Event{Kind: EventRecovered})
		default:
			e.emit(r.node, Event{Kind: EventDegraded, Detail: text})
		}
		r.degraded, r.degradedBy = text, resource
		e.update(r.node)
	})
}

// Beat says that the worker is making progress; see Policy.Heartbeat. Call it from the loop
// that does the work, not from a ticker of its own, which would outlive a deadlock.
func Beat(ctx context.Context) {
	r := runOf(ctx)
	if r == nil {
		return
	}
	r.recordBeat(r.engine.cfg.Clock.Now())
	if !r.unresponsive.Load() {
		return
	}
	r.edit(func(e *Engine) {
		if r.stop == nil && r.unresponsive.Swap(false) {
			r.stuck = false
			e.emit(r.node, Event{Kind: EventRecovered})
		}
	})
}

func (r *run) recordBeat(now time.Time) {
	if r.spec.policy.Heartbeat > 0 {
		r.lastBeat.Store(new(now))
	}
}
