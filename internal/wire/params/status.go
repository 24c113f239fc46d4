package params

import (
	"slices"
	"time"

	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// The Client facade.
var (
	GetFullStatus = rpc.Method[rpc.None, FullStatus]{Facade: "Client", Version: 8, Method: "FullStatus"}
	StatusHistory = rpc.Method[HistoryRequests, Results[History]]{Facade: "Client", Version: 8, Method: "StatusHistory"}
)

// FullStatus is a whole model at one moment.
type FullStatus struct {
	Model        ModelStatus                  `json:"model"`
	Machines     map[string]MachineStatus     `json:"machines"`
	Applications map[string]ApplicationStatus `json:"applications"`
	Relations    []RelationStatus             `json:"relations"`
	Offers       map[string]OfferStatus       `json:"offers"`
	Saas         map[string]SaasStatus        `json:"remote-applications"`
	Timestamp    time.Time                    `json:"controller-timestamp"`

	// These are nil unless they were asked for, and the controller is recent enough.
	Storage     []StorageDetails `json:"storage,omitzero"`
	Filesystems []Filesystem     `json:"filesystems,omitzero"`
}

// Status is the status of one entity.
type Status struct {
	Status  string    `json:"status"`
	Info    string    `json:"info"`
	Since   time.Time `json:"since,omitzero"`
	Version string    `json:"version"`
	Life    string    `json:"life"` // empty while alive
	Kind    string    `json:"kind"` // set only in a history
}

// ModelStatus is the model itself.
type ModelStatus struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	CloudTag string `json:"cloud-tag"`
	Version  string `json:"version"`
	Status   Status `json:"model-status"`
}

// MachineStatus is a machine.
type MachineStatus struct {
	ID             string   `json:"id"`
	InstanceID     string   `json:"instance-id"`
	AgentStatus    Status   `json:"agent-status"`
	InstanceStatus Status   `json:"instance-status"`
	DNSName        string   `json:"dns-name"`
	Addresses      []string `json:"ip-addresses"`
	Hostname       string   `json:"hostname"`
	Base           Base     `json:"base"`
	Constraints    string   `json:"constraints"`
	Hardware       string   `json:"hardware"`

	Modification Status                `json:"modification-status"`
	Profiles     map[string]LXDProfile `json:"lxd-profiles,omitempty"`
}

// Summary returns the one status that says most about a machine.
func (m MachineStatus) Summary() Status {
	switch {
	case m.InstanceStatus.Status == "error", m.InstanceStatus.Status == "stopped":
		return m.InstanceStatus
	case m.Modification.Status == "error":
		return m.Modification
	}
	return m.AgentStatus
}

// ApplicationStatus is an application. A subordinate's units are under their principals.
type ApplicationStatus struct {
	Charm            string                     `json:"charm"` // local:NAME-REVISION or ch:ARCH/NAME-REVISION
	CharmChannel     string                     `json:"charm-channel,omitempty"`
	CanUpgradeTo     string                     `json:"can-upgrade-to"` // a URL, or empty
	CharmRevision    int                        `json:"charm-rev"`
	CharmVersion     string                     `json:"charm-version"`
	Base             Base                       `json:"base"`
	Exposed          bool                       `json:"exposed"`
	ExposedEndpoints map[string]ExposedEndpoint `json:"exposed-endpoints,omitempty"`
	Life             string                     `json:"life"` // empty while alive
	Status           Status                     `json:"status"`
	WorkloadVersion  string                     `json:"workload-version"`
	Relations        map[string][]string        `json:"relations"` // the related applications, by endpoint
	SubordinateTo    []string                   `json:"subordinate-to"`
	Units            map[string]UnitStatus      `json:"units"`
}

// UnitStatus is a unit. A failed hook shows as workload "error" with agent "idle".
type UnitStatus struct {
	AgentStatus     Status                `json:"agent-status"`
	WorkloadStatus  Status                `json:"workload-status"`
	WorkloadVersion string                `json:"workload-version"`
	Machine         string                `json:"machine"` // empty for a subordinate
	Leader          bool                  `json:"leader"`
	PublicAddress   string                `json:"public-address"`
	OpenedPorts     []string              `json:"opened-ports"`
	Charm           string                `json:"charm"` // set while it differs from the application's
	Subordinates    map[string]UnitStatus `json:"subordinates"`
}

// RelationStatus is a relation.
type RelationStatus struct {
	ID        int              `json:"id"`
	Key       string           `json:"key"`
	Interface string           `json:"interface"`
	Scope     string           `json:"scope"`
	Status    Status           `json:"status"`
	Endpoints []EndpointStatus `json:"endpoints"`
}

// EndpointStatus is one side of a relation.
type EndpointStatus struct {
	Application string `json:"application"`
	Name        string `json:"name"`
	Role        string `json:"role"`
	Subordinate bool   `json:"subordinate"`
}

// HistoryRequests ask for past statuses.
type HistoryRequests struct {
	Requests []HistoryRequest `json:"requests"`
}

// HistoryRequest asks for the past statuses of a unit, application or machine.
type HistoryRequest struct {
	Tag string `json:"tag"`

	// Kind is workload, juju-unit, application, machine or juju-machine. It may also be "unit", for both workload and
	// juju-unit, or empty, for every kind that the entity has.
	Kind   string        `json:"historyKind"`
	Filter HistoryFilter `json:"filter"`
}

// HistoryFilter selects past statuses. A field that is not set keeps them all.
type HistoryFilter struct {
	Size    int           `json:"size"`              // keeps this many of the latest
	Date    time.Time     `json:"date,omitzero"`     // keeps those from this time on
	Delta   time.Duration `json:"delta,omitempty"`   // keeps those that are at most this old
	Exclude []string      `json:"exclude,omitempty"` // leaves out those with one of these messages
}

// Apply returns the statuses that the filter keeps. They must be oldest first.
func (f HistoryFilter) Apply(past []Status, now time.Time) []Status {
	past = slices.DeleteFunc(past, func(s Status) bool {
		return s.Since.Before(f.Date) || f.Delta > 0 && now.Sub(s.Since) > f.Delta || slices.Contains(f.Exclude, s.Info)
	})
	if f.Size > 0 {
		past = past[max(0, len(past)-f.Size):]
	}
	return past
}

// History is past statuses, oldest first.
type History struct {
	History struct {
		Statuses []Status `json:"statuses"`
	} `json:"history"`
	Outcome
}
