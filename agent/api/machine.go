package api

import (
	"context"
	"iter"
)

// MachineClient has the calls of a machine agent.
type MachineClient struct{ *Conn }

// Machine returns the calls of a machine agent.
func (c *Conn) Machine() MachineClient { return MachineClient{c} }

// Machine is the desired state of a machine.
type Machine struct {
	Revision Revision `json:"revision"`
	Life     Life     `json:"life"`

	// Units has the life of each unit that belongs on the machine, by name.
	Units map[string]Life `json:"units"`
}

// Watch watches the machine.
func (c MachineClient) Watch(ctx context.Context) iter.Seq2[Machine, error] {
	return watch(ctx, c.Conn, machineWatch)
}

// Read returns the machine's desired state.
func (c MachineClient) Read(ctx context.Context) (Machine, error) {
	return get(ctx, c.Conn, machineRead)
}

// EnsureDead marks a dying machine as dead, once its agent has finished cleaning up.
func (c MachineClient) EnsureDead(ctx context.Context) error {
	return send(ctx, c.Conn, machineEnsureDead, none{})
}

// Credentials are the first password of a machine or a unit.
type Credentials struct {
	Name     string `json:"name"`
	Password string `json:"password"`

	// KeepProgress is for a unit that has lost its password, but not its other files. The unit carries on where it
	// was, and is not installed again.
	KeepProgress bool `json:"keep-progress,omitempty"`
}

// Failure says why a unit could not be set up.
type Failure struct {
	Name    string `json:"name"`
	Message string `json:"message"`
}

// UnpreparedUnits returns those of the machine's units that have no password yet.
func (c MachineClient) UnpreparedUnits(ctx context.Context) ([]string, error) {
	return get(ctx, c.Conn, machineUnpreparedUnits)
}

// PrepareUnit sets the first password of one of the machine's units.
func (c MachineClient) PrepareUnit(ctx context.Context, unit Credentials) error {
	return send(ctx, c.Conn, machinePrepareUnit, unit)
}

// FailUnit puts one of the machine's units in error, until the unit's agent sets another status.
func (c MachineClient) FailUnit(ctx context.Context, failure Failure) error {
	return send(ctx, c.Conn, machineFailUnit, failure)
}

// RemoveUnit removes a dead unit of the machine from the model.
func (c MachineClient) RemoveUnit(ctx context.Context, name string) error {
	return send(ctx, c.Conn, machineRemoveUnit, name)
}
