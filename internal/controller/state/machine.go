package state

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/rpc"
)

var machines = store.NewKind[machineDoc]("machine")

type machineDoc struct {
	ID       string            `json:"id"`
	Life     api.Life          `json:"life"`
	Units    []string          `json:"units,omitempty"`
	Instance provider.Instance `json:"instance,omitzero"`
}

func (m machineDoc) address() string {
	if len(m.Instance.Addresses) == 0 {
		return ""
	}
	return m.Instance.Addresses[0]
}

func (v View) machine(id string) (machineDoc, error) { return find(v, machines, "machine", id) }

// allMachines returns the machines in the order of their IDs as numbers.
func (v View) allMachines() []machineDoc {
	return slices.SortedFunc(values(machines.All(v)), func(a, b machineDoc) int {
		return cmp.Or(cmp.Compare(len(a.ID), len(b.ID)), cmp.Compare(a.ID, b.ID))
	})
}

func (t *Txn) addMachine() string {
	id := strconv.Itoa(t.next("machine"))
	machines.Put(t, id, machineDoc{ID: id, Life: api.Alive})
	t.putStatus(instanceStatus, id, api.Status{Code: api.StatusPending})
	t.putStatus(machineAgentStatus, id, api.Status{Code: api.StatusPending})
	t.stamp(machinesScope, agentScope(id))
	return id
}

// retireMachine begins to remove a machine that has no units left.
func (t *Txn) retireMachine(m machineDoc) {
	if m.Instance.ID == "" {
		t.setMachineLife(m, api.Dead) // there is no agent to wait for
	} else {
		t.setMachineLife(m, api.Dying)
	}
}

func (t *Txn) setMachineLife(m machineDoc, life api.Life) {
	m.Life = life
	machines.Put(t, m.ID, m)
	t.stamp(machinesScope, agentScope(m.ID))
}

// Machine returns a machine's wanted state.
func (v View) Machine(self string) (api.Machine, error) {
	m, err := v.machine(self)
	wanted := api.Machine{Revision: v.stamped(agentScope(self)), Life: m.Life, Units: map[string]api.Life{}}
	for _, name := range m.Units {
		wanted.Units[name] = units.Value(v, name).Life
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

// hostedUnit returns a unit for the agent of its own machine, and for no other.
func (v View) hostedUnit(machine, name string) (unitDoc, error) {
	if !slices.Contains(machines.Value(v, machine).Units, name) {
		return unitDoc{}, fmt.Errorf("unit %q %w on machine %s", name, rpc.NotFound, machine)
	}
	return v.unit(name)
}

// PrepareUnit sets the first password of a machine's unit.
func (t *Txn) PrepareUnit(self string, unit api.Credentials) error {
	if _, err := t.hostedUnit(self, unit.Name); err != nil {
		return err
	}
	if _, err := t.liveUnit(unit.Name); err != nil {
		return err
	}
	if progress.Value(t, unit.Name).Sequence == 0 {
		t.putStatus(workloadStatus, unit.Name, api.Status{Code: api.StatusWaiting, Message: "agent initialising"})
	}
	return t.SetPassword(unit.Name, unit.Password)
}

// FailUnit puts in error a unit whose agent a machine could not set up.
func (t *Txn) FailUnit(self string, failure api.Failure) error {
	if _, err := t.hostedUnit(self, failure.Name); err != nil {
		return err
	}
	// With no uniter to catch up, the deployer speaks for it.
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

// Machines returns the wanted state of all machines.
func (v View) Machines() (api.Machines, error) {
	all := api.Machines{Revision: v.stamped(modelScope, machinesScope), Model: v.Model()}
	for _, m := range v.allMachines() {
		all.List = append(all.List, api.MachineInstance{ID: m.ID, Life: m.Life, Instance: m.Instance.ID})
	}
	return all, nil
}

// unprovisioned returns a machine that is waiting for its instance.
func (v View) unprovisioned(id string) (machineDoc, error) {
	m, err := v.machine(id)
	switch {
	case err != nil:
	case m.Life == api.Dead:
		err = fmt.Errorf("machine %s is %w", id, rpc.Dead)
	case m.Instance.ID != "":
		err = invalid("machine %s already has the instance %s", id, m.Instance.ID)
	}
	return m, err
}

// PrepareMachine sets the first password of a machine that has no instance yet.
func (t *Txn) PrepareMachine(machine api.Credentials) error {
	if _, err := t.unprovisioned(machine.Name); err != nil {
		return err
	}
	return t.SetPassword(machine.Name, machine.Password)
}

// SetInstance records a machine's instance.
func (t *Txn) SetInstance(instance provider.Instance) error {
	m, err := t.unprovisioned(instance.Machine)
	if err != nil {
		return err
	}
	if instance.ID == "" {
		return invalid("the instance of machine %s has no ID", m.ID)
	}
	m.Instance = instance
	machines.Put(t, m.ID, m)
	t.putStatus(instanceStatus, m.ID, api.Status{Code: api.StatusRunning})
	return nil
}

// FailMachine shows why a machine's instance could not be started or stopped.
func (t *Txn) FailMachine(failure api.Failure) error {
	if _, err := t.machine(failure.Name); err != nil {
		return err
	}
	return t.setStatus(instanceStatus, failure.Name, api.Status{Code: api.StatusError, Message: failure.Message})
}

// RemoveMachine removes a dead machine.
func (t *Txn) RemoveMachine(id string) error {
	m, err := t.machine(id)
	if err != nil {
		return err
	}
	if m.Life != api.Dead {
		return invalid("machine %s is not dead", id)
	}
	machines.Delete(t, id)
	t.removeAgent(id)
	t.removeStatus(id, instanceStatus, machineAgentStatus)
	return nil
}
