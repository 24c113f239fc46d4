package params

import (
	"encoding/json"

	"github.com/plenum-agents/plenum/internal/wire/constraints"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func charms[P, R any](method string) rpc.Method[P, R] {
	return rpc.Method[P, R]{Facade: "Charms", Version: 7, Method: method}
}

// The Charms facade. Each method is also served in version 6, which python-libjuju speaks.
var (
	ResolveCharms       = charms[ResolveCharmsArgs, ResolvedCharms]("ResolveCharms")
	AddCharm            = charms[AddCharmArgs, AddedCharm]("AddCharm")
	GetDownloadInfos    = charms[CharmsWithOrigins, Results[CharmURLOrigin]]("GetDownloadInfos")
	GetCharmInfo        = charms[CharmURL, CharmInfo]("CharmInfo")
	ListCharmResources  = charms[CharmsWithOrigins, Results[[]CharmResource]]("ListCharmResources")
	CheckCharmPlacement = charms[CharmPlacements, Outcomes]("CheckCharmPlacement")
)

// DeployFromRepository finds a charm on the hub, and deploys it.
var DeployFromRepository = application[RepositoryDeployArgs, RepositoryDeployResults]("DeployFromRepository")

// GetDownloads returns what the controller is downloading for the caller's other calls.
var GetDownloads = rpc.Method[rpc.None, Results[Download]]{Facade: "Plenum", Version: 1, Method: "Downloads"}

// Download is the progress of one file, in bytes.
type Download struct {
	Name string `json:"name"`
	Done int64  `json:"done"`
	Size int64  `json:"size"`
}

// ResolveCharmsArgs are names to look up on the hub.
type ResolveCharmsArgs struct {
	Resolve []ResolveCharmArg `json:"resolve"`
}

// ResolveCharmArg takes only the name from Reference. An origin with an ID follows its channel; else one with a
// revision gets that revision; else the channel decides.
type ResolveCharmArg struct {
	Reference string      `json:"reference"`
	Origin    CharmOrigin `json:"charm-origin"`
	Switch    bool        `json:"switch-charm,omitempty"` // the origin's ID and revision are another charm's
}

// ResolvedCharms answers ResolveCharmsArgs.
type ResolvedCharms struct {
	Results []ResolvedCharm `json:"Results"`
}

// ResolvedCharm is one revision of a charm or a bundle.
type ResolvedCharm struct {
	URL    string      `json:"url"`
	Origin CharmOrigin `json:"charm-origin"`

	// Version 7 has Bases, and version 6 has Series, with the origin's own last.
	Bases  []Base   `json:"supported-bases,omitzero"`
	Series []string `json:"supported-series,omitzero"`
	Outcome
}

// AddCharmArgs adds a revision of a charm from the hub to the model.
type AddCharmArgs struct {
	URL    string      `json:"url"`
	Origin CharmOrigin `json:"charm-origin"`
	Force  bool        `json:"force"` // only lifts checks, which are made when the charm is deployed
}

// AddedCharm has the origin with its ID and hash.
type AddedCharm struct {
	Origin CharmOrigin `json:"charm-origin"`
}

// CharmsWithOrigins are revisions on the hub.
type CharmsWithOrigins struct {
	Entities []CharmWithOrigin `json:"entities"`
}

// CharmWithOrigin is a revision on the hub.
type CharmWithOrigin struct {
	URL    string      `json:"charm-url"`
	Origin CharmOrigin `json:"charm-origin"`
}

// CharmPlacements are charms that applications might move to.
type CharmPlacements struct {
	Placements []CharmPlacement `json:"placements"`
}

// CharmPlacement is a charm that an application might move to.
type CharmPlacement struct {
	Application string `json:"application"`
	URL         string `json:"charm-url"`
}

// RepositoryDeployArgs are applications to add from the hub.
type RepositoryDeployArgs struct {
	Args []RepositoryDeployArg `json:"Args"`
}

// RepositoryDeployArg is an application to add from the hub. See [DeployArg] for what the two share.
type RepositoryDeployArg struct {
	Charm    string `json:"CharmName"`
	Name     string `json:"ApplicationName"` // the default is the name in the charm's metadata
	Base     Base   `json:"base,omitzero"`
	Channel  string `json:"channel,omitempty"`
	Revision *int   `json:"revision,omitempty"`

	Units       *int                        `json:"num-units,omitempty"` // the default is 1
	Placement   []Placement                 `json:"Placement"`
	Constraints constraints.Value           `json:"Cons"`
	ConfigYAML  string                      `json:"ConfigYAML"`
	Storage     map[string]StorageDirective `json:"Storage"`
	Resources   map[string]ResourceChoice   `json:"resources,omitempty"`

	Trust  bool `json:"Trust"`
	Force  bool `json:"force,omitempty"`
	DryRun bool `json:"DryRun"`
}

// ResourceChoice is a revision on the hub, or else the name of a file that the client will upload.
type ResourceChoice string

// UnmarshalJSON accepts a number as well as a string.
func (c *ResourceChoice) UnmarshalJSON(data []byte) error {
	var number json.Number
	if json.Unmarshal(data, &number) == nil {
		*c = ResourceChoice(number)
		return nil
	}
	return json.Unmarshal(data, (*string)(c))
}

// RepositoryDeployResults answers RepositoryDeployArgs.
type RepositoryDeployResults struct {
	Results []RepositoryDeployResult `json:"Results"`
}

// RepositoryDeployResult says what was deployed, and which files the client must now upload.
type RepositoryDeployResult struct {
	Errors  []*rpc.Error     `json:"Errors"`
	Info    DeployedCharm    `json:"Info"`
	Uploads []ResourceUpload `json:"PendingResourceUploads"`
}

// DeployedCharm is the charm that a new application has.
type DeployedCharm struct {
	Application  string `json:"name"`
	Revision     int    `json:"revision"`
	Channel      string `json:"channel"`
	Architecture string `json:"architecture"`
	Base         Base   `json:"base"`
}

// ResourceUpload is a file that the client has named for a resource.
type ResourceUpload struct {
	Name     string `json:"Name"`
	Filename string `json:"Filename"`
	Type     string `json:"Type"`
}
