// Package metricspool keeps a unit's metrics on disk until the controller has them.
//
// The spool is a directory with one file for each batch, and a header file with the format version and the counts
// of dropped batches. It survives an outage and a crash of the agent. Once it holds [Capacity] batches, each new
// batch replaces the oldest. A unit that records no metrics has no directory.
package metricspool

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/engine"
)

// Capacity is the most batches in a spool: three and a half days of collection.
const Capacity = 1000

// Config is what [Run] needs.
type Config struct {
	Agent      *agent.Agent
	Registerer prometheus.Registerer
}

// Run opens the agent's spool, passes it to ready, and waits until ctx ends.
func Run(ctx context.Context, cfg Config, ready func(*Spool)) error {
	s, err := open(filepath.Join(cfg.Agent.Dir(), "metrics"), engine.Logger(ctx))
	if err != nil {
		return fmt.Errorf("cannot open the metric spool: %w", err)
	}
	cfg.Registerer.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "plenum_metric_spool_batches", Help: "Batches of charm metrics that wait to be sent.",
	}, func() float64 { return float64(s.length()) }))
	for _, reason := range reasons {
		cfg.Registerer.MustRegister(prometheus.NewCounterFunc(prometheus.CounterOpts{
			Name:        "plenum_metric_spool_dropped_batches_total",
			Help:        "Batches of charm metrics that the unit has ever lost.",
			ConstLabels: prometheus.Labels{"reason": string(reason)},
		}, func() float64 { return float64(s.dropped(reason)) }))
	}
	ready(s)
	<-ctx.Done()
	return nil
}

// Report is part of dependency.Reporter.
func (s *Spool) Report() map[string]any {
	dropped := map[string]int{}
	for _, reason := range reasons {
		dropped[string(reason)] = s.dropped(reason)
	}
	return map[string]any{"batches": s.length(), "dropped": dropped}
}
