package unit

import (
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/manifolds/internal/common"
	"github.com/plenum-agents/plenum/workers/meterstatus"
	"github.com/plenum-agents/plenum/workers/metriccollect"
	"github.com/plenum-agents/plenum/workers/metricsender"
	"github.com/plenum-agents/plenum/workers/metricspool"
)

// MetricSpool is the key of the unit's queue of unsent metrics.
var MetricSpool = engine.Key[*metricspool.Spool]("metric-spool")

func spoolMetrics(cfg ManifoldsConfig) dependency.Manifold {
	return engine.Provide(MetricSpool, func(in *engine.In) metricspool.Config {
		return metricspool.Config{Agent: Agent.Need(in), Registerer: cfg.Registerer}
	}, metricspool.Run)
}

func collectMetrics(cfg ManifoldsConfig) dependency.Manifold {
	return engine.Run(func(in *engine.In) metriccollect.Config {
		return metriccollect.Config{
			Agent:    Agent.Need(in),
			Spool:    MetricSpool.Need(in),
			CharmDir: CharmDir.Awaits(in),

			MachineLock: cfg.MachineLock, HookBinary: cfg.HookBinary,
			Logging: cfg.Logging, Registerer: cfg.Registerer,
		}
	}, metriccollect.Run)
}

func sendMetrics(cfg ManifoldsConfig) dependency.Manifold {
	return engine.Run(func(in *engine.In) metricsender.Config {
		in.After(Agent.Name())
		return metricsender.Config{
			API:   APICaller.Need(in).Unit(),
			Spool: MetricSpool.Need(in),

			Logger: common.Logger(cfg.Logging, "metric-sender"), Registerer: cfg.Registerer,
		}
	}, metricsender.Run)
}

func followMeterStatus(cfg ManifoldsConfig) dependency.Manifold {
	memory := &meterstatus.Memory{}
	return engine.Run(func(in *engine.In) meterstatus.Config {
		wired := meterstatus.Config{
			Agent:             Agent.Need(in),
			MigrationInactive: MigrationInactiveFlag.Maybe(in),

			Memory: memory, MachineLock: cfg.MachineLock, HookBinary: cfg.HookBinary,
			Logging: cfg.Logging, Registerer: cfg.Registerer,
		}
		// A nil pointer would not make a nil interface.
		if conn := APICaller.Maybe(in); conn != nil {
			wired.API = conn.Unit()
		}
		if fortress := MigrationFortress.Maybe(in); fortress != nil {
			wired.MigrationFortress = fortress
		}
		return wired
	}, meterstatus.Run)
}
