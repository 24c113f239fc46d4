// Package hubrpc declares how Plenum's own client asks a controller about a name on a model's hub. It is apart from
// package params because its reply has a whole charm's declarations, so that the client can check its arguments.
package hubrpc

import (
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// Find downloads a charm or a bundle into the controller's cache, and describes it. It does not change the model.
var Find = rpc.Method[Query, Found]{Facade: "Plenum", Version: 1, Method: "FindOnHub"}

// Query names a charm or a bundle. The model's settings and constraints fill in what it leaves empty.
type Query struct {
	Name     string `json:"name"`
	Channel  string `json:"channel,omitempty"`
	Revision *int   `json:"revision,omitempty"`

	// ID, if set, is the ID that the name had when the charm was deployed.
	ID string `json:"id,omitempty"`

	Base         string   `json:"base,omitempty"`
	Architecture string   `json:"architecture,omitempty"`
	Machines     []string `json:"machines,omitempty"` // that the first units will go on
	Force        bool     `json:"force,omitempty"`    // accept a charm that was not built for the base

	// Resources are revisions that the hub must have, by name.
	Resources map[string]int `json:"resources,omitempty"`
}

// Found is one revision of a charm or a bundle.
type Found struct {
	URL    string             `json:"url"`
	Origin params.CharmOrigin `json:"origin"`

	// Bundle is a bundle's bundle.yaml. It is empty for a charm.
	Bundle string `json:"bundle,omitempty"`

	Charm     charm.Charm    `json:"charm,omitzero"`
	Resources map[string]int `json:"resources,omitempty"` // the revision of each that the channel has
}
