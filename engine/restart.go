package engine

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/juju/worker/v3/dependency"
)

// Restart is a manifold's own restart policy. The zero value is the engine's:
// its backoff, and no limit. The stock engine ignores it.
type Restart struct {
	// Delay, Factor and MaxDelay, where set, replace the engine's ErrorDelay,
	// BackoffFactor and MaxDelay.
	Delay    time.Duration `json:"delay,omitempty"`
	Factor   float64       `json:"factor,omitempty"`
	MaxDelay time.Duration `json:"max-delay,omitempty"`

	// Limit, if set, is the number of failures at which the engine gives up. The
	// manifold then stays failed until it is bounced or replaced.
	Limit int `json:"limit,omitempty"`

	// Period, if set, counts towards Limit all failures this recent. Otherwise
	// only failures in a row count.
	Period time.Duration `json:"period,omitempty"`

	// Fatal makes reaching Limit shut the engine down.
	Fatal bool `json:"fatal,omitempty"`
}

// Decorate returns a copy of base with this policy.
func (p Restart) Decorate(base dependency.Manifold) dependency.Manifold {
	s := describe(base).clone()
	s.restart = &p
	return s.manifold()
}

func (p Restart) validate() error {
	switch {
	case p.Delay < 0 || p.MaxDelay < 0 || p.Period < 0 || p.Limit < 0:
		return errors.New("the restart policy has a negative value")
	case p.Factor != 0 && !(p.Factor >= 1):
		return fmt.Errorf("the restart policy's Factor is %v, and must be at least 1", p.Factor)
	case p.Limit == 0 && (p.Fatal || p.Period > 0):
		return errors.New("the restart policy sets Fatal or Period, but no Limit")
	}
	return nil
}

// delay returns the jittered wait before the attempt that follows a streak of short lives.
func (p Restart) delay(streak int) time.Duration {
	if p.Delay == 0 {
		return 0
	}
	// In floating point a long streak overflows to +Inf, not to a negative delay.
	limit := float64(cmp.Or(p.MaxDelay, math.MaxInt64/2))
	delay := min(float64(p.Delay)*math.Pow(max(p.Factor, 1), float64(streak-1)), limit)
	// Jitter downwards from the cap, so that MaxDelay is never passed and yet
	// the agents that reach it do not all retry together.
	low, high := 0.9*delay, min(1.1*delay, limit)
	return max(time.Duration(low+rand.Float64()*(high-low)), 1)
}

// policy returns the restart policy for s, with the engine's defaults filled in.
func (e *Engine) policy(s *spec) Restart {
	var p Restart
	if s.restart != nil {
		p = *s.restart
	}
	p.Delay = cmp.Or(p.Delay, e.cfg.ErrorDelay)
	p.Factor = cmp.Or(p.Factor, e.cfg.BackoffFactor)
	if p.MaxDelay == 0 && e.cfg.MaxDelay > 0 {
		p.MaxDelay = e.cfg.MaxDelay
		if s.restart != nil {
			p.MaxDelay = max(p.MaxDelay, s.restart.Delay)
		}
	}
	return p
}

// trouble is a manifold's recent history of failures.
type trouble struct {
	streak       int // short lives in a row, bounces included
	failures     int // failures in a row
	failingSince time.Time
	recent       []time.Time // the failures within Restart.Period
	lastError    *outcome
}

func (n *node) troubled() *trouble {
	if n.trouble == nil {
		n.trouble = &trouble{}
	}
	return n.trouble
}

// forgive starts the count afresh. The last error is kept for people to see.
func (t *trouble) forgive() {
	if t != nil {
		t.streak, t.failures, t.failingSince = 0, 0, time.Time{}
	}
}

// livedLong reports whether r has run for long enough to be forgiven what came before.
func (e *Engine) livedLong(r *run) bool {
	return !r.startedAt.IsZero() && e.now.Sub(r.startedAt) >= e.cfg.BackoffResetTime
}

// strike counts a run that ended by itself and will be restarted.
func (e *Engine) strike(n *node, r *run) *trouble {
	t := n.troubled()
	if e.livedLong(r) {
		t.forgive()
	}
	t.streak++
	return t
}

// bounced schedules the restart that ErrBounce asks for. It backs off too, so
// that a worker that only ever bounces cannot spin or hold up its dependents.
func (e *Engine) bounced(n *node, r *run) {
	t := e.strike(n, r)
	delay := Restart{Delay: e.cfg.BounceDelay, Factor: e.cfg.BackoffFactor, MaxDelay: e.cfg.MaxDelay}.delay(t.streak)
	n.wanted, n.notBefore = true, e.now.Add(delay)
	if delay > e.cfg.StartHold || (r.startedAt.IsZero() && t.streak > 1) {
		n.rest = Backoff
	}
}

// failed applies the restart policy to a failure.
func (e *Engine) failed(n *node, r *run, out *outcome) {
	t, p := e.strike(n, r), e.policy(r.spec)
	t.lastError = out
	if t.failures++; t.failures == 1 {
		t.failingSince = e.now
	}

	if t.exceeds(p, e.now) {
		t.recent = nil
		out.err = fmt.Errorf("gave up after %d failures: %w", p.Limit, out.err)
		out.text = out.err.Error()
		if p.Fatal {
			out.cause, out.err = CauseFatal, Fatal(out.err)
			e.die(n, out)
			return
		}
		n.wanted, n.rest = false, Failed
		e.log(func(l dependency.Logger) { l.Errorf("%q %s", n.name, out.text) })
		return
	}

	delay, failures := p.delay(t.streak), t.failures
	n.wanted, n.rest, n.notBefore = true, Backoff, e.now.Add(delay)
	if failures&(failures-1) != 0 {
		return // log the 1st, 2nd, 4th, 8th... of a crash loop
	}
	e.log(func(l dependency.Logger) {
		l.Errorf("%q failed (%d in a row; next attempt in %v): %s", n.name, failures, roundDuration(delay), out.text)
	})
}

// exceeds counts a failure towards the policy's limit, and reports whether that is reached.
func (t *trouble) exceeds(p Restart, now time.Time) bool {
	if p.Period == 0 {
		return p.Limit > 0 && t.failures >= p.Limit
	}
	t.recent = slices.DeleteFunc(append(t.recent, now), func(at time.Time) bool { return now.Sub(at) > p.Period })
	return len(t.recent) >= p.Limit
}
