package params

import (
	"time"

	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// The ModelConfig facade.
var (
	ModelGet   = rpc.Method[rpc.None, ModelConfig]{Facade: "ModelConfig", Version: 3, Method: "ModelGet"}
	ModelSet   = rpc.Method[ModelConfigChange, rpc.None]{Facade: "ModelConfig", Version: 3, Method: "ModelSet"}
	ModelUnset = rpc.Method[ModelConfigChange, rpc.None]{Facade: "ModelConfig", Version: 3, Method: "ModelUnset"}
)

// DestroyController begins to remove every model. It does not wait.
var DestroyController = rpc.Method[DestroyControllerArgs, rpc.None]{
	Facade: "Controller", Version: 12, Method: "DestroyController",
}

// Wait blocks until the model has settled or has an error, or until the timeout.
var Wait = rpc.Method[WaitArgs, Settlement]{Facade: "Plenum", Version: 1, Method: "Wait"}

// ModelConfig is a model's settings.
type ModelConfig struct {
	Config map[string]ModelSetting `json:"config"`
}

// FixedSettings are the settings that cannot be changed.
var FixedSettings = []string{"agent-version", "name", "type", "uuid"}

// ModelSetting is one setting. Its value is text or a boolean.
type ModelSetting struct {
	Value  any    `json:"value"`
	Source string `json:"source"` // model or default

	// Directory is set for an offline hub, whose Value is the URL at which the controller serves it.
	Directory string `json:"directory,omitempty"`
}

// ModelConfigChange sets some settings and resets others, in one change.
type ModelConfigChange struct {
	Set   map[string]any `json:"config,omitempty"`
	Reset []string       `json:"keys,omitempty"`
}

// ModelSummary names a model.
type ModelSummary struct {
	Name string `json:"name"`
	UUID string `json:"uuid"`
}

// DestroyControllerArgs says whether models that still hold something may be destroyed.
type DestroyControllerArgs struct {
	DestroyModels bool `json:"destroy-models"`

	// If DestroyStorage is false, the call is refused while any unit has storage. If it is nil, storage is destroyed.
	DestroyStorage *bool `json:"destroy-storage,omitempty"`

	Force   bool           `json:"force"` // see DestroyModelArg
	MaxWait *time.Duration `json:"max-wait"`
	Timeout *time.Duration `json:"model-timeout,omitempty"`

	// ForceAfter, if set, has the controller force a model that has a unit in error, or is still there after this
	// long. A model whose cloud has failed is not forced.
	ForceAfter *time.Duration `json:"force-after,omitempty"`
}

// WaitArgs limits how long Wait blocks. With a zero timeout, Wait replies at once.
type WaitArgs struct {
	Timeout time.Duration `json:"timeout"`
}

// Settlement lists what keeps a model from settling. Both lists are empty if the model has settled.
type Settlement struct {
	Errors  []Obstacle `json:"errors"`
	Awaited []Obstacle `json:"awaited"`
}

// Obstacle is a unit, machine or application that has failed, or still has work to do.
type Obstacle struct {
	Entity  string `json:"entity"` // such as "unit app/0"
	Message string `json:"message"`
	Stderr  string `json:"stderr,omitempty"` // the last lines of a failed hook
}

// LogMessage is a message on the websocket at /model/UUID/log. The stream starts
// with the last "backlog" lines, or with all if "replay" is true, and then follows
// unless "noTail" is true. Those, and these filters, are query parameters:
// includeEntity, excludeEntity, includeModule, excludeModule (each may be repeated;
// entities are tags, and may have a * in them) and level. The stream ends after
// maxLines messages, if that is set. No message has labels, so includeLabel matches
// none, and excludeLabel leaves none out.
//
// The first message of the stream is an empty object, and not part of the log.
type LogMessage struct {
	Tag     string    `json:"tag"`
	Time    time.Time `json:"ts"`
	Level   string    `json:"sev"`
	Module  string    `json:"mod"`
	Message string    `json:"msg"`

	Location string `json:"loc,omitempty"` // FILE:LINE
}
