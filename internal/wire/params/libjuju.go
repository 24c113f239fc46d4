package params

import (
	"encoding/json"

	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// Methods on the controller's own socket that the CLI does not call, but other clients do.
var (
	AllModels  = rpc.Method[rpc.None, UserModels]{Facade: "Controller", Version: 12, Method: "AllModels"}
	GetAPIInfo = rpc.Method[Entities, Results[APIInfo]]{
		Facade: "Controller", Version: 12, Method: "ControllerAPIInfoForModels",
	}
	ListClouds = rpc.Method[rpc.None, Clouds]{Facade: "Cloud", Version: 7, Method: "Clouds"}
	GetClouds  = rpc.Method[Entities, Results[CloudResult]]{Facade: "Cloud", Version: 7, Method: "Cloud"}
)

// Methods on a model's socket that the CLI does not call, but other clients do.
var (
	GetCharmOrigin = application[ApplicationName, CharmURLOrigin]("GetCharmURLOrigin")
	Scale          = application[ScaleArgs, Outcomes]("ScaleApplications")

	// GetFilteredStatus is GetFullStatus with all its parameters.
	GetFilteredStatus = rpc.Method[StatusPatterns, FullStatus](GetFullStatus)

	GetCharmActions = rpc.Method[Entities, Results[CharmActions]]{
		Facade: "Action", Version: 7, Method: "ApplicationsCharmsActions",
	}

	// FindActions has the version that python-libjuju always sends, whichever version it negotiated.
	FindActions = rpc.Method[ActionPrefixes, ActionMatches]{
		Facade: "Action", Version: 2, Method: "FindActionTagsByPrefix",
	}

	GetAnnotations = rpc.Method[Entities, Results[Annotations]]{Facade: "Annotations", Version: 2, Method: "Get"}
	SetAnnotations = rpc.Method[AnnotationsArgs, Outcomes]{Facade: "Annotations", Version: 2, Method: "Set"}
)

// UserModels are a controller's models.
type UserModels struct {
	Models []UserModel `json:"user-models"`
}

// UserModel is an item of UserModels.
type UserModel struct {
	Model ModelInfo `json:"model"`
}

// APIInfo says how to reach a model's controller.
type APIInfo struct {
	Addresses []string `json:"addresses"`
	CACert    string   `json:"cacert"`
	Outcome
}

// Clouds are a controller's clouds, by tag.
type Clouds struct {
	Clouds map[string]Cloud `json:"clouds"`
}

// Cloud is where a controller's machines are.
type Cloud struct {
	Type      string   `json:"type"`
	AuthTypes []string `json:"auth-types"`
}

// CloudResult is a cloud or an error.
type CloudResult struct {
	Cloud Cloud `json:"cloud,omitzero"`
	Outcome
}

// CharmURLOrigin is a charm's URL, and where the charm comes from.
type CharmURLOrigin struct {
	URL    string      `json:"url"`
	Origin CharmOrigin `json:"charm-origin"`
}

// ScaleArgs are applications to resize.
type ScaleArgs struct {
	Applications []ScaleArg `json:"applications"`
}

// ScaleArg gives either an application's new number of units, or how many to add or remove.
type ScaleArg struct {
	Tag    string `json:"application-tag"`
	Scale  *int   `json:"scale"`
	Change int    `json:"scale-change"`
}

// StatusPatterns filter a status; see [FullStatus.Filter].
type StatusPatterns struct {
	Patterns       []string `json:"patterns"`
	IncludeStorage bool     `json:"include-storage,omitempty"`
}

// CharmActions are the actions that an application's charm defines, by name.
type CharmActions struct {
	Tag     string                `json:"application-tag"`
	Actions map[string]ActionSpec `json:"actions"`
	Outcome
}

// ActionSpec is an action, with the JSON Schema of its parameters.
type ActionSpec struct {
	Description string          `json:"description"`
	Params      json.RawMessage `json:"params"`
}

// ActionPrefixes are IDs of actions. The IDs are numbers, so only a whole ID matches, not a prefix.
type ActionPrefixes struct {
	Prefixes []string `json:"prefixes"`
}

// ActionMatches are the tags of the actions that were found, by the requested ID.
type ActionMatches struct {
	Matches map[string][]Entity `json:"matches"`
}

// AnnotationsArgs are changes to annotations.
type AnnotationsArgs struct {
	Annotations []Annotations `json:"annotations"`
}

// Annotations are a client's notes on a model, machine, application or unit. In a change,
// an empty value removes its key.
type Annotations struct {
	Tag         string            `json:"entity"`
	Annotations map[string]string `json:"annotations"`
	Outcome
}
