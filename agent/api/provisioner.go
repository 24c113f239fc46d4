package api

import (
	"context"
	"iter"

	"github.com/plenum-agents/plenum/agent/provider"
)

// ProvisionerClient has the calls of the workers that a controller runs for a model.
type ProvisionerClient struct{ *Conn }

// Provisioner returns the calls of a model's own workers.
func (c *Conn) Provisioner() ProvisionerClient { return ProvisionerClient{c} }

// WatchProvider watches the config of the model's provider.
func (c ProvisionerClient) WatchProvider(ctx context.Context) iter.Seq2[provider.Config, error] {
	return watch(ctx, c.Conn, provisionerWatchProvider)
}

// Provider reads the config of the model's provider.
func (c ProvisionerClient) Provider(ctx context.Context) (provider.Config, error) {
	return get(ctx, c.Conn, provisionerProvider)
}

// Machines is the desired state of all of a model's machines.
type Machines struct {
	Revision Revision `json:"revision"`
	Model    Model    `json:"model"`

	// List has every machine, in order of ID.
	List []MachineInstance `json:"list"`

	// Kept has the IDs of removed or dying machines whose instances must be left as they are.
	Kept []string `json:"kept,omitempty"`
}

// MachineInstance is a machine and the instance recorded for it.
type MachineInstance struct {
	ID   string `json:"id"`
	Life Life   `json:"life"`

	// Manual marks an enrolled host, which is not an instance of the cloud.
	Manual bool `json:"manual,omitempty"`

	// Attempt increases whenever the provisioner should forget earlier failures and try again.
	Attempt int `json:"attempt,omitempty"`

	// Base and Constraints say what to start.
	Base        string               `json:"base,omitempty"`
	Constraints provider.Constraints `json:"constraints,omitzero"`

	// Instance has no ID until the machine is provisioned.
	Instance provider.Instance `json:"instance,omitzero"`
}

// MachineFailure says why a machine's instance could not be started or stopped.
type MachineFailure struct {
	Machine string `json:"machine"`
	Attempt int    `json:"attempt"`
	Message string `json:"message"`
}

// WatchMachines watches the model's machines.
func (c ProvisionerClient) WatchMachines(ctx context.Context) iter.Seq2[Machines, error] {
	return watch(ctx, c.Conn, provisionerWatchMachines)
}

// Machines reads the model's machines.
func (c ProvisionerClient) Machines(ctx context.Context) (Machines, error) {
	return get(ctx, c.Conn, provisionerMachines)
}

// PrepareMachine sets the first password of a machine that has no instance yet.
func (c ProvisionerClient) PrepareMachine(ctx context.Context, machine Credentials) error {
	return send(ctx, c.Conn, provisionerPrepareMachine, machine)
}

// SetInstance records or updates a machine's instance. The machine's agent can log in only once it has an instance.
func (c ProvisionerClient) SetInstance(ctx context.Context, instance provider.Instance) error {
	return send(ctx, c.Conn, provisionerSetInstance, instance)
}

// ForgetInstance records that a machine's instance has vanished, so that the machine gets a new one.
func (c ProvisionerClient) ForgetInstance(ctx context.Context, instance provider.Instance) error {
	return send(ctx, c.Conn, provisionerForgetInstance, instance)
}

// FailMachine records, in a machine's status, why its instance could not be started or stopped.
func (c ProvisionerClient) FailMachine(ctx context.Context, failure MachineFailure) error {
	return send(ctx, c.Conn, provisionerFailMachine, failure)
}

// RemoveMachine removes a dead machine from the model.
func (c ProvisionerClient) RemoveMachine(ctx context.Context, id string) error {
	return send(ctx, c.Conn, provisionerRemoveMachine, id)
}
