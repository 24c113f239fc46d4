// Package machine is the graph of a machine agent, which hosts the agents of its units.
package machine

import (
	"context"
	"path/filepath"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/flags/fortress"
	"github.com/plenum-agents/plenum/flags/gate"
	"github.com/plenum-agents/plenum/manifolds/internal/common"
	"github.com/plenum-agents/plenum/manifolds/unit"
	"github.com/plenum-agents/plenum/workers/apicaller"
	"github.com/plenum-agents/plenum/workers/commandrunner"
	"github.com/plenum-agents/plenum/workers/deployer"
	"github.com/plenum-agents/plenum/workers/logsender"
	"github.com/plenum-agents/plenum/workers/machiner"
	"github.com/plenum-agents/plenum/workers/unithost"
	"github.com/plenum-agents/plenum/workers/upgradesteps"
)

// Manifolds returns the graph. From agent to proxy-config-updater, it is the same as a unit's.
func Manifolds(cfg ManifoldsConfig) dependency.Manifolds {
	cfg = cfg.withDefaults()
	cfg.Registerer.MustRegister(cfg.MachineLock)
	graph := dependency.Manifolds{
		"agent":              engine.Value(Agent, cfg.Agent),
		"api-config-watcher": common.WatchAPIConfig(),
		"api-caller":         common.CallAPI(apicaller.Config{Registerer: cfg.Registerer}),
		"log-sender":         common.SendLogs(cfg.LogSource, cfg.Registerer),

		"upgrade-steps-gate": common.Gate(UpgradeStepsGate, cfg.UpgradeStepsLock, cfg.Registerer),
		"upgrade-steps-flag": gate.Flag(UpgradeStepsFlag, UpgradeStepsGate),
		"upgrade-check-gate": common.Gate(UpgradeCheckGate, cfg.UpgradeCheckLock, cfg.Registerer),
		"upgrade-check-flag": gate.Flag(UpgradeCheckFlag, UpgradeCheckGate),
		"upgrader":           common.CheckVersion(cfg.Logging, common.OverAPI),
		"upgrade-steps-runner": common.RunUpgradeSteps(upgradesteps.Config{
			From: cfg.PreviousVersion, Steps: cfg.UpgradeSteps, PreCheck: cfg.PreUpgradeCheck,
			Logger: common.Logger(cfg.Logging, "upgrade-steps-runner"),
		}),

		"migration-fortress":      IfFullyUpgraded(fortress.Manifold(MigrationFortress)),
		"migration-inactive-flag": common.FollowMigration(cfg.Registerer),
		"migration-minion":        common.GuardMigration(cfg.ValidateMigration),

		"logging-config-updater": IfNotMigrating(common.UpdateLogging(cfg.Logging, cfg.SaveLoggingConfig)),
		"api-address-updater":    IfNotMigrating(common.UpdateAddresses(cfg.Logging)),
		"proxy-config-updater":   IfNotMigrating(common.UpdateProxy(cfg.Proxy, cfg.AptConfig)),

		// The machine's own life, and `exec --machine`.
		"machiner":       IfNotMigrating(followMachine(cfg)),
		"command-runner": IfNotMigrating(common.RunsCharmCode(runCommands(cfg))),

		// The machine's units. unit-host runs the units that are recorded on disk. It is never housed, so the
		// units keep running without a connection. The deployer only edits that record.
		"unit-host": hostUnits(cfg),
		"deployer":  IfNotMigrating(deployUnits(cfg)),
	}
	if cfg.SSHHost != nil {
		graph["ssh-key-updater"] = IfNotMigrating(updateKeys(cfg))
	}
	return common.BlameAPICaller(graph)
}

func followMachine(cfg ManifoldsConfig) dependency.Manifold {
	return engine.Run(func(in *engine.In) machiner.Config {
		return machiner.Config{API: APICaller.Need(in).Machine(), UpdatesKeys: cfg.SSHHost != nil}
	}, machiner.Run)
}

func runCommands(cfg ManifoldsConfig) dependency.Manifold {
	return engine.Run(func(in *engine.In) commandrunner.Config {
		return commandrunner.Config{
			Agent: Agent.Need(in), API: APICaller.Need(in).Machine(), Logging: cfg.Logging,
			MachineLock: cfg.MachineLock,
		}
	}, commandrunner.Run)
}

func deployUnits(cfg ManifoldsConfig) dependency.Manifold {
	return engine.Run(func(in *engine.In) deployer.Config {
		return deployer.Config{
			Agent: Agent.Need(in), API: APICaller.Need(in).Machine(), Host: UnitHost.Need(in),
			Logger: common.Logger(cfg.Logging, "deployer"), Registerer: cfg.Registerer,
		}
	}, deployer.Run)
}

func hostUnits(cfg ManifoldsConfig) dependency.Manifold {
	turns := &apicaller.Turns{}
	run := func(ctx context.Context, a *agent.Agent) error { return cfg.runUnit(ctx, a, turns) }
	return engine.Provide(UnitHost, func(in *engine.In) unithost.Config {
		return unithost.Config{
			Agent: Agent.Need(in), Logger: common.Logger(cfg.Logging, "unit-host"), RunUnit: run,
			UnitsChanged: cfg.UnitsChanged,
		}
	}, unithost.Run)
}

// runUnit runs a unit's graph on an engine that is named after the unit.
func (c ManifoldsConfig) runUnit(ctx context.Context, a *agent.Agent, turns *apicaller.Turns) error {
	saved := a.Config()
	graph := func(env agent.Env, logs *logsender.Buffer) dependency.Manifolds {
		return c.UnitManifolds(unit.ManifoldsConfig{
			Env: env, Agent: a, LogSource: logs,
			UpgradeSteps: c.UpgradeSteps, PreUpgradeCheck: c.checkUnitUpgrade, UpgradeCheckLock: c.UpgradeCheckLock,
			MachineLock: c.MachineLock, CacheDir: filepath.Join(c.Agent.Dir(), "cache"), HookBinary: c.HookBinary,
			MayUseApt: c.AptConfig != "", DialTurns: turns, Extensions: c.Extensions, CanReboot: c.CanReboot,
		})
	}
	return common.Host(ctx, c.Env, saved.Tag.Id(), saved.LoggingConfig, graph)
}

// checkUnitUpgrade delays a unit's upgrade steps until the machine's steps have run. From then on, the binaries
// can no longer be rolled back.
func (c ManifoldsConfig) checkUnitUpgrade(ctx context.Context, a *agent.Agent) error {
	defer engine.Park(ctx, "waiting for the machine's upgrade steps")()
	select {
	case <-c.UpgradeStepsLock.Unlocked():
		return c.PreUpgradeCheck(ctx, a)
	case <-ctx.Done():
		return ctx.Err()
	}
}
