package common

import (
	"context"
	"time"

	"github.com/juju/loggo"
	"github.com/juju/worker/v3/dependency"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/flags"
	"github.com/plenum-agents/plenum/flags/fortress"
	"github.com/plenum-agents/plenum/flags/gate"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/workers/migrationflag"
	"github.com/plenum-agents/plenum/workers/migrationminion"
	"github.com/plenum-agents/plenum/workers/upgrader"
	"github.com/plenum-agents/plenum/workers/upgradesteps"
)

// The keys of the gates, flags and fortress that the housings use.
var (
	UpgradeStepsGate = engine.Key[*gate.Lock]("upgrade-steps-gate")
	UpgradeStepsFlag = engine.Key[engine.Flag]("upgrade-steps-flag")
	UpgradeCheckGate = engine.Key[*gate.Lock]("upgrade-check-gate")
	UpgradeCheckFlag = engine.Key[engine.Flag]("upgrade-check-flag")

	MigrationFortress     = engine.Key[*fortress.Fortress]("migration-fortress")
	MigrationInactiveFlag = engine.Key[engine.Flag]("migration-inactive-flag")
)

// IfFullyUpgraded runs a manifold only once both upgrade gates are open.
func IfFullyUpgraded(m dependency.Manifold) dependency.Manifold {
	return engine.Housing{Flags: []string{UpgradeStepsFlag.Name(), UpgradeCheckFlag.Name()}}.Decorate(blameAPICaller(m))
}

// IfNotMigrating runs a manifold only while the model is not migrating. The flag stops the worker, and the
// fortress proves that it has stopped.
func IfNotMigrating(m dependency.Manifold) dependency.Manifold {
	return engine.Housing{
		Flags: []string{MigrationInactiveFlag.Name()}, Occupy: MigrationFortress.Name(),
	}.Decorate(blameAPICaller(m))
}

// RunsCharmCode is for a worker that finishes a running hook or command before it restarts. Its inputs wait for it,
// however long that takes.
func RunsCharmCode(m dependency.Manifold) dependency.Manifold {
	return engine.Policy{StopTimeout: engine.Forever}.Decorate(m)
}

// Gate offers a lock that outlives its manifold, and registers a metric for it.
func Gate(key engine.Key[*gate.Lock], lock *gate.Lock, registerer prometheus.Registerer) dependency.Manifold {
	registerer.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "plenum_gate_open", Help: "Whether the gate is open.", ConstLabels: prometheus.Labels{"gate": key.Name()},
	}, func() float64 {
		if lock.IsUnlocked() {
			return 1
		}
		return 0
	}))
	return gate.Manifold(key, lock)
}

// StepsLock returns the steps gate of an agent whose data is at the given version.
// It is open from the start if there is nothing to upgrade.
func StepsLock(previous string) *gate.Lock {
	lock := gate.NewLock()
	if previous == version.Current {
		lock.Unlock()
	}
	return lock
}

// refetching is the backoff for a failed download.
var refetching = engine.Restart{Delay: time.Second, Factor: 2, MaxDelay: time.Minute}

// CheckVersion opens the check gate, or replaces the agent's binaries with those from source.
func CheckVersion(logging *loggo.Context, source func(*engine.In) upgrader.API) dependency.Manifold {
	return refetching.Decorate(engine.Run(func(in *engine.In) upgrader.Config {
		return upgrader.Config{
			Agent: Agent.Need(in), API: source(in), Version: version.Current, Logger: Logger(logging, "upgrader"),
			Steps: UpgradeStepsGate.Awaits(in), Check: UpgradeCheckGate.Opens(in),
		}
	}, upgrader.Run))
}

// OverAPI is the source of binaries for every agent except a controller.
func OverAPI(in *engine.In) upgrader.API { return APICaller.Need(in) }

// RunUpgradeSteps runs the steps in cfg, and then opens the steps gate.
func RunUpgradeSteps(cfg upgradesteps.Config) dependency.Manifold {
	return engine.Run(func(in *engine.In) upgradesteps.Config {
		cfg := cfg
		cfg.Agent, cfg.API, cfg.Gate = Agent.Need(in), APICaller.Need(in), UpgradeStepsGate.Opens(in)
		cfg.To = version.Current
		return cfg
	}, upgradesteps.Run)
}

// FollowMigration offers the flag that IfNotMigrating uses.
func FollowMigration(registerer prometheus.Registerer) dependency.Manifold {
	return flags.Manifold(MigrationInactiveFlag, func(in *engine.In) migrationflag.Config {
		return migrationflag.Config{API: APICaller.Need(in), Registerer: registerer}
	}, migrationflag.Run)
}

// GuardMigration opens and locks the fortress that IfNotMigrating uses, and points the agent at a migration's target.
func GuardMigration(validate func(context.Context, *api.Conn) error) dependency.Manifold {
	return engine.Run(func(in *engine.In) migrationminion.Config {
		return migrationminion.Config{
			Agent: Agent.Need(in), API: APICaller.Need(in), Guard: MigrationFortress.Opens(in), Validate: validate,
		}
	}, migrationminion.Run)
}
