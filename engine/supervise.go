package engine

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"
)

// nestedRecheck is how often the engine checks on a nested engine that is still stopping
// in order after its host's default stop timeout has passed.
const nestedRecheck = time.Second

// slowStop is when a stop is logged. Kubernetes kills a process after 30s, before it would be marked stuck.
const slowStop = 10 * time.Second

// alarm collects the deadlines of one run, to find the next that has not passed.
type alarm struct{ now, next time.Time }

// passed reports whether the deadline from+limit has passed. If not, it sets the alarm for that deadline.
func (a *alarm) passed(from time.Time, limit time.Duration) bool {
	at := from.Add(limit)
	if a.now.Before(at) {
		a.next = earliest(a.next, at)
		return false
	}
	return true
}

// supervise enforces a run's deadlines, and returns the time of the next one.
func (e *Engine) supervise(r *run) time.Time {
	n, a := r.node, alarm{now: e.now}
	if (n.state == Starting || n.state == Stopping) && a.passed(n.since, e.cfg.StartHold) {
		e.resettle(n)
	}
	switch n.state {
	case Starting:
		e.superviseStart(r, &a)
	case Started:
		e.superviseHeartbeat(r, &a)
	case Stopping:
		e.superviseStop(r, &a)
	default:
		r.stuck = false
	}
	return a.next
}

func (e *Engine) superviseStart(r *run, a *alarm) {
	n, policy := r.node, r.spec.policy
	switch {
	case policy.ParksAt != "" && a.passed(n.since, e.cfg.StartHold):
		activity := Activity{Text: "waiting at " + policy.ParksAt, Since: n.since, Parked: true}
		r.declaredPark = &note{Activity: activity, fortress: policy.ParksAt}
		e.update(n)
	case finite(policy.StartTimeout):
		if a.passed(n.since, policy.StartTimeout) {
			e.markStuck(r, fmt.Sprintf("did not start within %v", policy.StartTimeout))
			e.fail(r, fmt.Errorf("it did not start within %v", policy.StartTimeout))
		}
	case !r.spec.once && a.passed(n.since, e.cfg.stuckAfter()):
		e.markStuck(r, fmt.Sprintf("is stuck starting after %v", e.cfg.stuckAfter()))
	}
}

func (e *Engine) superviseHeartbeat(r *run, a *alarm) {
	policy := r.spec.policy
	if !finite(policy.Heartbeat) || r.unresponsive.Load() || r.parked() != nil {
		return
	}
	if !a.passed(*r.lastBeat.Load(), policy.Heartbeat) {
		return
	}
	e.markStuck(r, fmt.Sprintf("has missed its heartbeat of %v", policy.Heartbeat))
	r.unresponsive.Store(true)
	if policy.RestartUnresponsive {
		e.fail(r, fmt.Errorf("it missed its heartbeat of %v", policy.Heartbeat))
	}
}

func (e *Engine) superviseStop(r *run, a *alarm) {
	s := r.stop
	if !s.logged && a.passed(r.node.since, slowStop) {
		s.logged = true
		e.logSlowStop(r.node)
	}
	if !s.killed() {
		// Nobody can be using a worker that has yet to start.
		if s.latch.pins > 0 && r.worker != nil {
			return
		}
		e.kill(r)
	}
	if s.overdue {
		return
	}
	own, limit := r.spec.policy.StopTimeout, e.cfg.stuckAfter()
	if finite(own) {
		limit = own
	}
	if !a.passed(s.killedAt, limit) {
		return
	}
	if own == Forever && (r.parked() != nil || !a.passed(r.resumedAt, limit)) {
		return // its inputs wait for it anyway, and it has said that the wait is on purpose
	}
	if own == 0 && r.hostsOrderlyStop() && !a.passed(s.killedAt, 2*limit) {
		a.passed(e.now, nestedRecheck)
		return
	}

	e.markStuck(r, fmt.Sprintf("is stuck stopping after %v", roundDuration(e.now.Sub(s.killedAt))))
	if finite(r.spec.policy.Heartbeat) {
		r.unresponsive.Store(true)
	}
	if e.stopTimeout(r) != Forever {
		s.overdue = true
		e.overdue.Add(1)
		e.breakOrder(r)
	}
}

// logSlowStop says whom n's stop waits for. One slow worker holds up all its inputs, and gets one line.
func (e *Engine) logSlowStop(n *node) {
	if e.now.Sub(e.slowStopLogged) < slowStop {
		return
	}
	e.slowStopLogged = e.now
	var slow []string
	for name, other := range e.nodes {
		if r := other.run; r != nil && r.stop != nil && r.stop.killed() {
			text := fmt.Sprintf("%s (told to stop %v ago", name, roundDuration(e.now.Sub(r.stop.killedAt)))
			for _, note := range r.notes {
				text += "; " + note.Text
			}
			slow = append(slow, text+")")
		}
	}
	slices.Sort(slow)
	if len(slow) > 0 {
		e.logf(slog.LevelWarn, n, "has been stopping for %v; the engine is waiting for %s",
			slowStop, strings.Join(slow, ", "))
	}
}

// stopTimeout is how long r's inputs wait for it, once it has been killed.
func (e *Engine) stopTimeout(r *run) time.Duration {
	if e.cfg.StopTimeout == Forever {
		return cmp.Or(r.spec.policy.StopTimeout, Forever)
	}
	return cmp.Or(r.spec.policy.StopTimeout, e.cfg.stuckAfter())
}

// hostsOrderlyStop reports whether r has nested engines in which no worker has passed its stop timeout.
func (r *run) hostsOrderlyStop() bool {
	return len(r.children) > 0 && !slices.ContainsFunc(r.children, func(c *Engine) bool { return c.overdue.Load() > 0 })
}

// breakOrder lets the inputs of an overdue run stop without it.
func (e *Engine) breakOrder(r *run) {
	if len(r.stop.pinned) > 0 {
		e.logf(slog.LevelWarn, r.node,
			"has passed its stop timeout, so the stop order is broken: its inputs no longer wait for it")
	}
	e.unpin(r.stop)
}

// abandonOrder kills the workers that are still waiting when a shutdown runs out of time.
func (e *Engine) abandonOrder() {
	for _, n := range e.nodes {
		if r := n.run; r != nil && !r.stop.killed() {
			e.logf(slog.LevelWarn, n,
				"is stopped before its dependents, so the stop order is broken: the shutdown is out of time")
			e.kill(r)
		}
	}
}

// fail stops a run that has broken its policy. The run then counts as having returned err.
func (e *Engine) fail(r *run, err error) {
	e.stop(r.node, CauseError)
	r.stop.failure = err
}

// markStuck logs, once, a worker that is taking too long.
func (e *Engine) markStuck(r *run, problem string) {
	if r.stuck {
		return
	}
	r.stuck = true
	e.emit(r.node, Event{Kind: EventStuck, Detail: problem})
	e.logStacks(r.node, problem)
}
