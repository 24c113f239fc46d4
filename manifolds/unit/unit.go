// Package unit is the graph of a unit agent, which runs one unit's charm.
package unit

import (
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/flags/fortress"
	"github.com/plenum-agents/plenum/flags/gate"
	"github.com/plenum-agents/plenum/manifolds/internal/common"
	"github.com/plenum-agents/plenum/workers/apicaller"
	"github.com/plenum-agents/plenum/workers/leadership"
	"github.com/plenum-agents/plenum/workers/retrystrategy"
	"github.com/plenum-agents/plenum/workers/uniter"
	"github.com/plenum-agents/plenum/workers/upgradesteps"
)

// Manifolds returns the graph. The manifolds are listed roughly in the order that they start.
func Manifolds(cfg ManifoldsConfig) dependency.Manifolds {
	cfg = cfg.withDefaults()
	return common.BlameAPICaller(dependency.Manifolds{
		// The agent's identity and its connection. A change of addresses forces a new connection.
		"agent":              engine.Value(Agent, cfg.Agent),
		"api-config-watcher": common.WatchAPIConfig(),
		"api-caller":         common.CallAPI(apicaller.Config{Turns: cfg.DialTurns, Registerer: cfg.Registerer}),
		"log-sender":         common.SendLogs(cfg.LogSource, cfg.Registerer),

		// Two gates. The steps gate opens when the agent's data matches the agent's version. The check gate
		// opens when that version is the one that the model wants.
		"upgrade-steps-gate": common.Gate(UpgradeStepsGate, cfg.UpgradeStepsLock, cfg.Registerer),
		"upgrade-steps-flag": gate.Flag(UpgradeStepsFlag, UpgradeStepsGate),
		"upgrade-check-gate": common.Gate(UpgradeCheckGate, cfg.UpgradeCheckLock, cfg.Registerer),
		"upgrade-check-flag": gate.Flag(UpgradeCheckFlag, UpgradeCheckGate),
		"upgrader":           common.CheckVersion(cfg.Logging, common.OverAPI),
		"upgrade-steps-runner": common.RunUpgradeSteps(upgradesteps.Config{
			From: cfg.PreviousVersion, Steps: cfg.UpgradeSteps, PreCheck: cfg.PreUpgradeCheck,
			Logger: common.Logger(cfg.Logging, "upgrade-steps-runner"),
		}),

		// The housed workers run in this fortress. For a migration the flag stops
		// them, and the minion locks the fortress to prove that they have stopped.
		"migration-fortress":      IfFullyUpgraded(fortress.Manifold(MigrationFortress)),
		"migration-inactive-flag": common.FollowMigration(cfg.Registerer),
		"migration-minion":        common.GuardMigration(cfg.ValidateMigration),

		// The model's settings, applied to this agent.
		"logging-config-updater": IfNotMigrating(common.UpdateLogging(cfg.Logging, cfg.SaveLoggingConfig)),
		"api-address-updater":    IfNotMigrating(common.UpdateAddresses(cfg.Logging)),
		"proxy-config-updater":   IfNotMigrating(common.UpdateProxy(cfg.Proxy, "")),

		// The charm. The uniter opens charm-dir while others may run the charm's code.
		"charm-dir":           IfNotMigrating(fortress.Manifold(CharmDir)),
		"leadership-tracker":  IfNotMigrating(trackLeadership(cfg)),
		"hook-retry-strategy": IfNotMigrating(followRetryStrategy()),
		"uniter":              IfNotMigrating(common.RunsCharmCode(runCharm(cfg))),

		// The charm's metrics, on their way to the controller.
		"metric-spool":   IfNotMigrating(spoolMetrics(cfg)),
		"metric-collect": IfNotMigrating(common.RunsCharmCode(collectMetrics(cfg))),
		"metric-sender":  IfNotMigrating(sendMetrics(cfg)),

		// meter-status has work to do without a connection, so it is not housed. It visits the fortress for
		// each hook instead.
		"meter-status": common.RunsCharmCode(followMeterStatus(cfg)),
	})
}

func trackLeadership(cfg ManifoldsConfig) dependency.Manifold {
	return engine.Provide(LeadershipTracker, func(in *engine.In) leadership.Config {
		in.After(Agent.Name())
		return leadership.Config{
			API: APICaller.Need(in).Unit(), Guarantee: cfg.LeadershipGuarantee, Registerer: cfg.Registerer,
		}
	}, leadership.Run)
}

func followRetryStrategy() dependency.Manifold {
	return engine.Provide(HookRetryStrategy, func(in *engine.In) retrystrategy.Config {
		in.After(Agent.Name())
		return retrystrategy.Config{API: APICaller.Need(in)}
	}, retrystrategy.Run)
}

func runCharm(cfg ManifoldsConfig) dependency.Manifold {
	return engine.Run(func(in *engine.In) uniter.Config {
		return uniter.Config{
			Agent:      Agent.Need(in),
			API:        APICaller.Need(in).Unit(),
			Leadership: LeadershipTracker.Need(in),
			CharmDir:   CharmDir.Opens(in),
			Retry:      HookRetryStrategy.Need(in),

			MachineLock: cfg.MachineLock, HookBinary: cfg.HookBinary, CacheDir: cfg.CacheDir, MayUseApt: cfg.MayUseApt,
			Extensions: cfg.Extensions, CanReboot: cfg.CanReboot,
			LeadershipGuarantee: cfg.LeadershipGuarantee, Logging: cfg.Logging, Registerer: cfg.Registerer,
		}
	}, uniter.Run)
}
