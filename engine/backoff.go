package engine

import (
	"fmt"
	"log/slog"
	"slices"
	"time"
)

// tightLoop is how long a worker must have run for its bounce not to count as a loop.
const tightLoop = time.Second

// failureHistory holds the counts that a manifold's backoff is computed from.
type failureHistory struct {
	failures     int // in a row
	failingSince time.Time
	recent       []time.Time   // the failures within Restart.Period
	uptime       time.Duration // of the runs that have ended since the last failure
	bounces      int           // in a tight loop
	lastError    *outcome
}

// resetBackoff starts the counts afresh. The last error is kept for people to see.
func (h *failureHistory) resetBackoff() {
	h.failures, h.failingSince, h.uptime, h.bounces = 0, time.Time{}, 0, 0
}

func (e *Engine) uptime(r *run) time.Duration {
	if r.startedAt.IsZero() {
		return 0
	}
	return e.now.Sub(r.startedAt)
}

// recovered reports whether r's manifold has run long enough since its last failure to
// reset its backoff. Uptime adds up across restarts that were not caused by a failure.
func (e *Engine) recovered(r *run) bool {
	return !r.startedAt.IsZero() && r.node.history.uptime+e.uptime(r) >= e.cfg.BackoffResetTime
}

// countUptime adds the duration of a run that has ended to its manifold's uptime.
func (e *Engine) countUptime(r *run) {
	h := &r.node.history
	if e.recovered(r) {
		h.resetBackoff()
	} else {
		h.uptime += e.uptime(r)
	}
	if e.uptime(r) >= tightLoop {
		h.bounces = 0
	}
}

// countBounce schedules the restart that a worker has asked for. Only a tight loop backs
// off, so that a worker that only ever bounces cannot spin or hold up its dependents.
func (e *Engine) countBounce(r *run) {
	n, h := r.node, &r.node.history
	e.countUptime(r)
	h.bounces++
	delay := Restart{Delay: e.cfg.BounceDelay, Factor: e.cfg.BackoffFactor, MaxDelay: e.cfg.MaxDelay}.delay(h.bounces)
	n.wanted, n.notBefore = true, e.now.Add(delay)
	if h.bounces > 1 && (delay > e.cfg.StartHold || r.startedAt.IsZero()) {
		n.rest = Backoff
	}
}

// countFailure applies the restart policy to a failure.
func (e *Engine) countFailure(r *run, out *outcome) {
	n, h, p := r.node, &r.node.history, e.restartPolicy(r.spec)
	e.countUptime(r)
	h.failures++
	h.lastError, h.uptime = out, 0
	if h.failures == 1 {
		h.failingSince = e.now
	}
	if h.reachesLimit(p, e.now) {
		e.giveUp(n, p, out)
		return
	}

	delay := p.delay(h.failures)
	n.wanted, n.rest, n.notBefore = true, Backoff, e.now.Add(delay)
	if h.failures&(h.failures-1) == 0 { // log the 1st, 2nd, 4th, 8th... of a crash loop
		e.logf(slog.LevelError, n, "failed (%d in a row; next attempt in %v): %s",
			h.failures, roundDuration(delay), out.text)
	}
}

func (e *Engine) giveUp(n *node, p Restart, out *outcome) {
	n.history.recent = nil
	out.wrap(fmt.Sprintf("gave up after %d failures", p.Limit))
	if p.Fatal {
		out.cause, out.err = CauseFatal, Fatal(out.err)
		e.die(n, out)
		return
	}
	n.wanted, n.rest = false, Failed
	e.logf(slog.LevelError, n, "%s", out.text)
}

// reachesLimit counts a failure towards the policy's limit, and reports whether the limit is reached.
func (h *failureHistory) reachesLimit(p Restart, now time.Time) bool {
	if p.Period == 0 {
		return p.Limit > 0 && h.failures >= p.Limit
	}
	h.recent = slices.DeleteFunc(append(h.recent, now), func(at time.Time) bool { return now.Sub(at) > p.Period })
	return len(h.recent) >= p.Limit
}
