package state

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/controller/store"
)

// maxSettingsSize bounds one relation bag, the leader's settings, or a charm's state.
const maxSettingsSize = 2 << 20

var (
	progress    = store.NewKind[api.Progress]("progress")    // by unit
	charmStates = store.NewKind[api.Settings]("charm-state") // by unit
)

// Unit returns a unit's wanted state.
func (v View) Unit(self string) (api.Unit, error) {
	revision, err := v.UnitRevision(self)
	if err != nil {
		return api.Unit{}, err
	}
	u, app := units.Shared(v, self), applications.Shared(v, applicationOf(self))
	c, machine := charms.Shared(v, app.Charm), machines.Shared(v, u.Machine)
	wanted := api.Unit{
		Revision: revision, Model: v.Model(),
		Name: self, Application: app.Name, Life: u.Life, Principal: u.Principal, Subordinates: u.Subordinates,
		Machine: u.Machine, Address: machine.address(),
		Charm: api.Charm{
			URL: c.URL, Revision: c.Revision, SHA256: c.SHA256,
			Generation: app.Generation, Force: app.ForceCharm, Bindings: bindings(c.Meta),
			AwaitsProfile: v.awaitsProfile(machine, app.Name),
		},
		Config:         map[string]json.RawMessage{},
		Trusted:        app.Trusted,
		Resolved:       u.Resolved,
		Leader:         leaders.Shared(v, app.Name).Unit,
		SetToDefault:   c.Config.AtDefault(app.Config),
		Meter:          meters.Value(v, self).Status,
		LeaderSettings: leaderSettings.Shared(v, app.Name).Revision,
		Relations:      v.unitRelations(u, app),
		Storage:        u.wantedStorage(c.Meta),
		Resources:      app.unitResources(c.Meta),
		SecretEvents:   v.secretEvents(self),
	}
	for key, value := range c.Config.Settings(app.Config) {
		if wanted.Config[key], err = json.Marshal(value); err != nil {
			return api.Unit{}, fmt.Errorf("cannot encode the option %q: %w", key, err)
		}
	}
	for _, id := range u.Actions {
		wanted.Actions = append(wanted.Actions, actions.Value(v, id).Action)
	}
	return wanted, nil
}

func bindings(meta charm.Meta) []string {
	names := append([]string{charm.JujuInfo}, meta.ExtraBindings...)
	for _, e := range meta.Endpoints {
		names = append(names, e.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Progress returns what a unit's uniter last committed.
func (v View) Progress(self string) (api.Progress, error) {
	return progress.Value(v, self), v.exists(self)
}

// CharmState returns what a unit's charm has stored.
func (v View) CharmState(self string) (api.Settings, error) {
	return charmStates.Value(v, self), v.exists(self)
}

// Commit applies one step of a uniter, unless it has been applied already.
func (t *Txn) Commit(self string, c api.Commit) error {
	u, err := t.liveUnit(self)
	if err != nil {
		return err
	}
	if u.Life == api.Dying {
		t.MarkRemoval() // the unit cannot go until its last hooks have committed
	}
	switch last := progress.Value(t, self); {
	case c.Progress.Sequence == last.Sequence && bytes.Equal(c.Progress.State, last.State):
		return nil
	case c.Progress.Sequence == last.Sequence+1:
		progress.Put(t, self, c.Progress)
	default:
		return fmt.Errorf("commit %d of unit %s does not follow commit %d", c.Progress.Sequence, self, last.Sequence)
	}
	if c.RunningStatus != nil {
		if err := t.SetAgentStatus(self, *c.RunningStatus); err != nil {
			return err
		}
	}
	if resolved := u.Resolved; resolved != "" && (c.Resolved == resolved || !c.Progress.Failed) {
		t.editUnit(self, func(u *unitDoc) { u.Resolved = "" })
	}
	if c.Charm != "" {
		units.Edit(t, self, func(u *unitDoc) { u.Charm = c.Charm })
	}

	if err := t.applyChanges(self, c.Changes); err != nil {
		return err
	}
	if c.SecretEvent != nil {
		t.endSecretEvent(self, *c.SecretEvent)
	}
	for _, id := range c.Enter {
		t.enterRelation(self, id)
	}
	if len(c.Enter) > 0 {
		t.reconcileSubordinates(self)
	}
	for _, id := range c.Leave {
		t.leaveRelation(self, id)
	}
	if c.Resign {
		t.resignLeadership(self)
	}
	if c.Action != nil {
		t.endAction(self, *c.Action)
	}
	if c.WorkloadStatus != nil {
		if err := t.SetWorkloadStatus(self, *c.WorkloadStatus); err != nil {
			return err
		}
	}
	if c.AgentStatus != nil {
		return t.SetAgentStatus(self, *c.AgentStatus)
	}
	return t.setIdleAt(self, c.Handled)
}

// setIdleAt records that a uniter is idle, if it has handled the unit's latest revision.
func (t *Txn) setIdleAt(self string, handled api.Revision) error {
	if handled == 0 {
		return nil
	}
	if wanted, err := t.UnitRevision(self); err != nil || wanted != handled {
		return err
	}
	idle := api.Status{Code: api.StatusIdle}
	return t.SetHandled(self, api.Handled{By: api.ByUniter, Revision: handled, Status: &idle})
}

// applyChanges applies the writes of a hook that has succeeded.
func (t *Txn) applyChanges(self string, changes api.Changes) error {
	for _, edit := range changes.Relations {
		if err := t.editBag(self, edit); err != nil {
			return err
		}
	}
	if state := changes.CharmState; state != nil {
		if err := checkSize("the charm's state", *state); err != nil {
			return err
		}
		charmStates.Put(t, self, *state)
	}
	if changes.Ports != nil {
		if err := t.setPorts(self, *changes.Ports); err != nil {
			return err
		}
	}
	if err := t.addStorage(self, changes.Storage, changes.StorageSizes); err != nil {
		return err
	}
	if err := t.applyExtensionCalls(self, changes.Extensions); err != nil {
		return err
	}
	return t.changeSecrets(self, changes.Secrets)
}

func checkSize(what string, settings api.Settings) error {
	size := 0
	for key, value := range settings {
		size += len(key) + len(value)
	}
	if size > maxSettingsSize {
		return invalid("%s would take %d bytes, and the limit is %d", what, size, maxSettingsSize)
	}
	return nil
}

// GoalState returns the units that a unit's application and its relations will have.
func (v View) GoalState(self string) (api.GoalState, error) {
	app := applications.Value(v, applicationOf(self))
	goal := api.GoalState{Units: v.goalUnits(app.Name, self), Relations: map[string]map[string]api.Status{}}
	for _, r := range v.relationsOf(app) {
		if r.isPeer() || r.isInbound() {
			continue
		}
		own, other := r.sides(app.Name)
		related := goal.Relations[own.Name]
		if related == nil {
			related = map[string]api.Status{}
			goal.Relations[own.Name] = related
		}
		if other.Remote != nil {
			related[saases.Value(v, other.Application).URL] = r.status()
			continue
		}
		related[other.Application] = r.status()
		for name, status := range v.goalUnits(other.Application, self) {
			related[name] = status
		}
	}
	return goal, v.exists(self)
}

// goalUnits returns an application's units as the unit self sees them. Only its principal sees a subordinate.
func (v View) goalUnits(app, self string) map[string]api.Status {
	goal := map[string]api.Status{}
	for _, u := range units.Under(v, app) {
		if u.Principal != "" && u.Principal != self {
			continue
		}
		status := v.status(workloadStatus, u.Name)
		if agent := v.status(unitAgentStatus, u.Name); agent.Code == api.StatusError {
			status = agent
		}
		if u.Life == api.Dying {
			status.Code = api.StatusCode(api.Dying)
		}
		if u.Life != api.Dead {
			goal[u.Name] = api.Status{Code: status.Code, Since: status.Since}
		}
	}
	return goal
}
