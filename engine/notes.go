package engine

import (
	"context"
	"slices"
)

// The functions here let a worker say more about itself than "running". They do
// nothing if ctx is not a worker's, as in a unit test or on the stock engine.

// account is what a run has said about itself. Most runs say nothing.
type account struct {
	notes    []*note
	degraded string
	children []*Engine
	report   *reportCall
}

// said returns r's account for reading.
func (r *run) said() account {
	if r.account == nil {
		return account{}
	}
	return *r.account
}

// says returns r's account for writing.
func (r *run) says() *account {
	if r.account == nil {
		r.account = &account{}
	}
	return r.account
}

type note struct {
	Activity
	fortress string // the input that it is parked at, if known
}

// Note says what the worker is doing until done is called, for reports and for
// [Engine.Why]. Use it around work that could hang.
func Note(ctx context.Context, text string) (done func()) {
	return addNote(ctx, &note{Activity: Activity{Text: text}})
}

// Park says that the worker waits on purpose, until resume is called. If it has
// yet to start, its dependents are tried without it at once, and it counts as
// gated, not stuck. If it has started, it is a [Note] that is never taken for a hang.
func Park(ctx context.Context, reason string) (resume func()) {
	fortress, _ := ctx.Value(fortressKey{}).(string)
	return addNote(ctx, &note{Activity: Activity{Text: reason, Parked: true}, fortress: fortress})
}

func addNote(ctx context.Context, added *note) (remove func()) {
	r := runOf(ctx)
	r.edit(func(e *Engine) {
		added.Since = e.now
		r.says().notes = append(r.said().notes, added)
	})
	return func() {
		r.edit(func(*Engine) {
			r.says().notes = slices.DeleteFunc(r.said().notes, func(n *note) bool { return n == added })
		})
	}
}

func (r *run) parked() *note {
	for _, n := range r.said().notes {
		if n.Parked {
			return n
		}
	}
	return nil
}

// SetHealth marks the running worker as degraded by problem, or as well again if
// problem is nil. Nothing is restarted: it shows in reports, events and metrics.
func SetHealth(ctx context.Context, problem error) {
	text := ""
	if problem != nil {
		text = problem.Error()
	}
	r := runOf(ctx)
	r.edit(func(e *Engine) {
		switch text {
		case r.said().degraded:
		case "":
			e.emit(r.node, Event{Kind: EventRecovered})
		default:
			e.emit(r.node, Event{Kind: EventDegraded, Detail: text})
		}
		r.says().degraded = text
	})
}
