package machine

import (
	"cmp"
	"context"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/extension"
	"github.com/plenum-agents/plenum/agent/machinelock"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/flags/gate"
	"github.com/plenum-agents/plenum/manifolds/internal/common"
	"github.com/plenum-agents/plenum/manifolds/unit"
	"github.com/plenum-agents/plenum/workers/keyupdater"
	"github.com/plenum-agents/plenum/workers/logsender"
	"github.com/plenum-agents/plenum/workers/proxyupdater"
	"github.com/plenum-agents/plenum/workers/unithost"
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

	UnitHost = engine.Key[*unithost.Host]("unit-host")
)

// IfFullyUpgraded runs a manifold only once both upgrade gates are open.
func IfFullyUpgraded(m dependency.Manifold) dependency.Manifold { return common.IfFullyUpgraded(m) }

// IfNotMigrating runs a manifold only while the agent is upgraded and connected,
// and its model is not migrating.
func IfNotMigrating(m dependency.Manifold) dependency.Manifold { return common.IfNotMigrating(m) }

// ManifoldsConfig holds the values that outlive the machine's workers. To run the graph, Agent and HookBinary
// are required. Fields without a comment are the same as in [unit.ManifoldsConfig].
type ManifoldsConfig struct {
	agent.Env
	Agent             *agent.Agent
	LogSource         *logsender.Buffer
	SaveLoggingConfig func(config string) error
	Proxy             *proxyupdater.Settings
	ValidateMigration func(ctx context.Context, target *api.Conn) error

	// The machine's units get the same steps and check, and each runs them on its own agent. The units run in
	// the machine's process, so they share its check gate.
	PreviousVersion  string
	UpgradeSteps     []upgradesteps.Step
	PreUpgradeCheck  func(context.Context, *agent.Agent) error
	UpgradeStepsLock *gate.Lock
	UpgradeCheckLock *gate.Lock

	MachineLock *machinelock.Lock
	HookBinary  string

	// CanReboot is the same as in [unit.ManifoldsConfig].
	CanReboot bool

	// UnitsChanged is the same as in [unithost.Config].
	UnitsChanged func()

	// AptConfig is a file in apt.conf.d for the model's proxy settings. It is set only
	// for an agent that has its host to itself.
	AptConfig string

	// SSHHost gets the model's SSH keys. It too is set only for an agent that has its host to itself. Without it, the
	// graph has no ssh-key-updater.
	SSHHost keyupdater.Host

	// UnitManifolds makes the graph of each unit. The default is [unit.Manifolds].
	UnitManifolds func(unit.ManifoldsConfig) dependency.Manifolds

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
	c.UpgradeStepsLock = cmp.Or(c.UpgradeStepsLock, common.StepsLock(c.PreviousVersion))
	c.UpgradeCheckLock = cmp.Or(c.UpgradeCheckLock, gate.NewLock())
	if c.PreUpgradeCheck == nil {
		c.PreUpgradeCheck = upgradesteps.CheckDisk
	}
	if c.ValidateMigration == nil {
		c.ValidateMigration = ValidateMigration
	}
	if c.MachineLock == nil {
		c.MachineLock = machinelock.New(dir)
	}
	if c.UnitManifolds == nil {
		c.UnitManifolds = unit.Manifolds
	}
	return c
}

// ValidateMigration checks that the target of a migration has the agent's machine.
func ValidateMigration(ctx context.Context, target *api.Conn) error {
	_, err := target.Machine().Read(ctx)
	return err
}
