package params

import (
	"encoding/json"
	"time"

	"github.com/plenum-agents/plenum/internal/wire/constraints"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// The AllWatcher facade. A call names its watcher in the envelope's Id field.
var (
	WatchAll = rpc.Method[rpc.None, WatcherID]{Facade: "Client", Version: 8, Method: "WatchAll"}

	// NextDeltas returns the whole model on the first call. Later calls block until the model has changed.
	NextDeltas  = rpc.Method[rpc.None, Deltas]{Facade: "AllWatcher", Version: 3, Method: "Next"}
	StopWatcher = rpc.Method[rpc.None, rpc.None]{Facade: "AllWatcher", Version: 3, Method: "Stop"}
)

// WatcherID names a watcher on its connection.
type WatcherID struct {
	ID string `json:"watcher-id"`
}

// Deltas are changes to a model, in the order to apply them.
type Deltas struct {
	Deltas []Delta `json:"deltas"`
}

// Delta is a whole entity that has changed or gone. It is an array on the wire.
type Delta struct {
	Kind    string
	Removed bool
	Entity  json.RawMessage
}

// MarshalJSON is part of json.Marshaler.
func (d Delta) MarshalJSON() ([]byte, error) {
	if d.Removed {
		return json.Marshal([]any{d.Kind, "remove", d.Entity})
	}
	return json.Marshal([]any{d.Kind, "change", d.Entity})
}

// UnmarshalJSON is part of json.Unmarshaler.
func (d *Delta) UnmarshalJSON(data []byte) error {
	var verb string
	err := json.Unmarshal(data, &[]any{&d.Kind, &verb, &d.Entity})
	d.Removed = verb == "remove"
	return err
}

// The types below are the entities. Clients raise an exception for a missing key, so no field is omitted when empty.

// DeltaStatus is a Status with the field names that the AllWatcher uses.
type DeltaStatus struct {
	Current string    `json:"current"`
	Message string    `json:"message"`
	Since   time.Time `json:"since"`
	Version string    `json:"version"`
}

// InModel is part of every entity.
type InModel struct {
	ModelUUID string `json:"model-uuid"`
}

// ModelDelta is an entity of the kind "model".
type ModelDelta struct {
	InModel
	Name         string         `json:"name"`
	Life         string         `json:"life"`
	Owner        string         `json:"owner"`
	IsController bool           `json:"is-controller"`
	Config       map[string]any `json:"config"`
	Status       DeltaStatus    `json:"status"`
}

// MachineDelta is an entity of the kind "machine".
type MachineDelta struct {
	InModel
	ID             string         `json:"id"`
	InstanceID     string         `json:"instance-id"`
	Life           string         `json:"life"`
	AgentStatus    DeltaStatus    `json:"agent-status"`
	InstanceStatus DeltaStatus    `json:"instance-status"`
	Addresses      []DeltaAddress `json:"addresses"`
	Hostname       string         `json:"hostname"`
	Base           string         `json:"base"`
	Series         string         `json:"series"` // empty unless it runs Ubuntu
	Jobs           []string       `json:"jobs"`
	Hardware       Hardware       `json:"hardware-characteristics"`
}

// DeltaAddress is one of a machine's addresses.
type DeltaAddress struct {
	Value string `json:"value"`
	Type  string `json:"type"`
	Scope string `json:"scope"`
}

// ApplicationDelta is an entity of the kind "application".
type ApplicationDelta struct {
	InModel
	Name            string            `json:"name"`
	CharmURL        string            `json:"charm-url"`
	Life            string            `json:"life"`
	Exposed         bool              `json:"exposed"`
	Subordinate     bool              `json:"subordinate"`
	Status          DeltaStatus       `json:"status"`
	WorkloadVersion string            `json:"workload-version"`
	Config          map[string]any    `json:"config"`
	Constraints     constraints.Value `json:"constraints"`
	OwnerTag        string            `json:"owner-tag"`
	MinUnits        int               `json:"min-units"`
}

// UnitDelta is an entity of the kind "unit".
type UnitDelta struct {
	InModel
	Name           string           `json:"name"`
	Application    string           `json:"application"`
	CharmURL       string           `json:"charm-url"`
	Life           string           `json:"life"`
	Machine        string           `json:"machine-id"`
	Base           string           `json:"base"`
	AgentStatus    DeltaStatus      `json:"agent-status"`
	WorkloadStatus DeltaStatus      `json:"workload-status"`
	PublicAddress  string           `json:"public-address"`
	PrivateAddress string           `json:"private-address"`
	PortRanges     []DeltaPortRange `json:"port-ranges"`
	Subordinate    bool             `json:"subordinate"`
	Principal      string           `json:"principal"`
}

// DeltaPortRange is a range of ports that a unit has opened.
type DeltaPortRange struct {
	Protocol string `json:"protocol"`
	From     int    `json:"from-port"`
	To       int    `json:"to-port"`
}

// RelationDelta is an entity of the kind "relation".
type RelationDelta struct {
	InModel
	ID        int             `json:"id"`
	Key       string          `json:"key"`
	Endpoints []DeltaEndpoint `json:"endpoints"`
}

// DeltaEndpoint is one side of a relation.
type DeltaEndpoint struct {
	Application string   `json:"application-name"`
	Relation    Endpoint `json:"relation"`
}

// SaasDelta is an entity of the kind "remoteApplication".
type SaasDelta struct {
	InModel
	Name      string      `json:"name"`
	URL       string      `json:"offer-url"`
	OfferUUID string      `json:"offer-uuid"`
	Life      string      `json:"life"`
	Status    DeltaStatus `json:"status"`
}

// OfferDelta is an entity of the kind "applicationOffer". Clients keep one for each application.
type OfferDelta struct {
	InModel
	Application string `json:"application-name"`
	Name        string `json:"offer-name"`
}

// ActionDelta is an entity of the kind "action".
type ActionDelta struct {
	InModel
	ID        string          `json:"id"`
	Receiver  string          `json:"receiver"`
	Name      string          `json:"name"`
	Status    string          `json:"status"`
	Message   string          `json:"message"`
	Results   json.RawMessage `json:"results"`
	Enqueued  time.Time       `json:"enqueued"`
	Started   time.Time       `json:"started"`
	Completed time.Time       `json:"completed"`
}

// AnnotationDelta is an entity of the kind "annotation".
type AnnotationDelta struct {
	InModel
	Tag         string            `json:"tag"`
	Annotations map[string]string `json:"annotations"`
}
