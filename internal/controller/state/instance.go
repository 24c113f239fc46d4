package state

import (
	"fmt"
	"maps"
	"net/netip"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// Machines returns the wanted state of all machines.
func (v View) Machines() (api.Machines, error) {
	all := api.Machines{Revision: v.stamped(modelScope, machinesScope), Model: v.Model()}
	for _, m := range v.allMachines() {
		all.List = append(all.List, api.MachineInstance{
			ID: m.ID, Life: m.Life, Manual: m.Manual, Attempt: m.Attempt,
			Base: m.Base, Constraints: m.Constraints.ForProvider(), Instance: m.Instance,
		})
	}
	for id := range keptInstances.All(v) {
		all.Kept = append(all.Kept, id)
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

// SetInstance records a machine's new instance, or a change to its existing instance.
func (t *Txn) SetInstance(instance provider.Instance) error {
	if instance.ID == "" {
		return invalid("the instance of machine %s has no ID", instance.Machine)
	}
	m, err := t.unprovisioned(instance.Machine)
	if err != nil && m.Instance.ID != instance.ID {
		return err
	}
	if m.Instance.ID == "" {
		if err := t.checkInstanceIsFree(instance); err != nil {
			return err
		}
	}
	before := m
	m.Instance, m.TakesProfiles = instance, t.traits().Profiles && !instance.Virtual
	machines.Put(t, m.ID, m)
	t.stampFirewall()
	for _, unit := range m.Units {
		if m.address() != before.address() || m.TakesProfiles != before.TakesProfiles {
			t.stamp(agentScope(unit))
		}
		t.moveAddress(unit, before.address(), m.address())
	}

	status := api.Status{Code: api.StatusRunning}
	switch {
	case instance.State != "":
		status = api.Status{Code: api.StatusStopped, Message: "the instance is " + instance.State}
	case m.Vanished != "":
		status.Message = fmt.Sprintf("replaces the instance %s, which vanished", m.Vanished)
	}
	return t.setStatus(instanceStatus, m.ID, status)
}

// checkInstanceIsFree returns an error if another machine has recorded the same instance ID.
func (v View) checkInstanceIsFree(instance provider.Instance) error {
	for id, other := range machines.All(v) {
		if other.Instance.ID == instance.ID {
			return invalid("the cloud has given the instance ID %q to both machine %s and machine %s; "+
				"correct the cloud, or remove machine %[3]s", instance.ID, id, instance.Machine)
		}
	}
	return nil
}

// addressSettings returns the relation settings that give a unit's address.
func addressSettings(address string) api.Settings {
	if address == "" {
		return api.Settings{}
	}
	ip, err := netip.ParseAddr(address)
	if err != nil { // the host was enrolled by name
		return api.Settings{"private-address": address, "ingress-address": address}
	}
	return api.Settings{
		"private-address": ip.String(), "ingress-address": ip.String(),
		"egress-subnets": netip.PrefixFrom(ip, ip.BitLen()).String(),
	}
}

// moveAddress updates a unit's address in its relations. It keeps any address setting that the charm has overwritten.
func (t *Txn) moveAddress(unit, from, to string) {
	if from == to {
		return
	}
	t.stampSources(applicationOf(unit))
	old := addressSettings(from)
	for _, r := range t.relationsOf(applications.Value(t, applicationOf(unit))) {
		id := bagID(r.ID, unit)
		if !members.Value(t, id).InScope {
			continue
		}
		bag := api.Settings{}
		maps.Copy(bag, bags.Value(t, id))
		for key, value := range addressSettings(to) {
			if bag[key] == old[key] {
				bag[key] = value
			}
		}
		bags.Put(t, id, bag)
		t.editMember(r, unit, func(m *memberDoc) { m.Revision = api.Revision(t.Revision()) })
	}
}

// ForgetInstance records that a machine's instance has vanished. The machine gets a new instance, on which its
// units keep their names but otherwise start afresh.
func (t *Txn) ForgetInstance(instance provider.Instance) error {
	m, err := t.machine(instance.Machine)
	if err != nil || m.Instance.ID != instance.ID {
		return err
	}
	why := fmt.Sprintf("the instance %s vanished", instance.ID)
	m.Vanished, m.Instance, m.TakesProfiles, m.Profiles = instance.ID, provider.Instance{Machine: m.ID}, false, nil
	machines.Put(t, m.ID, m)
	agents.Delete(t, m.ID)
	t.putStatus(instanceStatus, m.ID, api.Status{Code: api.StatusPending, Message: why + "; starting another"})
	t.putStatus(machineAgentStatus, m.ID, api.Status{Code: api.StatusPending})
	t.removeStatus(m.ID, modificationStatus)
	t.stamp(machinesScope, agentScope(m.ID))
	t.stampFirewall()
	if m.Life == api.Dying {
		t.retireMachine(m)
	}
	t.failActions(m.ID, why)
	for _, name := range m.Units {
		t.resetUnit(name, why)
		t.stampSources(applicationOf(name))
	}
	for _, name := range m.Units {
		if units.Value(t, name).Life != api.Alive {
			t.destroyUnit(name, false) // immediate, because the unit now has no agent
		}
	}
	return nil
}

func (t *Txn) resetUnit(name, why string) {
	t.releaseUnit(name, why)
	t.editUnit(name, func(u *unitDoc) { u.Charm, u.WorkloadVersion, u.Resolved = "", "", "" })
	agents.Delete(t, name)
	progress.Delete(t, name)
	charmStates.Delete(t, name)
	t.putStatus(unitAgentStatus, name, api.Status{Code: api.StatusAllocating})
	t.putStatus(workloadStatus, name, api.Status{Code: api.StatusWaiting, Message: "waiting for machine: " + why})
}

// FailMachine records why a machine's instance could not be started or stopped. It ignores the failure of an
// outdated attempt.
func (t *Txn) FailMachine(failure api.MachineFailure) error {
	m, err := t.machine(failure.Machine)
	if err != nil || m.Attempt != failure.Attempt {
		return err
	}
	return t.setStatus(instanceStatus, m.ID, api.Status{Code: api.StatusError, Message: failure.Message})
}

// RetryProvisioning makes the provisioner retry a failed machine now.
func (t *Txn) RetryProvisioning(id string) error {
	m, err := t.machine(id)
	if err != nil {
		return err
	}
	if t.status(instanceStatus, id).Code != api.StatusError {
		return invalid("machine %s is not in an error state", id)
	}
	t.newAttempt(m)
	return nil
}

// RetryAllProvisioning makes the provisioner retry every failed machine now.
func (t *Txn) RetryAllProvisioning() error {
	for id, m := range machines.All(t) {
		if t.status(instanceStatus, id).Code == api.StatusError {
			t.newAttempt(m)
		}
	}
	return nil
}

// newAttempt resets the provisioner's backoff for a machine, and clears the last attempt's error.
func (t *Txn) newAttempt(m machineDoc) {
	m.Attempt++
	machines.Put(t, m.ID, m)
	t.stamp(machinesScope)
	if t.status(instanceStatus, m.ID).Code == api.StatusError {
		t.putStatus(instanceStatus, m.ID, api.Status{Code: api.StatusPending})
	}
}

// RemoveMachine removes a dead machine.
func (t *Txn) RemoveMachine(id string) error {
	t.MarkRemoval()
	m, err := t.machine(id)
	if err != nil {
		return err
	}
	if m.Life != api.Dead {
		return invalid("machine %s is not dead", id)
	}
	machines.Delete(t, id)
	t.removeAgent(id)
	t.removeStatus(id, instanceStatus, machineAgentStatus, modificationStatus, firewallStatus)
	t.stampFirewall()
	return nil
}
