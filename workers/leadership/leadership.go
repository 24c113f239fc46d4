// Package leadership claims and renews a unit's leadership of its application.
//
// The worker claims a lease for twice [Config.Guarantee], and renews it one guarantee period after the claim began.
// A granted claim therefore holds for at least that period, however the clocks of the agent and the controller are
// set. A leader that stops renewing is replaced one to two periods later. A unit whose claim is refused waits until
// the controller reports a vacancy.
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

	// AwaitVacancy blocks until a claim could succeed: the lease is free, or this unit holds it.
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

// Run claims and renews the leadership, or waits for a vacancy. It calls ready once the controller has answered the
// first claim.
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
				return fmt.Errorf("cannot wait for a leadership vacancy: %w", err)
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
