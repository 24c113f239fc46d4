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

// WatchProvider follows the config of the model's provider.
func (c ProvisionerClient) WatchProvider(ctx context.Context) iter.Seq2[provider.Config, error] {
	return watch(ctx, c.Conn, provisionerWatchProvider)
}

// Provider reads the config of the model's provider.
func (c ProvisionerClient) Provider(ctx context.Context) (provider.Config, error) {
	return get(ctx, c.Conn, provisionerProvider)
}

// Machines is the wanted state of all of a model's machines.
type Machines struct {
	Revision Revision `json:"revision"`
	Model    Model    `json:"model"`

	// List has every machine, in order of ID.
	List []MachineInstance `json:"list"`
}

// MachineInstance is a machine and the instance recorded for it.
type MachineInstance struct {
	ID   string `json:"id"`
	Life Life   `json:"life"`

	// Manual marks a host that was enrolled, which the cloud knows nothing of.
	Manual bool `json:"manual,omitempty"`

	// Attempt grows whenever an earlier failure should be forgotten.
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

// WatchMachines follows the model's machines.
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

// SetInstance records a machine's instance, which lets its agent log in, or what has
// changed about it.
func (c ProvisionerClient) SetInstance(ctx context.Context, instance provider.Instance) error {
	return send(ctx, c.Conn, provisionerSetInstance, instance)
}

// ForgetInstance says that a machine's instance has vanished, so that it needs another.
func (c ProvisionerClient) ForgetInstance(ctx context.Context, instance provider.Instance) error {
	return send(ctx, c.Conn, provisionerForgetInstance, instance)
}

// FailMachine shows why a machine's instance could not be started or stopped.
func (c ProvisionerClient) FailMachine(ctx context.Context, failure MachineFailure) error {
	return send(ctx, c.Conn, provisionerFailMachine, failure)
}

// RemoveMachine removes a dead machine from the model.
func (c ProvisionerClient) RemoveMachine(ctx context.Context, id string) error {
	return send(ctx, c.Conn, provisionerRemoveMachine, id)
}
