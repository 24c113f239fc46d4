package state

import (
	"fmt"
	"slices"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/constraints"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

var machines = store.NewKind[machineDoc]("machine")

type machineDoc struct {
	ID       string            `json:"id"`
	Life     api.Life          `json:"life"`
	Units    []string          `json:"units,omitempty"`
	Instance provider.Instance `json:"instance,omitzero"`
	Actions  []string          `json:"actions,omitempty"` // the IDs of unfinished actions

	// These describe the wanted instance. Manual marks an existing host that was enrolled.
	Base        string            `json:"base,omitempty"`
	Constraints constraints.Value `json:"constraints,omitzero"`
	Manual      bool              `json:"manual,omitempty"`
	Attempt     int               `json:"attempt,omitempty"`
	Vanished    string            `json:"vanished,omitempty"` // the ID of the last instance that vanished

	Keys []string `json:"keys,omitempty"` // the SSH keys that it has besides the model's

	TakesProfiles bool               `json:"takes-profiles,omitempty"`
	Profiles      []api.CharmProfile `json:"profiles,omitempty"` // the profiles that have been applied
}

func (m machineDoc) address() string {
	if len(m.Instance.Addresses) == 0 {
		return ""
	}
	return m.Instance.Addresses[0]
}

func (v View) machine(id string) (machineDoc, error) { return find(v, machines, "machine", id) }

// allMachines returns the machines in numeric order.
func (v View) allMachines() []machineDoc {
	return slices.SortedFunc(values(machines.All(v)), func(a, b machineDoc) int {
		return natural.Compare(a.ID, b.ID)
	})
}

// DestroyMachine begins to remove a machine. With force, it also removes the machine's units without running
// their hooks, and does not wait for the machine's agent.
func (t *Txn) DestroyMachine(id string, force bool) error {
	m, err := t.machine(id)
	if err != nil || m.Life == api.Dead {
		return err
	}
	if !force {
		if len(m.Units) > 0 {
			return invalid("machine %s has unit %q assigned: remove the unit first, or use --force", id, m.Units[0])
		}
		t.retireMachine(m)
		return nil
	}
	for _, name := range m.Units {
		t.destroyUnit(name, true)
	}
	t.setMachineLife(machines.Value(t, id), api.Dead)
	return nil
}

// retireMachine begins to remove a machine that has no units left.
func (t *Txn) retireMachine(m machineDoc) {
	if m.Instance.ID == "" || (m.Manual && t.status(machineAgentStatus, m.ID).Code == api.StatusPending) {
		t.setMachineLife(m, api.Dead) // there is no agent to wait for
	} else {
		t.setMachineLife(m, api.Dying)
	}
}

func (t *Txn) setMachineLife(m machineDoc, life api.Life) {
	t.MarkRemoval()
	m.Life = life
	t.newAttempt(m)
	t.stamp(agentScope(m.ID))
	if life == api.Dead {
		t.stampFirewall()
		t.failActions(m.ID, "the machine was removed")
	}
}

// Machine returns a machine's wanted state.
func (v View) Machine(self string) (api.Machine, error) {
	m, err := v.machine(self)
	wanted := api.Machine{Revision: v.stamped(agentScope(self)), Life: m.Life, Units: map[string]api.Life{}}
	for _, name := range m.Units {
		wanted.Units[name] = units.Shared(v, name).Life
	}
	return wanted, err
}

// EnsureMachineDead records that the agent of a dying machine is done.
func (t *Txn) EnsureMachineDead(self string) error {
	m, err := t.machine(self)
	if err != nil {
		return err
	}
	if m.Life == api.Alive {
		return invalid("machine %s is not being removed", self)
	}
	t.setMachineLife(m, api.Dead)
	return nil
}

// hostedUnit returns a unit only if it is on the given machine.
func (v View) hostedUnit(machine, name string) (unitDoc, error) {
	if !slices.Contains(machines.Shared(v, machine).Units, name) {
		return unitDoc{}, fmt.Errorf("unit %q %w on machine %s", name, rpc.NotFound, machine)
	}
	return v.unit(name)
}

// UnpreparedUnits returns the machine's units that have no password yet.
func (v View) UnpreparedUnits(self string) ([]string, error) {
	m, err := v.machine(self)
	return slices.DeleteFunc(m.Units, func(name string) bool { return agents.Value(v, name).PasswordHash != "" }), err
}

// PrepareUnit sets the first password of a machine's unit. If the unit has run before, it is reset, unless
// KeepProgress is set.
func (t *Txn) PrepareUnit(self string, unit api.Credentials) error {
	if _, err := t.hostedUnit(self, unit.Name); err != nil {
		return err
	}
	if _, err := t.liveUnit(unit.Name); err != nil {
		return err
	}
	if unit.KeepProgress {
		return t.SetPassword(unit.Name, unit.Password)
	}
	// This happens when a backup is restored that was made before the unit was removed.
	if progress.Has(t, unit.Name) {
		t.resetUnit(unit.Name, "its files are gone")
	}
	t.putStatus(workloadStatus, unit.Name, api.Status{Code: api.StatusWaiting, Message: "agent initialising"})
	return t.SetPassword(unit.Name, unit.Password)
}

// FailUnit puts a unit in error because its machine could not set up the unit's agent.
func (t *Txn) FailUnit(self string, failure api.Failure) error {
	if _, err := t.hostedUnit(self, failure.Name); err != nil {
		return err
	}
	// The unit has no uniter to report a handled revision, so the deployer reports it.
	revision, _ := t.UnitRevision(failure.Name)
	status := api.Status{Code: api.StatusError, Message: failure.Message}
	return t.SetHandled(failure.Name, api.Handled{By: api.ByUniter, Revision: revision, Status: &status})
}

// RemoveUnit removes a machine's dead unit.
func (t *Txn) RemoveUnit(self, name string) error {
	u, err := t.hostedUnit(self, name)
	if err != nil {
		return err
	}
	if u.Life != api.Dead {
		return invalid("unit %s is not dead", name)
	}
	t.removeUnit(u)
	return nil
}
