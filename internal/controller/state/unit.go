package state

import (
	"fmt"
	"slices"
	"strings"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// maxUnitsAtOnce is small enough that one transaction can add the units, each with a new machine.
const maxUnitsAtOnce = 250

var units = store.NewKind[unitDoc]("unit")

type unitDoc struct {
	Name         string   `json:"name"`
	Life         api.Life `json:"life"`
	Machine      string   `json:"machine"`
	Principal    string   `json:"principal,omitempty"`
	Subordinates []string `json:"subordinates,omitempty"`

	Charm           string           `json:"charm,omitempty"` // the charm that the unit has unpacked
	WorkloadVersion string           `json:"workload-version,omitempty"`
	Ports           []api.OpenedPort `json:"ports,omitempty"`
	Resolved        api.Resolution   `json:"resolved,omitempty"`
	Actions         []string         `json:"actions,omitempty"` // the IDs of unfinished actions
	Storage         []api.StorageID  `json:"storage,omitempty"`
	RemovedStorage  []api.StorageID  `json:"removed-storage,omitempty"` // until the uniter has deleted it

	Resources map[string]ResourceFile `json:"resources,omitempty"` // the files that it has fetched

	// StorageDetails may lack an instance that was made by release 0.1.0.
	StorageDetails map[api.StorageID]storageDetail `json:"storage-details,omitempty"`
}

func applicationOf(unit string) string {
	app, _, _ := strings.Cut(unit, "/")
	return app
}

func (v View) unit(name string) (unitDoc, error) { return find(v, units, "unit", name) }

// liveUnit returns a unit whose agent may still act.
func (v View) liveUnit(name string) (unitDoc, error) {
	u, err := v.unit(name)
	if err == nil && u.Life == api.Dead {
		err = fmt.Errorf("unit %s is %w", name, rpc.Dead)
	}
	return u, err
}

func (v View) hasAliveUnit(app string) bool {
	for _, u := range units.Under(v, app) {
		if u.Life == api.Alive {
			return true
		}
	}
	return false
}

// editUnit changes a unit and stamps it, so that its uniter sees the change.
func (t *Txn) editUnit(name string, edit func(*unitDoc)) {
	units.Edit(t, name, edit)
	t.stamp(agentScope(name))
}

// AddUnits adds units to an application, and returns their names. The first units go on the given machines, and
// the others on new machines.
func (t *Txn) AddUnits(name string, count int, onto []string) (added []string, err error) {
	app, err := t.aliveApplication(name)
	switch {
	case err != nil:
		return nil, err
	case app.Subordinate:
		return nil, invalid("%q is a subordinate: it gets its units by a relation to a principal", name)
	case count < 1 || count > maxUnitsAtOnce:
		return nil, invalid("cannot add %d units: the number must be from 1 to %d", count, maxUnitsAtOnce)
	case len(onto) > count:
		return nil, invalid("%d machines are given for %d units", len(onto), count)
	}
	for _, id := range onto {
		if m, err := t.machine(id); err != nil {
			return nil, err
		} else if m.Life != api.Alive {
			return nil, invalid("machine %s is being removed", id)
		}
	}
	for i := range count {
		if i == len(onto) {
			id, err := t.machineFor(app, onto)
			if err != nil {
				return nil, err
			}
			onto = append(slices.Clip(onto), id)
		}
		added = append(added, t.addUnit(name, onto[i], ""))
	}
	return added, nil
}

func (t *Txn) addUnit(app, machine, principal string) string {
	name := fmt.Sprintf("%s/%d", app, t.next("unit/"+app))
	u := unitDoc{Name: name, Life: api.Alive, Machine: machine, Principal: principal}
	t.reconcileStorage(&u)
	units.Put(t, name, u)
	machines.Edit(t, machine, func(m *machineDoc) { m.Units = append(m.Units, name) })
	t.putStatus(unitAgentStatus, name, api.Status{Code: api.StatusAllocating})
	t.putStatus(workloadStatus, name, api.Status{Code: api.StatusWaiting, Message: "waiting for machine"})
	t.stamp(agentScope(name), agentScope(machine))
	t.stampSources(app)
	return name
}

// DestroyUnit begins to remove a unit. With force, the unit is removed immediately, without running hooks or
// waiting for its agent.
func (t *Txn) DestroyUnit(name string, force bool) error {
	u, err := t.unit(name)
	if err != nil {
		return err
	}
	if u.Principal != "" && u.Life == api.Alive {
		return invalid("unit %s is a subordinate: remove its relation to %s instead", name, applicationOf(u.Principal))
	}
	t.destroyUnit(name, force)
	return nil
}

func (t *Txn) destroyUnit(name string, force bool) {
	t.MarkRemoval()
	u, found := units.Get(t, name)
	if !found {
		return
	}
	if u.Life == api.Alive {
		t.editUnit(name, func(u *unitDoc) { u.Life = api.Dying })
		t.stamp(agentScope(u.Machine))
		t.departRelations(name)
	}
	for _, subordinate := range u.Subordinates {
		t.destroyUnit(subordinate, force)
	}
	if deployed := agents.Value(t, name).PasswordHash != ""; deployed && !force {
		return // the unit's agent does the rest
	}
	t.markUnitDead(name)
	t.removeUnit(units.Value(t, name))
	if m := machines.Value(t, u.Machine); force && m.Life == api.Dying {
		t.setMachineLife(m, api.Dead) // its agent may be gone too
	}
}

// EnsureUnitDead records that the agent of a dying unit is done.
func (t *Txn) EnsureUnitDead(self string) error {
	switch u, err := t.unit(self); {
	case err != nil || u.Life == api.Dead:
		return err
	case u.Life == api.Alive:
		return invalid("unit %s is not being removed", self)
	case len(u.Subordinates) > 0:
		return invalid("unit %s still has the subordinates %v", self, u.Subordinates)
	}
	t.markUnitDead(self)
	return nil
}

// markUnitDead makes a unit dead, and releases what it holds.
func (t *Txn) markUnitDead(name string) {
	t.editUnit(name, func(u *unitDoc) { u.Life = api.Dead })
	t.stamp(agentScope(units.Value(t, name).Machine))
	t.releaseUnit(name, "the unit was removed")
}

// releaseUnit closes a unit's ports, ends its leadership, fails its actions and takes it out of its relations.
func (t *Txn) releaseUnit(name, why string) {
	t.MarkRemoval()
	units.Edit(t, name, func(u *unitDoc) { u.Ports = nil })
	t.stampFirewall()
	t.resignLeadership(name)
	t.failActions(name, why)
	for _, id := range applications.Value(t, applicationOf(name)).Relations {
		t.leaveRelation(name, id)
	}
}

// removeUnit deletes a dead unit. It then removes the machine or application if that was waiting for the unit.
func (t *Txn) removeUnit(u unitDoc) {
	t.MarkRemoval()
	units.Delete(t, u.Name)
	progress.Delete(t, u.Name)
	charmStates.Delete(t, u.Name)
	t.releaseSecrets(u.Name)
	t.stampSources(applicationOf(u.Name))
	t.removeMetrics(u.Name)
	t.removeAgent(u.Name)
	t.removeStatus(u.Name, workloadStatus, unitAgentStatus)

	m := machines.Value(t, u.Machine)
	m.Units = without(m.Units, u.Name)
	machines.Put(t, m.ID, m)
	t.stamp(agentScope(m.ID))
	if len(m.Units) == 0 && !m.Manual {
		t.retireMachine(m)
	}
	if _, found := units.Get(t, u.Principal); found {
		t.editUnit(u.Principal, func(p *unitDoc) { p.Subordinates = without(p.Subordinates, u.Name) })
		t.reconcileSubordinates(u.Principal)
	}
	t.reapApplication(applicationOf(u.Name))
}

// Resolve tells a unit in error whether to retry or skip its failed hook.
func (t *Txn) Resolve(name string, how api.Resolution) error {
	if _, err := t.liveUnit(name); err != nil {
		return err
	}
	if !t.hasFailed(name) {
		return invalid("unit %q is not in an error state", name)
	}
	t.editUnit(name, func(u *unitDoc) { u.Resolved = how })
	return nil
}

// ResolveAll is Resolve for every unit in error.
func (t *Txn) ResolveAll(how api.Resolution) {
	for name, u := range units.All(t) {
		if u.Life != api.Dead && t.hasFailed(name) {
			t.editUnit(name, func(u *unitDoc) { u.Resolved = how })
		}
	}
}

// hasFailed reports whether a unit has an unresolved failed hook. That is still so while the hook is being
// retried, or while an action runs.
func (v View) hasFailed(name string) bool {
	return v.status(unitAgentStatus, name).Code == api.StatusError || progress.Value(v, name).Failed
}

// SetWorkloadVersion records the version of the software that a unit runs.
func (t *Txn) SetWorkloadVersion(self, version string) error {
	if len(version) > maxStatusMessage {
		return invalid("a version is limited to %d bytes", maxStatusMessage)
	}
	if _, err := t.liveUnit(self); err != nil {
		return err
	}
	units.Edit(t, self, func(u *unitDoc) { u.WorkloadVersion = version })
	return nil
}

func without[T comparable](items []T, item T) []T {
	return slices.DeleteFunc(items, func(other T) bool { return other == item })
}
