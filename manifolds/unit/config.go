package unit

import (
	"cmp"
	"context"
	"path/filepath"
	"time"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/extension"
	"github.com/plenum-agents/plenum/agent/machinelock"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/flags/fortress"
	"github.com/plenum-agents/plenum/flags/gate"
	"github.com/plenum-agents/plenum/manifolds/internal/common"
	"github.com/plenum-agents/plenum/workers/apicaller"
	"github.com/plenum-agents/plenum/workers/leadership"
	"github.com/plenum-agents/plenum/workers/logsender"
	"github.com/plenum-agents/plenum/workers/proxyupdater"
	"github.com/plenum-agents/plenum/workers/retrystrategy"
	"github.com/plenum-agents/plenum/workers/upgradesteps"
)

// The keys of the manifolds that offer a value, for wiring manifolds of your own.
var (
	Agent     = common.Agent
	APICaller = common.APICaller

	UpgradeStepsGate = common.UpgradeStepsGate
	UpgradeStepsFlag = common.UpgradeStepsFlag
	UpgradeCheckGate = common.UpgradeCheckGate
	UpgradeCheckFlag = common.UpgradeCheckFlag

	MigrationFortress     = common.MigrationFortress
	MigrationInactiveFlag = common.MigrationInactiveFlag

	CharmDir          = engine.Key[*fortress.Fortress]("charm-dir")
	LeadershipTracker = engine.Key[*leadership.Tracker]("leadership-tracker")
	HookRetryStrategy = engine.Key[retrystrategy.Strategy]("hook-retry-strategy")
)

// IfFullyUpgraded runs a manifold only once both upgrade gates are open.
func IfFullyUpgraded(m dependency.Manifold) dependency.Manifold { return common.IfFullyUpgraded(m) }

// IfNotMigrating runs a manifold only while the agent is upgraded and connected,
// and its model is not migrating.
func IfNotMigrating(m dependency.Manifold) dependency.Manifold { return common.IfNotMigrating(m) }

// ManifoldsConfig holds the values that outlive the unit's workers. To run the graph, Agent and HookBinary are
// required. To inspect the graph without running it, no field is required.
type ManifoldsConfig struct {
	// Env has the unit's logging, and the Registerer for its metrics.
	agent.Env

	// Agent is the unit's config, and signals when that changes.
	Agent *agent.Agent

	// LogSource is what log-sender sends. It should be a writer of Logging.
	LogSource *logsender.Buffer

	// SaveLoggingConfig keeps the model's logging config. By default it goes in agent.conf.
	SaveLoggingConfig func(config string) error

	// Proxy is kept equal to the model's proxy settings.
	Proxy *proxyupdater.Settings

	// LeadershipGuarantee is how long a "yes" from is-leader holds. The default is 30 s.
	LeadershipGuarantee time.Duration

	// ValidateMigration is called with the agent's connection to the target of a migration. An error aborts the
	// migration. The default is [ValidateMigration].
	ValidateMigration func(ctx context.Context, target *api.Conn) error

	// PreviousVersion is the version of the agent's data, and defaults to the version in agent.conf.
	// UpgradeSteps bring the data up to date, once PreUpgradeCheck has passed. The default check is
	// [upgradesteps.CheckDisk].
	PreviousVersion string
	UpgradeSteps    []upgradesteps.Step
	PreUpgradeCheck func(context.Context, *agent.Agent) error

	// UpgradeStepsLock and UpgradeCheckLock are the two gates.
	UpgradeStepsLock *gate.Lock
	UpgradeCheckLock *gate.Lock

	// MachineLock and CacheDir are shared with the machine's other units. By default
	// they are in the unit's own directory.
	MachineLock *machinelock.Lock
	CacheDir    string

	// DialTurns, if set, is shared with the other units of the process.
	DialTurns *apicaller.Turns

	// MayUseApt lets the unit install Python and pip, if its charm's source needs them.
	MayUseApt bool

	// CanReboot promises that the program reboots the machine once the graph has ended with agent.ErrReboot.
	// Otherwise juju-reboot only restarts the agent.
	CanReboot bool

	// HookBinary is the path of plenum-hook.
	HookBinary string

	// Extensions add their hook tools.
	Extensions extension.Set
}

func (c ManifoldsConfig) withDefaults() ManifoldsConfig {
	dir := ""
	if c.Agent != nil {
		dir, c.PreviousVersion = c.Agent.Dir(), cmp.Or(c.PreviousVersion, c.Agent.Config().UpgradedTo)
	}
	c.Env = common.WithDefaults(c.Env)
	c.LogSource = cmp.Or(c.LogSource, &logsender.Buffer{})
	c.Proxy = cmp.Or(c.Proxy, &proxyupdater.Settings{})
	c.LeadershipGuarantee = cmp.Or(c.LeadershipGuarantee, 30*time.Second)
	c.UpgradeStepsLock = cmp.Or(c.UpgradeStepsLock, common.StepsLock(c.PreviousVersion))
	c.UpgradeCheckLock = cmp.Or(c.UpgradeCheckLock, gate.NewLock())
	c.CacheDir = cmp.Or(c.CacheDir, filepath.Join(dir, "cache"))
	if c.ValidateMigration == nil {
		c.ValidateMigration = ValidateMigration
	}
	if c.MachineLock == nil {
		c.MachineLock = machinelock.New(dir)
	}
	return c
}

// ValidateMigration checks that the target of a migration has the agent's unit.
func ValidateMigration(ctx context.Context, target *api.Conn) error {
	_, err := target.Unit().Read(ctx)
	return err
}
