package params

import (
	"github.com/plenum-agents/plenum/internal/wire/constraints"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// ApplicationsInfo describes applications.
var ApplicationsInfo = application[Entities, Results[Result[*ApplicationInfo]]]("ApplicationsInfo")

func controller[P, R any](method string) rpc.Method[P, R] {
	return rpc.Method[P, R]{Facade: "Controller", Version: 12, Method: method}
}

// Methods on the controller's own socket, with which Juju's client describes a controller.
var (
	GetControllerAccess  = controller[Entities, Results[Result[UserAccess]]]("GetControllerAccess")
	GetControllerVersion = controller[rpc.None, ControllerVersion]("ControllerVersion")

	// Plenum has neither MongoDB nor an identity provider, so these two give an empty text.
	GetMongoVersion     = controller[rpc.None, Text]("MongoVersion")
	GetIdentityProvider = controller[rpc.None, Text]("IdentityProviderURL")

	// These two are the same method, on two facades.
	GetModelOverviews        = controller[Entities, ModelOverviews]("ModelStatus")
	GetManagedModelOverviews = rpc.Method[Entities, ModelOverviews]{
		Facade: "ModelManager", Version: 10, Method: "ModelStatus",
	}
)

// ApplicationInfo describes an application.
type ApplicationInfo struct {
	Tag              string                     `json:"tag"`
	Charm            string                     `json:"charm"` // a name, not a URL
	Base             Base                       `json:"base"`
	Channel          string                     `json:"channel,omitempty"`
	Constraints      constraints.Value          `json:"constraints"`
	Principal        bool                       `json:"principal"`
	Exposed          bool                       `json:"exposed"`
	ExposedEndpoints map[string]ExposedEndpoint `json:"exposed-endpoints,omitempty"`
	Remote           bool                       `json:"remote"` // never, as in Juju
	Life             string                     `json:"life"`

	// Bindings gives each endpoint, and "" for the default, the space that Juju has before any is added.
	Bindings map[string]string `json:"endpoint-bindings"`
}

// UserAccess is what a user may do with a controller.
type UserAccess struct {
	Tag    string `json:"user-tag"`
	Access string `json:"access"`
}

// ControllerVersion is the version of Juju that a controller serves, and the controller's own.
type ControllerVersion struct {
	Juju   string `json:"version"`
	Plenum string `json:"plenum-version"`
}

// Text is the reply of a method that returns one string.
type Text struct {
	Result string `json:"result"`
}

// ModelOverviews has an item for each model of a request.
type ModelOverviews struct {
	Models []ModelOverview `json:"models"`
}

// ModelOverview says how much a model holds. For a model that is gone, its error has the code [rpc.NotFound].
type ModelOverview struct {
	Tag              string         `json:"model-tag"`
	OwnerTag         string         `json:"owner-tag"`
	Life             string         `json:"life"`
	Type             string         `json:"type"`
	MachineCount     int            `json:"hosted-machine-count"`
	ApplicationCount int            `json:"application-count"`
	UnitCount        int            `json:"unit-count"`
	Machines         []ModelMachine `json:"machines,omitempty"`
	Outcome
}
