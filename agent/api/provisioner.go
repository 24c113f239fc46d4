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
	return watch[provider.Config](ctx, c.Conn, "Provisioner.WatchProvider")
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
	ID       string `json:"id"`
	Life     Life   `json:"life"`
	Instance string `json:"instance,omitempty"` // empty until it is provisioned
}

// WatchMachines follows the model's machines.
func (c ProvisionerClient) WatchMachines(ctx context.Context) iter.Seq2[Machines, error] {
	return watch[Machines](ctx, c.Conn, "Provisioner.WatchMachines")
}

// Machines reads the model's machines.
func (c ProvisionerClient) Machines(ctx context.Context) (Machines, error) {
	return get[Machines](ctx, c.Conn, "Provisioner.Machines", nil)
}

// PrepareMachine sets the first password of a machine that has no instance yet.
func (c ProvisionerClient) PrepareMachine(ctx context.Context, machine Credentials) error {
	return c.call(ctx, "Provisioner.PrepareMachine", machine)
}

// SetInstance records a machine's instance, which lets its agent log in.
func (c ProvisionerClient) SetInstance(ctx context.Context, instance provider.Instance) error {
	return c.call(ctx, "Provisioner.SetInstance", instance)
}

// FailMachine shows why a machine's instance could not be started or stopped.
func (c ProvisionerClient) FailMachine(ctx context.Context, failure Failure) error {
	return c.call(ctx, "Provisioner.FailMachine", failure)
}

// RemoveMachine removes a dead machine from the model.
func (c ProvisionerClient) RemoveMachine(ctx context.Context, id string) error {
	return c.call(ctx, "Provisioner.RemoveMachine", id)
}
