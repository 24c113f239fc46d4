package params

import (
	"fmt"
	"strings"

	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/internal/wire/constraints"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func machineManager[P, R any](method string) rpc.Method[P, R] {
	return rpc.Method[P, R]{Facade: "MachineManager", Version: 10, Method: method}
}

// The MachineManager facade.
var (
	AddMachines       = machineManager[AddMachinesArgs, AddedMachines]("AddMachines")
	DestroyMachines   = machineManager[DestroyMachinesArgs, Removals]("DestroyMachineWithParams")
	RetryProvisioning = machineManager[RetryProvisioningArgs, Outcomes]("RetryProvisioning")
)

// Methods of other facades, for constraints and for exposing applications.
var (
	GetModelConstraints = rpc.Method[rpc.None, Constraints]{
		Facade: "ModelConfig", Version: 3, Method: "GetModelConstraints",
	}
	SetModelConstraints = rpc.Method[Constraints, rpc.None]{
		Facade: "ModelConfig", Version: 3, Method: "SetModelConstraints",
	}
	GetConstraints = application[Entities, Results[ConstraintsResult]]("GetConstraints")
	SetConstraints = application[Constraints, rpc.None]("SetConstraints")
	Expose         = application[ExposeArgs, rpc.None]("Expose")
	Unexpose       = application[UnexposeArgs, rpc.None]("Unexpose")
)

// GetTraits says what the model's provider can do.
var GetTraits = rpc.Method[rpc.None, provider.Traits]{Facade: "Plenum", Version: 1, Method: "Traits"}

// AddMachinesArgs are machines to add.
type AddMachinesArgs struct {
	Machines []AddMachineArg `json:"params"`
}

// AddMachineArg is a machine to start or, if it has an InstanceID, a host to enrol.
type AddMachineArg struct {
	Base        Base              `json:"base,omitzero"`
	Constraints constraints.Value `json:"constraints,omitzero"`

	InstanceID string    `json:"instance-id,omitempty"` // manual:HOST
	Addresses  []Address `json:"addresses,omitempty"`
	Hardware   Hardware  `json:"hardware-characteristics,omitzero"`

	// These are not supported. They are decoded so that a request which sets them can be refused.
	Placement     *Placement `json:"placement,omitempty"`
	ContainerType string     `json:"container-type,omitempty"`
	Disks         []struct{} `json:"disks,omitempty"`
}

// Address is an IP address or a host's name.
type Address struct {
	Value string `json:"value"`
}

// Hardware describes a machine's hardware.
type Hardware struct {
	Arch     string `json:"arch,omitempty"`
	Cores    uint64 `json:"cpu-cores,omitempty"`
	Mem      uint64 `json:"mem,omitempty"`       // in MiB
	RootDisk uint64 `json:"root-disk,omitempty"` // in MiB
}

// String returns the hardware as status shows it, such as "arch=amd64 cores=2 mem=4096M".
func (h Hardware) String() string {
	var known []string
	add := func(format string, n uint64) {
		if n > 0 {
			known = append(known, fmt.Sprintf(format, n))
		}
	}
	if h.Arch != "" {
		known = append(known, "arch="+h.Arch)
	}
	add("cores=%d", h.Cores)
	add("mem=%dM", h.Mem)
	add("root-disk=%dM", h.RootDisk)
	return strings.Join(known, " ")
}

// AddedMachines has an item for each machine that was asked for.
type AddedMachines struct {
	Machines []AddedMachine `json:"machines"`
}

// AddedMachine is a new machine's ID or an error.
type AddedMachine struct {
	ID string `json:"machine"`
	Outcome
}

// DestroyMachinesArgs are machines to remove. With Force, their units are removed too.
type DestroyMachinesArgs struct {
	Tags  []string `json:"machine-tags"`
	Force bool     `json:"force"`

	DryRun bool `json:"dry-run,omitempty"` // only check that they could be removed
	Keep   bool `json:"keep,omitempty"`    // leave their instances in the cloud, until the model is destroyed
}

// RetryProvisioningArgs names machines by tag. With All, it selects every machine that has failed.
type RetryProvisioningArgs struct {
	Tags []string `json:"machines,omitempty"`
	All  bool     `json:"all"`
}

// Constraints are those of a model or an application.
type Constraints struct {
	Application string            `json:"application,omitempty"`
	Constraints constraints.Value `json:"constraints"`
}

// ConstraintsResult is an application's constraints.
type ConstraintsResult struct {
	Constraints constraints.Value `json:"constraints"`
	Outcome
}

// ExposeArgs says who may reach an application, by endpoint. An empty name, or an empty map, means all endpoints.
type ExposeArgs struct {
	Application string                     `json:"application"`
	Endpoints   map[string]ExposedEndpoint `json:"exposed-endpoints,omitempty"`
}

// ExposedEndpoint is who may reach an endpoint. No CIDRs means anyone.
type ExposedEndpoint struct {
	CIDRs  []string `json:"expose-to-cidrs,omitempty"`
	Spaces []string `json:"expose-to-spaces,omitempty"` // not supported, and refused if set
}

// UnexposeArgs names exposed endpoints. None means all.
type UnexposeArgs struct {
	Application string   `json:"application"`
	Endpoints   []string `json:"exposed-endpoints,omitempty"`
}

// LXDProfile is a charm's profile, as applied to a machine.
type LXDProfile struct {
	Description string                       `json:"description"`
	Config      map[string]string            `json:"config,omitempty"`
	Devices     map[string]map[string]string `json:"devices,omitempty"`
}
