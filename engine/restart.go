package engine

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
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

// delay returns the jittered wait before the attempt that follows a streak of failures or bounces.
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

// restartPolicy returns the restart policy for s, with the engine's defaults filled in.
func (e *Engine) restartPolicy(s *spec) Restart {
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
