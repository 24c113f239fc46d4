package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/juju/worker/v3/dependency"
)

// Policy says what the engine expects of one manifold. The zero value of each field
// is the engine's default. The stock engine ignores a Policy.
type Policy struct {
	// Optional keeps the manifold, and the engines nested in it, out of [Snapshot.Ready].
	Optional bool `json:"optional,omitempty"`

	// MustRun makes it a failure for the worker to return nil when nobody has stopped it.
	MustRun bool `json:"must-run,omitempty"`

	// Rerun makes a manifold of [Once] run again whenever one of its inputs changes.
	Rerun bool `json:"rerun,omitempty"`

	// StartTimeout aborts a start that takes longer, and counts that as a failure.
	// Time spent parked does not count.
	StartTimeout time.Duration `json:"start-timeout,omitempty"`

	// StopTimeout is how long the worker has to stop. After that it is marked stuck,
	// and its inputs are stopped without it. With [Forever] they keep waiting.
	// Config.StopTimeout still bounds a shutdown.
	StopTimeout time.Duration `json:"stop-timeout,omitempty"`

	// Heartbeat is the longest that the running worker may go without calling [Beat],
	// unless it is parked. A worker that misses it fails [Snapshot.Healthy].
	Heartbeat time.Duration `json:"heartbeat,omitempty"`

	// RestartUnresponsive stops a worker that misses its Heartbeat, and counts that as a failure.
	RestartUnresponsive bool `json:"restart-unresponsive,omitempty"`

	// ParksAt names an input at which a classic Start blocks on purpose, as Juju's housing
	// does at a fortress. After Config.StartHold such a start counts as parked, never as stuck.
	ParksAt string `json:"parks-at,omitempty"`
}

// Decorate returns a copy of base with this policy. Where a field is zero, an
// earlier policy of base still applies.
func (p Policy) Decorate(base dependency.Manifold) dependency.Manifold {
	s := describe(base).clone()
	earlier := s.policy
	s.policy = Policy{
		Optional:            p.Optional || earlier.Optional,
		MustRun:             p.MustRun || earlier.MustRun,
		Rerun:               p.Rerun || earlier.Rerun,
		StartTimeout:        cmp.Or(p.StartTimeout, earlier.StartTimeout),
		StopTimeout:         cmp.Or(p.StopTimeout, earlier.StopTimeout),
		Heartbeat:           cmp.Or(p.Heartbeat, earlier.Heartbeat),
		RestartUnresponsive: p.RestartUnresponsive || earlier.RestartUnresponsive,
		ParksAt:             cmp.Or(p.ParksAt, earlier.ParksAt),
	}
	if slices.Contains(s.Inputs, p.ParksAt) {
		s.add(p.ParksAt, UseOccupy, nil)
	}
	return s.manifold()
}

func (p Policy) validate(s *spec) error {
	switch {
	case p.StartTimeout < 0 || p.StopTimeout < 0 || p.Heartbeat < 0:
		return errors.New("the policy has a negative duration")
	case p.RestartUnresponsive && p.Heartbeat == 0:
		return errors.New("the policy sets RestartUnresponsive, but no Heartbeat")
	case p.Rerun && !s.once:
		return errors.New("the policy sets Rerun, which is only for a manifold made by Once")
	case s.once && (p.MustRun || p.Heartbeat > 0):
		return errors.New("the policy sets MustRun or Heartbeat, but a manifold made by Once does not keep running")
	case p.ParksAt != "" && !slices.Contains(s.Inputs, p.ParksAt):
		return fmt.Errorf("the policy's ParksAt is %q, which is not one of the manifold's inputs", p.ParksAt)
	}
	return nil
}

// finite reports whether a policy's duration is set, and is not Forever.
func finite(d time.Duration) bool { return d > 0 && d != Forever }
