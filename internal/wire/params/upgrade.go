package params

import (
	"github.com/plenum-agents/plenum/internal/host/binaries"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// Upgrades. Each method returns at once, with how the upgrade stands.
var (
	// UpgradeController takes binaries that have each been sent in a POST to /binaries.
	UpgradeController = rpc.Method[UpgradeControllerArgs, Upgrade]{Facade: "Plenum", Version: 1, Method: "UpgradeController"}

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

// UpgradeModelArgs are those of UpgradeModel.
type UpgradeModelArgs struct {
	DryRun bool `json:"dry-run"`
}

// UpgradeState is how an upgrade stands, in a word.
type UpgradeState string

// The states of an upgrade. That of a model is failed as soon as one agent's is.
const (
	UpgradeRunning UpgradeState = "running"
	UpgradeDone    UpgradeState = "done"
	UpgradeFailed  UpgradeState = "failed"
)

// Upgrade is the latest upgrade of a controller or a model. If there has been none, it is done.
type Upgrade struct {
	Version string       `json:"version"` // the one that is wanted
	State   UpgradeState `json:"status"`
	Errors  []Obstacle   `json:"errors,omitempty"`
	Awaited []Obstacle   `json:"awaited,omitempty"`
}
