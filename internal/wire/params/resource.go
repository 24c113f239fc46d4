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
	Tag       string      `json:"tag"`
	CharmURL  string      `json:"url"`                   // may be empty if every resource is to be uploaded
	Origin    CharmOrigin `json:"charm-origin,omitzero"` // has the channel, for resources from the hub
	Resources []Resource  `json:"resources"`
}

// PendingResources has an ID for each resource.
type PendingResources struct {
	IDs []string `json:"pending-ids"`
}

// ApplicationResources are the resources that an application's charm declares.
type ApplicationResources struct {
	Resources []Resource      `json:"resources"`
	Hub       []CharmResource `json:"charm-store-resources"` // each as the channel has it, if that is known
	Units     []UnitResources `json:"unit-resources"`
	Outcome
}

// UnitResources are the resources that a unit has fetched.
type UnitResources struct {
	Tag       string     `json:"tag"`
	Resources []Resource `json:"resources"`
}

// Resource is an application's resource, and its file if it has one.
type Resource struct {
	ID          string `json:"id"`
	Application string `json:"application"`
	CharmResource
	Uploaded time.Time `json:"timestamp,omitzero"`
}

// ResourceMeta is a resource as a charm declares it.
type ResourceMeta struct {
	Name        string `json:"name"`
	Type        string `json:"type"`
	Path        string `json:"path"`
	Description string `json:"description,omitempty"`
}

// The origins of a resource's file.
const (
	OriginUpload = "upload"
	OriginHub    = "store"
)

// ChannelRevision asks for the revision of a resource that a channel has.
const ChannelRevision = -1

// CharmResource is a file for a resource.
type CharmResource struct {
	ResourceMeta
	Origin      string `json:"origin"`
	Revision    int    `json:"revision"`    // on the hub
	Fingerprint []byte `json:"fingerprint"` // SHA-384
	Size        int64  `json:"size"`
}
