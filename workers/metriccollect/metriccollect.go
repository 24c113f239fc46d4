// Package metriccollect runs a charm's collect-metrics hook, and spools what it records.
//
// The hook runs as soon as the charm has started, and then every five minutes. It may run at the same time as
// another hook, unless the charm uses the ops framework. It does not run for a charm that declares no metrics.
package metriccollect

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/juju/loggo"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/machinelock"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/yamldoc"
	"github.com/plenum-agents/plenum/internal/hook"
	"github.com/plenum-agents/plenum/workers/internal/restricted"
)

// period is the time between collections. It is also the hook's timeout, because a refresh or a removal has to wait
// for the hook.
const period = 5 * time.Minute

// unitsMetric is recorded by the agent itself, if the charm declares it.
const unitsMetric = "juju-units"

// opsState is a database that ops writes in every hook. If two hooks have it open at once, one of them fails with
// "database is locked".
const opsState = ".unit-state.db"

// Spool keeps batches until they can be sent.
type Spool interface {
	Add(batch []api.Metric) error
}

// Config is what [Run] needs.
type Config struct {
	Agent *agent.Agent
	Spool Spool

	// CharmDir can be visited while the charm is fully installed and has started.
	CharmDir engine.Guest

	// MachineLock is taken only for a charm that uses the ops framework.
	MachineLock *machinelock.Lock

	HookBinary string // the path of plenum-hook
	Logging    *loggo.Context
	Registerer prometheus.Registerer
}

// Run collects metrics until ctx ends. A hook that fails records nothing, and leaves the worker degraded until a
// later hook succeeds.
func Run(ctx context.Context, cfg Config) error {
	durations := prometheus.NewSummaryVec(prometheus.SummaryOpts{
		Name: "plenum_metric_collect_duration_seconds", Help: "How long the collect-metrics hook ran, by result.",
	}, []string{"result"})
	cfg.Registerer.MustRegister(durations)
	collectMetrics := restricted.Hook{
		Name: "collect-metrics", Agent: cfg.Agent, Binary: cfg.HookBinary, Logging: cfg.Logging,
		Timeout: period, Durations: durations,
	}
	if err := collectMetrics.Recover(ctx); err != nil {
		return err
	}

	for {
		err := cfg.CharmDir.Visit(ctx, func(ctx context.Context) error { return collect(ctx, cfg, collectMetrics) })
		if errors.Is(err, restricted.ErrFailed) {
			cfg.Logging.GetLogger("plenum.worker.metric-collect").Warningf("%v", err)
		} else if err != nil {
			return err
		}
		engine.SetHealth(ctx, err)
		select {
		case <-time.After(period):
		case <-ctx.Done():
			return nil
		}
	}
}

func collect(ctx context.Context, cfg Config, collectMetrics restricted.Hook) error {
	declared, err := declaredMetrics(collectMetrics.CharmDir())
	if err != nil || len(declared) == 0 {
		return err
	}
	if _, err := os.Stat(filepath.Join(collectMetrics.CharmDir(), opsState)); err == nil {
		release, err := cfg.MachineLock.Acquire(ctx, machinelock.Request{
			Agent: cfg.Agent.Config().Tag.Id(), Worker: "metric-collect", Comment: collectMetrics.Name + " hook",
		})
		if err != nil {
			return err
		}
		defer release()
	}
	r := recorder{declared: declared}
	if declared[unitsMetric] {
		r.batch = []api.Metric{{Key: unitsMetric, Value: "1", Time: time.Now().UTC()}}
	}
	if err := collectMetrics.Run(ctx, hook.Tools{"add-metric": r.addMetric}); err != nil || len(r.batch) == 0 {
		return err
	}
	return cfg.Spool.Add(r.batch)
}

// declaredMetrics returns the keys in the charm's metrics.yaml. They are not cached, because a refresh may change
// them.
func declaredMetrics(charmDir string) (map[string]bool, error) {
	const file = "metrics.yaml"
	data, err := os.ReadFile(filepath.Join(charmDir, file))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the charm's metrics: %w", err)
	}
	doc, declared := yamldoc.Parse(file, data), map[string]bool{}
	for key := range doc.Get("metrics").Fields() {
		declared[key] = true
	}
	return declared, doc.Err()
}
