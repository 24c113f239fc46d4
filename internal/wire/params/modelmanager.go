package params

import (
	"time"

	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// The ModelManager facade, on the controller's own socket.
var (
	CreateModel = rpc.Method[CreateModelArgs, ModelInfo]{Facade: "ModelManager", Version: 10, Method: "CreateModel"}
	ListModels  = rpc.Method[rpc.None, Results[Result[ModelInfo]]]{
		Facade: "ModelManager", Version: 10, Method: "ListModelSummaries",
	}
	GetModels = rpc.Method[Entities, Results[Result[ModelInfo]]]{
		Facade: "ModelManager", Version: 10, Method: "ModelInfo",
	}

	// DestroyModels begins to remove models. It does not wait.
	DestroyModels = rpc.Method[DestroyModelsArgs, Outcomes]{
		Facade: "ModelManager", Version: 10, Method: "DestroyModels",
	}
)

// WatchRemoval replies once the progress of a model's removal differs from the given digest.
var WatchRemoval = rpc.Method[rpc.Box[Entity], rpc.Box[Removal]]{Facade: "Plenum", Version: 1, Method: "WatchRemoval"}

// CreateModelArgs is a model to add. Only its name is needed.
type CreateModelArgs struct {
	Name     string         `json:"name"`
	OwnerTag string         `json:"owner-tag"`
	CloudTag string         `json:"cloud-tag"`
	Config   map[string]any `json:"config"`
}

// ModelInfo describes a model.
type ModelInfo struct {
	Name           string       `json:"name"`
	UUID           string       `json:"uuid"`
	Type           string       `json:"type"`
	ControllerUUID string       `json:"controller-uuid"`
	IsController   bool         `json:"is-controller"`
	ProviderType   string       `json:"provider-type"`
	CloudTag       string       `json:"cloud-tag"`
	OwnerTag       string       `json:"owner-tag"`
	Life           string       `json:"life"`
	Status         Status       `json:"status"`
	Counts         []ModelCount `json:"counts"`

	// The only user is the owner. A list of models has UserAccess, and a single model has Users and Machines.
	UserAccess string         `json:"user-access,omitempty"`
	Users      []ModelUser    `json:"users,omitempty"`
	Machines   []ModelMachine `json:"machines,omitempty"`

	// JujuVersion is the version of Juju's API that Plenum serves. Clients use it to decide what they may call.
	JujuVersion  string `json:"agent-version"`
	AgentVersion string `json:"plenum-version"`
}

// ModelUser is someone with access to a model.
type ModelUser struct {
	User        string `json:"user"`
	DisplayName string `json:"display-name"`
	Access      string `json:"access"`
}

// ModelMachine is a machine of a model.
type ModelMachine struct {
	ID         string `json:"id"`
	InstanceID string `json:"instance-id,omitempty"`
	Hardware   struct {
		Cores uint64 `json:"cores,omitempty"`
	} `json:"hardware,omitzero"`
}

// ModelCount says how many machines or units a model has.
type ModelCount struct {
	Entity string `json:"entity"`
	Count  int    `json:"count"`
}

// DestroyModelsArgs are models to remove.
type DestroyModelsArgs struct {
	Models []DestroyModelArg `json:"models"`
}

// DestroyModelArg is a model to remove.
type DestroyModelArg struct {
	Tag            string `json:"model-tag"`
	DestroyStorage bool   `json:"destroy-storage"`

	// With Force, hooks and agents have MaxWait to finish; nil means a minute.
	Force   bool           `json:"force"`
	MaxWait *time.Duration `json:"max-wait"`

	// Timeout limits each step of a forced removal. The only step that waits is the one that MaxWait limits.
	Timeout *time.Duration `json:"timeout,omitempty"`
}

// Removal is the progress of a model's removal.
type Removal struct {
	Settlement        // what the removal is waiting for
	Error      string `json:"error"` // the undertaker's latest error

	Gone       bool     `json:"gone"`
	LeftBehind []string `json:"left-behind"`      // what a forced removal could not remove
	Forced     string   `json:"forced,omitempty"` // once it is gone, why DestroyControllerArgs.ForceAfter applied
}
