// Package provider defines the interfaces that a cloud implements to give a model its machines.
//
// The provisioner decides what should exist, and may be killed at any moment. A
// provider only has to make each call safe to repeat, and to name everything that it
// creates after the model's UUID, so that it needs no other record to find those things again.
//
// These interfaces will not gain methods. Further capabilities are separate
// interfaces, which a Cloud may also implement.
package provider

import "context"

// Provider is a kind of cloud.
type Provider interface {
	// Validate refuses a config that Open could not use. For a change to a
	// model's settings, old is the config before it; for a new model it is nil.
	Validate(cfg Config, old *Config) error

	// Open returns the part of the cloud that belongs to one model. It is called
	// again whenever the config changes.
	Open(ctx context.Context, cfg Config) (Cloud, error)

	// Traits says what the provider can do.
	Traits() Traits
}

// Traits let a controller refuse or explain a request without opening the cloud.
// The zero value describes a cloud that starts instances of any size, separate from the
// controller's host, and has no optional capabilities.
type Traits struct {
	// Manual means that the provider cannot start or stop instances: its machines are enrolled.
	Manual bool

	// SharesHost means that the machines run on the controller's own host, whose system files must be left alone.
	SharesHost bool

	// Bridged means that the provider's instances reach the controller's host over a bridge, so the
	// controller listens on every interface. StartInstance gives each agent the host's
	// address on that bridge, by adding the line "controller-host: IP" to its config.
	Bridged bool

	// Firewall and Profiles mean that the provider's clouds implement the interfaces of those names.
	Firewall, Profiles bool

	// UnsupportedConstraints are the constraints that the provider ignores, such as "cpu-power".
	UnsupportedConstraints []string
}

// Config is a model as its provider sees it.
type Config struct {
	Type      string `json:"type"` // the name that the provider is registered under
	ModelUUID string `json:"model-uuid"`
	ModelName string `json:"model-name"`

	// Settings has all of the model's settings. A provider reads the keys that it knows.
	Settings map[string]string `json:"settings"`
}

// Cloud is one model's instances. Calls for different machines may overlap.
type Cloud interface {
	// Instances returns all of the model's instances, and no others. If the list might be wrong it
	// must return an error, since the caller stops instances based on it.
	Instances(ctx context.Context) ([]Instance, error)

	// StartInstance makes an instance for a machine and starts the agent on it.
	// Whatever a failed call leaves behind must be listed by Instances.
	StartInstance(ctx context.Context, params StartParams) (Instance, error)

	// StopInstance stops an instance and deletes it. It succeeds if the instance is already gone.
	StopInstance(ctx context.Context, id string) error

	// Destroy deletes everything that the provider has created for the model.
	Destroy(ctx context.Context) error
}

// StartParams describes the instance to start.
type StartParams struct {
	Machine string // the machine's ID

	// Base is the operating system to start, such as "ubuntu@24.04". If it is empty
	// the provider chooses.
	Base        string
	Constraints Constraints

	// AgentConfig is the text of the agent.conf to put, with mode 0600, in a data
	// directory on the instance.
	AgentConfig []byte

	// Binaries is a directory on the controller with plenumd and plenum-hook. To
	// start the agent, copy both to the instance and run:
	//
	//	plenumd start machine --data-dir DIR
	//
	// On an instance that is a host of its own, run this as root instead, with
	// AgentConfig as its input. It installs a service, in /var/lib/plenum/machine:
	//
	//	plenumd install machine
	Binaries string
}

// Instance is what a machine runs on.
type Instance struct {
	ID      string `json:"id"`
	Machine string `json:"machine"` // the ID of the machine that it was started for

	// Addresses are its IP addresses. Units use the first.
	Addresses []string `json:"addresses,omitempty"`
	Hostname  string   `json:"hostname,omitempty"`

	// Base is its operating system, such as "ubuntu@24.04".
	Base     string   `json:"base,omitempty"`
	Hardware Hardware `json:"hardware,omitzero"`

	// State is the cloud's word for an instance that exists but does not run, such as
	// "stopped". It is empty for a running instance.
	State string `json:"state,omitempty"`

	// Virtual is true for a virtual machine, and false for a container.
	Virtual bool `json:"virtual,omitempty"`
}

// Hardware describes an instance. A zero field is unknown.
type Hardware struct {
	Arch     string `json:"arch,omitempty"` // as Go names it, such as "amd64"
	Cores    uint64 `json:"cores,omitempty"`
	Mem      uint64 `json:"mem,omitempty"`       // in MiB
	RootDisk uint64 `json:"root-disk,omitempty"` // in MiB
}
