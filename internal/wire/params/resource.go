package params

import (
	"time"

	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// The Resources facade. A client uploads a file with PUT /model/UUID/applications/APP/resources/NAME, and adds
// ?pendingid=ID if the file is for a deploy or a refresh that it has not yet requested.
var (
	AddPendingResources = rpc.Method[PendingResourcesArgs, PendingResources]{
		Facade: "Resources", Version: 3, Method: "AddPendingResources",
	}
	ListResources = rpc.Method[Entities, Results[ApplicationResources]]{
		Facade: "Resources", Version: 3, Method: "ListResources",
	}
)

// ResourceHashHeader has the SHA-384 of an uploaded resource, in hex.
const ResourceHashHeader = "Content-Sha384"

// PendingResourcesArgs names resources of a charm, for an application that may not exist yet.
type PendingResourcesArgs struct {
	Tag       string     `json:"tag"`
	CharmURL  string     `json:"url"`
	Resources []Resource `json:"resources"`
}

// PendingResources has an ID for each resource.
type PendingResources struct {
	IDs []string `json:"pending-ids"`
}

// ApplicationResources are the resources that an application's charm declares.
type ApplicationResources struct {
	Resources []Resource `json:"resources"`
	Outcome
}

// Resource is a resource, and its file if one has been uploaded.
type Resource struct {
	ID          string    `json:"id"`
	Application string    `json:"application"`
	Name        string    `json:"name"`
	Type        string    `json:"type"`
	Path        string    `json:"path"`
	Description string    `json:"description,omitempty"`
	Origin      string    `json:"origin"`
	Fingerprint []byte    `json:"fingerprint"` // SHA-384
	Size        int64     `json:"size"`
	Uploaded    time.Time `json:"timestamp,omitzero"`
}
