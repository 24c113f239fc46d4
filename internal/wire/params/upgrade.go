package params

import (
	"github.com/plenum-agents/plenum/internal/host/binaries"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// Methods for upgrades. Each returns the upgrade's progress, without waiting for it to end.
var (
	// UpgradeController takes binaries that have each been sent in a POST to /binaries.
	UpgradeController = rpc.Method[UpgradeControllerArgs, Upgrade]{
		Facade: "Plenum", Version: 1, Method: "UpgradeController",
	}

	// UpgradeModel brings a model to its controller's version.
	UpgradeModel = rpc.Method[UpgradeModelArgs, Upgrade]{Facade: "Plenum", Version: 1, Method: "UpgradeModel"}

	ControllerUpgrade = rpc.Method[rpc.None, Upgrade]{Facade: "Plenum", Version: 1, Method: "ControllerUpgrade"}
	ModelUpgrade      = rpc.Method[rpc.None, Upgrade]{Facade: "Plenum", Version: 1, Method: "ModelUpgrade"}
)

// UpgradeControllerArgs names the version to upgrade to, and has its binaries.
type UpgradeControllerArgs struct {
	Version  string         `json:"version"`
	Binaries []binaries.Set `json:"binaries"` // in a dry run they need no files
	DryRun   bool           `json:"dry-run"`
}

// UpgradeModelArgs are the parameters of UpgradeModel.
type UpgradeModelArgs struct {
	DryRun bool `json:"dry-run"`
}

// UpgradeState says whether an upgrade is running, done or failed.
type UpgradeState string

// The states of an upgrade. A model's upgrade has failed as soon as any agent's upgrade has.
const (
	UpgradeRunning UpgradeState = "running"
	UpgradeDone    UpgradeState = "done"
	UpgradeFailed  UpgradeState = "failed"
)

// Upgrade is the latest upgrade of a controller or a model. If there has never been one, State is UpgradeDone.
type Upgrade struct {
	Version string       `json:"version"` // the target version
	State   UpgradeState `json:"status"`
	Errors  []Obstacle   `json:"errors,omitempty"`
	Awaited []Obstacle   `json:"awaited,omitempty"`
}
