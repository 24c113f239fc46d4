package proof_test

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/plenum-agents/plenum/engine"
)

// The checks here are called with world.mu held. Of two things that happen at one
// instant of fake time either may be first, so they compare times strictly.

func (w *world) alive(name string) *life {
	if l := w.latest[name]; l != nil && !l.ended {
		return l
	}
	return nil
}

// editedSince reports whether any manifold but the one excepted has been changed since t.
func (w *world) editedSince(t time.Time, except string) bool {
	for name, at := range w.edited {
		if name != except && !at.Before(t) {
			return true
		}
	}
	return false
}

// checkStart: a name never has two live workers, and nothing starts during a
// shutdown, after its one job is done, or while an ancestor has only just begun.
func (w *world) checkStart(l *life) {
	name := l.plan.Name
	switch {
	case w.alive(name) != nil:
		w.problem("%s has two live workers", name)
	case w.done[name] && !l.plan.Policy.Rerun:
		w.problem("%s ran again after it had finished", name)
	case !w.killed.IsZero() && w.killed.Before(l.began):
		w.problem("%s started during a shutdown", name)
	case l.plan.Occupy != "" || w.editedSince(l.began, ""):
		return // it may have been launched some time before it got here
	}
	for _, above := range w.ancestors(l.plan) {
		a := w.alive(above)
		if a == nil || !a.ready.IsZero() || a.told || a.plan.Parks {
			continue
		}
		if age := l.began.Sub(a.began); age > 0 && age < w.cfg.StartHold {
			w.problem("%s was not held for %s, which had been starting for %v", name, above, age)
		}
	}
}

// stopTime is how long a worker's inputs must wait for it.
func (w *world) stopTime(l *life) time.Duration {
	return cmp.Or(l.plan.Policy.StopTimeout, w.cfg.StopTimeout/2)
}

func (w *world) overdue(l *life) bool { return l.told && time.Since(l.toldAt) >= w.stopTime(l) }

// checkDeadline: a worker that is told to stop learns a cause, and its true deadline.
func (w *world) checkDeadline(l *life) {
	var want time.Time
	if w.stopTime(l) != engine.Forever {
		want = l.toldAt.Add(w.stopTime(l))
	}
	stop, ok := engine.StopOf(l.ctx)
	end := w.killed.Add(w.cfg.StopTimeout)
	if stop.Cause == engine.CauseShutdown && (want.IsZero() || end.Before(want)) {
		want = end
	}
	if !ok || stop.Cause == "" || !stop.Deadline.Equal(want) {
		w.problem("%s was told %+v (%v), want the deadline %v", l.plan.Name, stop, ok, want)
	}
}

// checkStopOrder: when a worker is killed, each of those below it has ended or has had its
// own time to do so, unless the whole shutdown is out of time.
func (w *world) checkStopOrder(l *life) {
	if !w.killed.IsZero() && time.Since(w.killed) >= w.cfg.StopTimeout {
		return
	}
	snap := w.engine.Snapshot()
	name := l.plan.Name
	marked := snap.Manifolds[name].Since
	for _, below := range names {
		d := w.alive(below)
		if d == nil || d == l {
			continue
		}
		descends := l.ready.Before(marked) && d.began.Before(marked) &&
			!w.editedSince(d.began, name) && slices.Contains(w.ancestors(d.plan), name)
		if (d.holds[name] == l || descends) && !w.overdue(d) {
			w.problem("%s was killed while %s was %s", name, below, snap.Manifolds[below].State)
		}
	}
}

// checkProgress: a worker that is stopping has been told to, or waits for a worker that has
// and that is still within its time. Why leads to that slow worker.
func (w *world) checkProgress(snap engine.Snapshot) {
	for name, m := range snap.Manifolds {
		l := w.alive(name)
		if m.State != engine.Stopping || (l != nil && l.told) {
			continue
		}
		slow := w.alive(snap.Why(name).Root().Manifold)
		if l == nil || slow == nil || !slow.told || w.overdue(slow) {
			w.problem("%s is stopping, but has not been told to: %v", name, snap.Why(name))
		}
	}
}

// checkBounces: only a tight loop of bounces backs off, and it is never called a failure.
func (w *world) checkBounces(snap engine.Snapshot) {
	for name, m := range snap.Manifolds {
		if m.State != engine.Backoff || m.Cause != engine.CauseBounce {
			continue
		}
		l, why := w.latest[name], snap.Why(name).String()
		if strings.Contains(why, "failed") || (!l.told && l.endedAt.Sub(l.ready) >= time.Second) {
			w.problem("%s lived from %v to %v, and then: %s", name, l.ready, l.endedAt, why)
		}
	}
}

// checkWaits: at rest, a wait ends at once unless waiting could help.
func (w *world) checkWaits(snap engine.Snapshot) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	ready := true
	for name, m := range snap.Manifolds {
		up := m.State == engine.Started || m.State == engine.Finished
		gaveUp := m.State == engine.Failed ||
			(m.State == engine.Missing && snap.Why(name).Root().Status.State == engine.Failed)
		if err := w.engine.Await(ctx, name); up != (err == nil) || (!up && gaveUp == errors.Is(err, context.Canceled)) {
			w.problem("Await(%s) returned %v, and it is %s", name, err, m.State)
		}
		ready = ready && (up || m.Gated || w.plans[name].Policy.Optional)
	}
	if err := w.engine.AwaitReady(ctx); ready != (err == nil) {
		w.problem("AwaitReady returned %v", err)
	}
}

// checkRest: at rest every worker holds exactly the inputs on offer, so no dead
// one, and everything that can run does.
func (w *world) checkRest(snap engine.Snapshot) {
	for _, name := range names {
		p, l := w.plans[name], w.latest[name]
		w.done[name] = p != nil && p.Kind == "once" && snap.Manifolds[name].State == engine.Finished
		if w.done[name] && (l == nil || l.plan != p || !l.ended || l.err != nil) {
			w.problem("%s is finished, but has not done its job", name)
		}
	}
	for _, name := range names {
		if w.done[name] && w.plans[name].Policy.Rerun && !w.holdsOffers(w.latest[name]) {
			w.problem("%s has not run again for its new inputs", name)
		}
		if l := w.alive(name); l != nil && (l.plan != w.plans[name] || !w.holdsOffers(l)) {
			w.problem("%s is out of date, or holds an input that is", name)
		}
		if want, got := w.restingStates(name), snap.Manifolds[name].State; !slices.Contains(want, got) {
			w.problem("%s should be one of %q: %v", name, want, snap.Why(name))
		}
	}
}

// restingStates returns the states that a manifold may be in at rest.
func (w *world) restingStates(name string) (states []engine.State) {
	p, l := w.plans[name], w.latest[name]
	switch {
	case p == nil:
		return []engine.State{""}
	case w.done[name]:
		return []engine.State{engine.Finished}
	case p.Limit > 0 && w.failures[p] >= p.Limit && w.alive(name) == nil:
		states = append(states, engine.Failed)
	}
	lacks := func(input string) bool { return w.offer(input) == nil }
	switch {
	case p.Flag != "" && (lacks(p.Flag) || !w.offer(p.Flag).flag), p.Occupy != "" && lacks(p.Occupy):
	case p.Occupy != "" && !w.offer(p.Occupy).open && w.alive(name) == nil:
		// It may have ended, or found an input missing, before the fortress was locked.
		states = append(states, engine.Parked)
		if !slices.ContainsFunc(p.Needs, lacks) && !w.excused(l) {
			return states
		}
		return append(states, engine.Missing, engine.Finished)
	case slices.ContainsFunc(p.Needs, lacks):
	case w.excused(l) && l.err == nil:
		return append(states, engine.Finished)
	case w.excused(l):
	case w.alive(name) != nil:
		return append(states, engine.Started)
	default:
		return states // it could run, and does not
	}
	if w.alive(name) != nil {
		return nil // it runs, and should not
	}
	return append(states, engine.Missing)
}

// excused reports whether l ended by choice, and has had no reason to come back.
func (w *world) excused(l *life) bool { return l != nil && l.ended && l.excused && w.holdsOffers(l) }

// offer returns what a manifold at rest should give to its dependents, if anything.
func (w *world) offer(name string) *life {
	if w.done[name] {
		return w.latest[name]
	}
	return w.alive(name)
}

func (w *world) holdsOffers(l *life) bool {
	offers := holdings{}
	for _, input := range l.plan.inputs() {
		offers[input] = w.offer(input)
	}
	return maps.Equal(l.holds, offers)
}

// checkShutdown: Wait returns within StopTimeout, with any fatal error, and names
// every worker that it leaves behind.
func (w *world) checkShutdown(err error) {
	took := time.Since(w.killed)
	stuck, timedOut := errors.AsType[*engine.StuckError](err)
	switch {
	case took > w.cfg.StopTimeout || (timedOut && took < w.cfg.StopTimeout):
		w.problem("Wait returned %v after %v", err, took)
	case !errors.Is(err, w.fatal) && (w.fatal != nil || !timedOut):
		w.problem("Wait returned %v, want %v", err, w.fatal)
	}
	for _, name := range names {
		if l := w.alive(name); l != nil && (!timedOut || !slices.Contains(stuck.Manifolds, name)) {
			w.problem("Wait returned %v, and left %s behind", err, name)
		}
	}
	w.checkStopError()
	w.expect("Install after Kill", false, w.engine.Install("late", w.manifold(&plan{Name: "late", Kind: "typed"})))
}

// checkStopError: StopError has every error of the shutdown, and no clean stop.
func (w *world) checkStopError() {
	var must, may bool
	for _, l := range w.ended {
		failed := errors.Is(l.err, errFlush) || errors.Is(l.err, errBoom) || (l.exiting && l.plan.Policy.MustRun)
		may = may || (failed && !l.endedAt.Before(w.killed))
		must = must || (errors.Is(l.err, errFlush) && l.endedAt.After(w.killed) && l.endedAt.Before(time.Now()))
	}
	if err := w.engine.StopError(); (must && !errors.Is(err, errFlush)) || (!may && err != nil) {
		w.problem("StopError returned %v", err)
	}
}
