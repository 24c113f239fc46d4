package params

import (
	"github.com/plenum-agents/plenum/internal/wire/constraints"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func application[P, R any](method string) rpc.Method[P, R] {
	return rpc.Method[P, R]{Facade: "Application", Version: 20, Method: method}
}

// The Application facade.
var (
	Deploy             = application[DeployArgs, Outcomes]("Deploy")
	GetApplication     = application[ApplicationName, ApplicationConfig]("Get")
	SetConfigs         = application[ConfigChanges, Outcomes]("SetConfigs")
	UnsetConfigs       = application[ConfigChanges, Outcomes]("UnsetApplicationsConfig")
	SetCharm           = application[SetCharmArgs, rpc.None]("SetCharm")
	AddUnits           = application[AddUnitsArgs, UnitNames]("AddUnits")
	DestroyUnit        = application[DestroyUnitArgs, Removals]("DestroyUnit")
	DestroyApplication = application[DestroyApplicationArgs, Removals]("DestroyApplication")
	ResolveUnitErrors  = application[ResolveArgs, Outcomes]("ResolveUnitErrors")
	AddRelation        = application[RelationArgs, RelationEndpoints]("AddRelation")
	DestroyRelation    = application[RelationArgs, rpc.None]("DestroyRelation")
	UnitsInfo          = application[Entities, Results[Result[*UnitInfo]]]("UnitsInfo")
)

// DeployArgs are applications to add.
type DeployArgs struct {
	Applications []DeployArg `json:"applications"`
}

// DeployArg is an application to add.
type DeployArg struct {
	Name     string `json:"application"`
	CharmURL string `json:"charm-url"`

	// Config overrides ConfigYAML, which maps Name to its options.
	Config     map[string]string `json:"config,omitempty"`
	ConfigYAML string            `json:"config-yaml,omitempty"`

	Units     int         `json:"num-units"`
	Placement []Placement `json:"placement,omitempty"`

	// The base and constraints of the application's new machines, and the channel of a charm from the hub.
	Origin      CharmOrigin       `json:"charm-origin,omitzero"`
	Constraints constraints.Value `json:"constraints,omitzero"`

	Force bool `json:"Force,omitempty"` // accept any LXD profile, and any base

	Storage   map[string]StorageDirective `json:"storage,omitempty"`
	Resources map[string]string           `json:"resources,omitempty"` // pending IDs, by name
}

// MachineScope is the scope of a Placement whose directive is a machine's ID.
const MachineScope = "#"

// Placement says where a unit goes. If there are more units than placements, the rest get new machines.
type Placement struct {
	Scope     string `json:"scope"`
	Directive string `json:"directive"`
}

// ApplicationName names an application.
type ApplicationName struct {
	Application string `json:"application"`
}

// ApplicationConfig is an application's options.
type ApplicationConfig struct {
	Application string            `json:"application"`
	Charm       string            `json:"charm"`
	Base        Base              `json:"base"`
	Constraints constraints.Value `json:"constraints"`
	Config      map[string]Option `json:"config"`

	Settings map[string]Option `json:"application-config"` // only Trust
}

// Trust is the name of a setting that is changed like an option, but that the charm does not declare.
const Trust = "trust"

// Option is one option. Its values have the JSON type that Type calls for.
type Option struct {
	Type        string `json:"type"`
	Description string `json:"description"`
	Source      string `json:"source"` // user, default or unset
	Value       any    `json:"value,omitempty"`
	Default     any    `json:"default,omitempty"`
}

// ConfigChanges are changes to the options of applications.
type ConfigChanges struct {
	Args []ConfigChange `json:"Args"`
}

// ConfigChange sets some options from text and resets others, in one change.
type ConfigChange struct {
	Application string            `json:"application"`
	Set         map[string]string `json:"config,omitempty"`
	Reset       []string          `json:"options,omitempty"`

	SetYAML string `json:"config-yaml,omitempty"` // as DeployArg.ConfigYAML
}

// SetCharmArgs moves an application to another of the model's charms.
type SetCharmArgs struct {
	Application string            `json:"application"`
	CharmURL    string            `json:"charm-url"`
	Config      map[string]string `json:"config-settings,omitempty"`
	ConfigYAML  string            `json:"config-settings-yaml,omitempty"` // as DeployArg.ConfigYAML
	ForceUnits  bool              `json:"force-units"`                    // also refresh units that have a failed hook
	Force       bool              `json:"force"`                          // accept any LXD profile

	// These are for a charm from the hub. The origin has the channel, and the base of the application's new machines.
	Origin    CharmOrigin `json:"charm-origin,omitzero"`
	ForceBase bool        `json:"force-base,omitempty"`

	Storage   map[string]StorageDirective `json:"storage-constraints,omitempty"`
	Resources map[string]string           `json:"resource-ids,omitempty"` // pending IDs, by name
}

// AddUnitsArgs are units to add.
type AddUnitsArgs struct {
	Application string      `json:"application"`
	Units       int         `json:"num-units"`
	Placement   []Placement `json:"placement,omitempty"`
}

// UnitNames are the units that were added.
type UnitNames struct {
	Units []string `json:"units"`
}

// DestroyUnitArgs are units to remove.
type DestroyUnitArgs struct {
	Units []DestroyUnitArg `json:"units"`
}

// DestroyUnitArg is a unit to remove. With Force, no more of its hooks are run.
type DestroyUnitArg struct {
	Tag    string `json:"unit-tag"`
	Force  bool   `json:"force"`
	DryRun bool   `json:"dry-run"` // only check that it could be removed
}

// DestroyApplicationArgs are applications to remove.
type DestroyApplicationArgs struct {
	Applications []DestroyApplicationArg `json:"applications"`
}

// DestroyApplicationArg is an application to remove. With Force, no more of its hooks are run.
type DestroyApplicationArg struct {
	Tag   string `json:"application-tag"`
	Force bool   `json:"force"`

	DryRun bool `json:"dry-run,omitempty"` // only check that it could be removed
}

// ResolveArgs resolves the failed hooks of the given units, or of all units.
type ResolveArgs struct {
	Tags  Entities `json:"tags"`
	All   bool     `json:"all"`
	Retry bool     `json:"retry"`
}

// RelationArgs names a relation by its endpoints, each APP or APP:NAME.
type RelationArgs struct {
	Endpoints []string `json:"endpoints"`
	Via       []string `json:"via-cidrs,omitempty"` // the source CIDRs of this model's units, as the offer sees them
	Force     bool     `json:"force,omitempty"`     // remove it without waiting for units to leave

	ID *int `json:"relation-id,omitempty"` // names the relation to remove, if there are no endpoints
}

// RelationEndpoints are the endpoints of a new relation, by application.
type RelationEndpoints struct {
	Endpoints map[string]Endpoint `json:"endpoints"`
}

// Endpoint is one side of a relation.
type Endpoint struct {
	Name      string `json:"name"`
	Role      string `json:"role"`
	Interface string `json:"interface"`
	Scope     string `json:"scope"`
}

// UnitInfo is a unit and the data in its relations.
type UnitInfo struct {
	Tag             string         `json:"tag"`
	WorkloadVersion string         `json:"workload-version"`
	Machine         string         `json:"machine,omitempty"`
	OpenedPorts     []string       `json:"opened-ports"`
	PublicAddress   string         `json:"public-address,omitempty"`
	Charm           string         `json:"charm"`
	Leader          bool           `json:"leader,omitempty"`
	Life            string         `json:"life,omitempty"`
	Relations       []RelationData `json:"relation-data,omitempty"`
}

// RelationData is what a unit can see of one relation.
type RelationData struct {
	ID              int               `json:"relation-id"`
	Endpoint        string            `json:"endpoint"`
	RelatedEndpoint string            `json:"related-endpoint"`
	CrossModel      bool              `json:"cross-model"`
	ApplicationData map[string]string `json:"ApplicationData"`

	// Units has the other side's units. In a peer relation it also has the unit itself.
	Units map[string]UnitRelationData `json:"unit-relation-data"`
}

// UnitRelationData is one unit's data in a relation.
type UnitRelationData struct {
	InScope bool              `json:"InScope"`
	Data    map[string]string `json:"UnitData"`
}
