// Package model is the graph that a controller runs for each of its models. Its
// workers reach the model through the API, like those of any other agent.
package model

import (
	"cmp"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/flags/fortress"
	"github.com/plenum-agents/plenum/flags/gate"
	"github.com/plenum-agents/plenum/manifolds/internal/common"
	"github.com/plenum-agents/plenum/workers/apicaller"
	"github.com/plenum-agents/plenum/workers/firewaller"
	"github.com/plenum-agents/plenum/workers/instancemutater"
	"github.com/plenum-agents/plenum/workers/logsender"
	"github.com/plenum-agents/plenum/workers/migrationmaster"
	"github.com/plenum-agents/plenum/workers/providertracker"
	"github.com/plenum-agents/plenum/workers/provisioner"
	"github.com/plenum-agents/plenum/workers/remoterelations"
)

// The keys of the manifolds that offer a value, for wiring manifolds of your own.
var (
	Agent           = common.Agent
	APICaller       = common.APICaller
	ProviderTracker = engine.Key[*providertracker.Tracker]("provider-tracker")

	UpgradeStepsGate = common.UpgradeStepsGate
	UpgradeStepsFlag = common.UpgradeStepsFlag
	UpgradeCheckGate = common.UpgradeCheckGate
	UpgradeCheckFlag = common.UpgradeCheckFlag

	MigrationFortress     = common.MigrationFortress
	MigrationInactiveFlag = common.MigrationInactiveFlag
)

// IfFullyUpgraded runs a manifold only once both of the controller's upgrade gates are open.
func IfFullyUpgraded(m dependency.Manifold) dependency.Manifold { return common.IfFullyUpgraded(m) }

// IfNotMigrating runs a manifold only while this controller owns the model, and the
// model is not migrating. It is for whatever changes the model or its cloud.
func IfNotMigrating(m dependency.Manifold) dependency.Manifold { return common.IfNotMigrating(m) }

// ManifoldsConfig holds the values that outlive the model's workers.
type ManifoldsConfig struct {
	// Env has the model's logging, and the Registerer for its metrics.
	agent.Env

	// Agent is the controller's agent. Lease is the token that lets this node run the model's workers.
	Agent     *agent.Agent
	ModelUUID string
	Lease     string

	// LogSource is what log-sender sends. It should be a writer of Logging.
	LogSource *logsender.Buffer

	Providers provider.Registry

	// Binaries is the directory of the programs that new machines run.
	Binaries string

	// UpgradeStepsLock and UpgradeCheckLock are the controller's gates, since the model's
	// workers run in its binary and on its store. By default they are open.
	UpgradeStepsLock *gate.Lock
	UpgradeCheckLock *gate.Lock
}

// Manifolds returns the graph.
func Manifolds(cfg ManifoldsConfig) dependency.Manifolds {
	cfg.Env = common.WithDefaults(cfg.Env)
	return common.BlameAPICaller(dependency.Manifolds{
		"agent":              engine.Value(Agent, cfg.Agent),
		"api-config-watcher": common.WatchAPIConfig(),
		"api-caller": common.CallAPI(apicaller.Config{
			ModelUUID: cfg.ModelUUID, Lease: cfg.Lease, Registerer: cfg.Registerer,
		}),
		"log-sender": common.SendLogs(cmp.Or(cfg.LogSource, &logsender.Buffer{}), cfg.Registerer),

		"upgrade-steps-gate": common.Gate(UpgradeStepsGate, cmp.Or(cfg.UpgradeStepsLock, openGate()), cfg.Registerer),
		"upgrade-steps-flag": gate.Flag(UpgradeStepsFlag, UpgradeStepsGate),
		"upgrade-check-gate": common.Gate(UpgradeCheckGate, cmp.Or(cfg.UpgradeCheckLock, openGate()), cfg.Registerer),
		"upgrade-check-flag": gate.Flag(UpgradeCheckFlag, UpgradeCheckGate),

		"migration-fortress":      IfFullyUpgraded(fortress.Manifold(MigrationFortress)),
		"migration-inactive-flag": common.FollowMigration(cfg.Registerer),
		"migration-master":        migrate(cfg),

		"teardown-fortress": fortress.Manifold(TeardownFortress),
		"not-dead-flag":     followLife(),
		"undertaker":        IfNotMigrating(runUndertaker(cfg)),

		"provider-tracker": trackProvider(cfg),
		"provisioner":      IfNotMigrating(IfNotDead(provision(cfg))),
		"firewaller":       IfNotMigrating(IfNotDead(runFirewaller(cfg))),
		"instance-mutater": IfNotMigrating(IfNotDead(runInstanceMutater(cfg))),

		"remote-relations": IfNotMigrating(relayRelations(cfg)),
	})
}

func openGate() *gate.Lock {
	lock := gate.NewLock()
	lock.Unlock()
	return lock
}

func migrate(cfg ManifoldsConfig) dependency.Manifold {
	return engine.Run(func(in *engine.In) migrationmaster.Config {
		return migrationmaster.Config{
			API: APICaller.Need(in).MigrationSource(), Guard: MigrationFortress.Opens(in),
			Logger: common.Logger(cfg.Logging, "migration-master"),
		}
	}, migrationmaster.Run)
}

func trackProvider(cfg ManifoldsConfig) dependency.Manifold {
	return engine.Provide(ProviderTracker, func(in *engine.In) providertracker.Config {
		return providertracker.Config{API: APICaller.Need(in).Provisioner(), Providers: cfg.Providers}
	}, providertracker.Run)
}

func provision(cfg ManifoldsConfig) dependency.Manifold {
	return engine.Run(func(in *engine.In) provisioner.Config {
		return provisioner.Config{
			Agent: Agent.Need(in), API: APICaller.Need(in).Provisioner(), Cloud: ProviderTracker.Need(in).Cloud,
			Binaries: cfg.Binaries, Logger: common.Logger(cfg.Logging, "provisioner"), Registerer: cfg.Registerer,
		}
	}, provisioner.Run)
}

func relayRelations(cfg ManifoldsConfig) dependency.Manifold {
	return engine.Run(func(in *engine.In) remoterelations.Config {
		return remoterelations.Config{
			API: APICaller.Need(in).Links(), Logger: common.Logger(cfg.Logging, "remote-relations"),
		}
	}, remoterelations.Run)
}

func runFirewaller(cfg ManifoldsConfig) dependency.Manifold {
	return engine.Run(func(in *engine.In) firewaller.Config {
		return firewaller.Config{
			API: APICaller.Need(in).Provisioner(), Cloud: ProviderTracker.Need(in).Cloud,
			Logger: common.Logger(cfg.Logging, "firewaller"), Registerer: cfg.Registerer,
		}
	}, firewaller.Run)
}

func runInstanceMutater(cfg ManifoldsConfig) dependency.Manifold {
	return engine.Run(func(in *engine.In) instancemutater.Config {
		return instancemutater.Config{
			API: APICaller.Need(in).Provisioner(), Cloud: ProviderTracker.Need(in).Cloud,
			Logger: common.Logger(cfg.Logging, "instance-mutater"), Registerer: cfg.Registerer,
		}
	}, instancemutater.Run)
}
