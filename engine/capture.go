package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/juju/worker/v3/dependency"
)

// Snapshot returns the state of the engine and of those nested in it. It calls no
// worker, so it is quick and always answers.
func (e *Engine) Snapshot() Snapshot { return e.capture(nil) }

// Describe returns a graph as it is declared, with nothing running.
func Describe(name string, manifolds dependency.Manifolds) Snapshot {
	snap := Snapshot{Name: name, State: Stopped, Manifolds: map[string]Status{}}
	for key, m := range manifolds {
		s := describe(m)
		status := s.status()
		if s.nested != nil {
			status.Engines = []Snapshot{Describe(name+"/"+key, s.nested)}
		}
		snap.Manifolds[key] = status
	}
	return snap
}

// capture takes a snapshot. If asked is not nil it also asks each worker for its report.
func (e *Engine) capture(asked *[]askedReport) Snapshot {
	snap, children := e.captureOwn(asked)
	snap.nest(children, func(child *Engine) Snapshot { return child.capture(asked) })
	return snap
}

// nest fills in the nested engines of each manifold.
func (s Snapshot) nest(children map[string][]*Engine, capture func(*Engine) Snapshot) {
	for name, engines := range children {
		slices.SortFunc(engines, func(a, b *Engine) int { return cmp.Compare(a.cfg.Name, b.cfg.Name) })
		status := s.Manifolds[name]
		for _, child := range engines {
			status.Engines = append(status.Engines, capture(child))
		}
		s.Manifolds[name] = status
	}
}

// captureOwn takes a snapshot without the nested engines, and returns those by manifold.
func (e *Engine) captureOwn(asked *[]askedReport) (Snapshot, map[string][]*Engine) {
	e.begin()
	e.drain() // so that no worker seems to wait for one that has just ended
	snap := Snapshot{Name: e.cfg.Name, State: Started, Time: e.now, Manifolds: make(map[string]Status, len(e.nodes))}
	children, waits := map[string][]*Engine{}, e.stopWaits()
	for name, n := range e.nodes {
		if n.spec == nil && n.run == nil {
			continue
		}
		snap.Manifolds[name] = e.status(n, waits[n])
		if r := n.run; r != nil {
			if len(r.children) > 0 {
				children[name] = slices.Clone(r.children)
			}
			if asked != nil {
				*asked = r.askReport(*asked, snap)
			}
		}
	}
	var err error
	if e.dying() {
		snap.State = Stopping
	}
	if len(e.fatals) > 0 {
		err = e.fatals[0]
	}
	e.commit()

	if isClosed(e.done) {
		snap.State, err = Stopped, e.err
	}
	if err != nil {
		snap.Error = err.Error()
	}
	snap.markGated()
	return snap, children
}

func (s *spec) status() Status {
	status := Status{State: Stopped, Inputs: append([]string{}, s.Inputs...), Policy: s.policy}
	if s.restart != nil {
		status.Restart = new(*s.restart)
	}
	if s.provides != nil {
		status.Type = s.provides.String()
	}
	for _, input := range s.Inputs {
		if kind := s.useOf(input); kind != UseNeed {
			if status.Uses == nil {
				status.Uses = map[string]Use{}
			}
			status.Uses[input] = kind
		}
	}
	return status
}

func (e *Engine) status(n *node, waitsFor string) Status {
	declared := n.spec
	if declared == nil {
		declared = n.run.spec // uninstalled, and still stopping
	}
	s := declared.status()
	s.State, s.Since = n.state, n.since
	if n.state != Finished {
		s.DownSince = n.downSince
	}
	n.fill(&s)

	switch n.state {
	case Held:
		s.BlockedBy = e.holder(n)
	case Missing:
		s.BlockedBy = n.lastEnd.missingInput
	case Parked:
		s.BlockedBy = n.run.parked().fortress
	case Stopping:
		s.Cause = n.run.stop.cause
		if !n.run.stop.killed() {
			s.WaitsFor = waitsFor
		}
	case Backoff:
		s.NextAttempt = n.notBefore
	default:
	}
	if r := n.run; r != nil {
		s.Stuck, s.Unresponsive, s.Degraded = r.stuck, r.unresponsive.Load(), r.degraded
		s.Resource = r.degradedBy
		if flag := r.flag.Load(); flag != nil {
			s.Flag = new(*flag)
		}
		s.Activities = r.activities()
		if e.recovered(r) {
			s.Failures, s.FailingSince = 0, time.Time{}
		}
		s.Occupants = n.occupants()
	} else if end := n.lastEnd; end != nil {
		s.Cause, s.Err, s.Error, s.Resource = end.cause, end.err, end.text, end.resource
	}
	return s
}

func (rec *record) fill(s *Status) {
	s.StartCount, s.StartedAt, s.StartTime = rec.starts, rec.startedAt, rec.startTime
	s.KillCount, s.StopTime = rec.kills, rec.stopTime
	if rec.lastEnd != nil {
		s.Ends = map[Cause]int{}
		for i, count := range rec.endsByCause {
			if count > 0 {
				s.Ends[causes[i]] = count
			}
		}
	}
	s.RecentRestarts, s.RestartsSince = rec.restarts.count, rec.restarts.since
	if rec.starts > 0 {
		s.Trigger = cmp.Or(rec.trigger, rec.restarts.trigger)
	}
	s.Failures, s.FailingSince = rec.history.failures, rec.history.failingSince
	if last := rec.history.lastError; last != nil {
		s.LastError, s.LastErrorAt = last.text, last.at
	}
}

// holder returns the nearest ancestor that keeps n held, if any does.
func (e *Engine) holder(n *node) string {
	for _, input := range n.inputs {
		if e.changing(input) {
			return input.name
		}
		if input.unsettledInputs > 0 {
			return e.holder(input)
		}
	}
	return ""
}

func (n *node) occupants() (names []string) {
	for _, d := range n.dependents {
		if d.run != nil && d.run.worker != nil && d.run.spec.useOf(n.name) == UseOccupy {
			names = append(names, d.name)
		}
	}
	slices.Sort(names)
	return names
}

// markGated finds the manifolds that are down only because something waits on purpose.
func (s Snapshot) markGated() {
	known := map[string]bool{}
	var gated func(name string) bool
	gated = func(name string) bool {
		status := s.Manifolds[name]
		if known[name] || (status.State != Parked && status.State != Missing) {
			return status.Gated
		}
		known[name] = true
		blocker := s.Manifolds[status.BlockedBy]
		status.Gated = status.State == Parked || blocker.falseFlag() || gated(status.BlockedBy)
		s.Manifolds[name] = status
		return status.Gated
	}
	for name := range s.Manifolds {
		gated(name)
	}
}

func (s Status) falseFlag() bool { return s.Flag != nil && !*s.Flag }
