// Package leadership claims and renews a unit's leadership of its application.
//
// A lease is claimed for twice the guarantee, and renewed one guarantee after the
// claim began. So a "yes" holds for at least the guarantee, however the clocks of
// agent and controller are set, and a silent leader is replaced one to two guarantees
// later. A unit that is refused waits at the controller for a vacancy.
//
// Stopping the worker does not give up the lease, so a restart causes no election.
package leadership

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// API is what the worker needs of the controller.
type API interface {
	ClaimLeadership(ctx context.Context, duration time.Duration) (bool, error)

	// AwaitVacancy blocks until a claim could succeed, as it can once the unit leads.
	AwaitVacancy(ctx context.Context) error
}

// Config is what [Run] needs.
type Config struct {
	API API

	// Guarantee is how long a unit stays leader after it is told that it is.
	// Zero means 30 seconds.
	Guarantee time.Duration

	Registerer prometheus.Registerer
}

// Run keeps the unit leader, or in line to be. It calls ready once its first claim
// has been answered.
func Run(ctx context.Context, cfg Config, ready func(*Tracker)) error {
	t := newTracker(cfg)
	defer close(t.stopped)
	cfg.Registerer.MustRegister(t.claims, prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "plenum_leader", Help: "Whether the unit knows that it leads its application.",
	}, func() float64 {
		if t.current().guaranteed() {
			return 1
		}
		return 0
	}))
	for first := true; ; first = false {
		leader, err := t.ClaimLeader(ctx)
		if err != nil {
			return err
		}
		if first {
			ready(t)
		}
		if !leader {
			if err := cfg.API.AwaitVacancy(ctx); err != nil {
				return fmt.Errorf("cannot wait for the leadership to fall vacant: %w", err)
			}
			continue
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Until(t.current().renewAt)):
		}
	}
}
