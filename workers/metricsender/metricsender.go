// Package metricsender sends a unit's spooled metrics to the controller, oldest
// first and as soon as there are any.
package metricsender

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/juju/loggo"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/workers/metricspool"
)

const retryDelay = 30 * time.Second

// API is what the worker needs of the controller.
type API interface {
	SendMetrics(ctx context.Context, batch []api.Metric) error
}

// Config is what [Run] needs.
type Config struct {
	API        API
	Spool      *metricspool.Spool
	Logger     loggo.Logger
	Registerer prometheus.Registerer
}

// Run sends the spool's batches until ctx ends. A batch is removed only after the controller has answered, so it
// may be sent twice. While sending fails, the worker is degraded.
func Run(ctx context.Context, cfg Config) error {
	durations := prometheus.NewSummaryVec(prometheus.SummaryOpts{
		Name: "plenum_metric_send_duration_seconds",
		Help: "How long it took to send batches of charm metrics, by result.",
	}, []string{"result"})
	cfg.Registerer.MustRegister(durations)

	for {
		batch, err := cfg.Spool.Next(ctx)
		if err != nil {
			return err
		}
		began := time.Now()
		failure := cfg.API.SendMetrics(ctx, batch.Metrics)
		took := time.Since(began).Seconds()
		if failure != nil {
			failure = fmt.Errorf("cannot send metrics: %w", failure)
		}

		result := "error"
		switch {
		case failure == nil:
			result, err = "ok", cfg.Spool.Sent(batch)
		case ctx.Err() != nil, errors.Is(failure, api.ErrConnectionLost):
			return failure
		case errors.Is(failure, api.ErrNotValid): // an invalid batch must not block later batches
			cfg.Logger.Warningf("dropping a batch of metrics: %v", failure)
			result, err = "refused", cfg.Spool.Refused(batch)
		}
		if err != nil {
			return err
		}
		durations.WithLabelValues(result).Observe(took)
		engine.SetHealth(ctx, failure)
		if result == "error" {
			select {
			case <-time.After(retryDelay):
			case <-ctx.Done():
				return nil
			}
		}
	}
}
