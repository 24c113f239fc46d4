package state

import (
	"fmt"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// stamps holds, for each scope, the revision of the last change that the scope's agents must handle. A
// reconciler's wanted revision is the latest stamp of the scopes that it reads. The reconciler is behind until
// it reports that revision as handled.
var stamps = store.NewKind[api.Revision]("stamp")

type scope string

const (
	modelScope    scope = "model"    // the model's settings
	machinesScope scope = "machines" // which machines exist, and their lives
	firewallScope scope = "firewall" // everything that the ingress rules depend on
)

func applicationScope(name string) scope { return scope("application/" + name) }

// agentScope is the scope of one machine or unit.
func agentScope(self string) scope { return scope("agent/" + self) }

// relationScope is what the units of one application see of a relation.
func relationScope(id int, app string) scope { return scope(fmt.Sprintf("relation/%d/%s", id, app)) }

func (t *Txn) stamp(scopes ...scope) {
	for _, s := range scopes {
		stamps.Put(t, string(s), api.Revision(t.Revision()))
	}
}

func (v View) stamped(scopes ...scope) (latest api.Revision) {
	for _, s := range scopes {
		latest = max(latest, stamps.Shared(v, string(s)))
	}
	return latest
}

// UnitRevision returns the revision that a unit's uniter should handle.
func (v View) UnitRevision(self string) (api.Revision, error) {
	return max(v.sharedRevision(applicationOf(self)), v.stamped(agentScope(self))), v.exists(self)
}

// sharedRevision is the part of UnitRevision that an application's units have in common.
func (v View) sharedRevision(app string) api.Revision {
	scopes := []scope{modelScope, applicationScope(app)}
	for _, id := range applications.Shared(v, app).Relations {
		scopes = append(scopes, relationScope(id, app))
	}
	return v.stamped(scopes...)
}

// Presence reports whether an agent is connected.
type Presence func(name string) bool

// Settlement returns the errors and the unfinished work that keep the model from being settled.
func (v View) Settlement(connected Presence) params.Settlement {
	s := NewSettler(connected)
	s.Update(v, nil)
	return s.Settlement()
}

// settlementSections lists what must be true of a settled model.
func settlementSections() []*section {
	return []*section{
		{records: agents.Follow(), check: (*settlement).upgrade, whileMigrating: true},
		{records: models.Follow(), check: func(s *settlement, _ string) { s.model() }, whileMigrating: true},
		{records: machines.Follow(), check: func(s *settlement, id string) {
			s.machine(machines.Shared(s.View, id), s.provisioned())
		}},
		{records: applications.Follow(), check: (*settlement).leadership},
		{records: units.Follow(), check: func(s *settlement, name string) { s.unit(units.Shared(s.View, name)) }},
		{records: models.Follow(), check: func(s *settlement, _ string) { s.acrossLinks() }},
	}
}

type settlement struct {
	View
	params.Settlement
	connected Presence
}

func (v View) settlement(connected Presence) *settlement {
	return &settlement{View: v, connected: connected}
}

func (s *settlement) await(entity, message string) {
	s.Awaited = append(s.Awaited, params.Obstacle{Entity: entity, Message: message})
}

func (s *settlement) fail(entity string, status api.Status) {
	s.Errors = append(s.Errors, params.Obstacle{Entity: entity, Message: status.Message, Stderr: status.Data["stderr"]})
}

func (s *settlement) caughtUp(self string, by api.Reconciler, wanted api.Revision) bool {
	handled, reported := agents.Shared(s.View, self).Handled[by]
	return reported && handled >= wanted
}

func (s *settlement) upgrade(agent string) {
	var upgrade params.Upgrade
	agents.Shared(s.View, agent).addTo(&upgrade, describe(agent), s.WantedVersion())
	s.Errors, s.Awaited = append(s.Errors, upgrade.Errors...), append(s.Awaited, upgrade.Awaited...)
}

func (s *settlement) provisioned() bool {
	return s.caughtUp(ModelAgent, api.ByProvisioner, s.stamped(modelScope, machinesScope))
}

func (s *settlement) model() {
	if phase := s.Migration().Phase; !phase.Inactive() {
		s.await("model", "it is migrating, in the phase "+string(phase))
		return
	}
	if !s.provisioned() {
		s.await("model", "the provisioner has a change to handle; `plenum engine why model` says if it is failing")
	}
	if !s.firewallCaughtUp() {
		s.await("model", "the firewaller has a change to handle; `plenum engine why model` says if it is failing")
	}
}

func (s *settlement) leadership(name string) {
	alive := applications.Shared(s.View, name).Life == api.Alive
	if alive && leaders.Shared(s.View, name).Unit == "" && s.hasAliveUnit(name) {
		s.await("application "+name, "it has no leader yet")
	}
}

// machine adds what keeps a machine from being settled. Here and in unit, an error counts only once the worker
// that reported it has caught up, because the caller's latest change may fix the error.
func (s *settlement) machine(m machineDoc, provisioned bool) {
	entity, wanted := describe(m.ID), s.stamped(agentScope(m.ID))
	instance, agent := s.status(instanceStatus, m.ID), s.status(machineAgentStatus, m.ID)
	firewall := s.status(firewallStatus, m.ID)
	profiled, profileFailure := s.profileState(m)
	hasKeys, keysFailure := s.keysState(m.ID)
	switch {
	case instance.Code == api.StatusError && provisioned:
		s.fail(entity, instance)
	case m.Life != api.Alive:
		s.await(entity, "it is being removed")
	case m.Instance.ID == "":
		s.await(entity, "it has no instance yet")
	case firewall.Code == api.StatusError && s.firewallCaughtUp():
		s.fail(entity, firewall)
	case profileFailure.Code != "":
		s.fail(entity, profileFailure)
	case !profiled:
		s.await(entity, "its LXD profiles are not yet those of its charms")
	case !s.connected(m.ID):
		s.await(entity, "its agent is not connected")
	case agent.Code == api.StatusError:
		s.fail(entity, agent)
	case !s.caughtUp(m.ID, api.ByMachiner, wanted), !s.caughtUp(m.ID, api.ByDeployer, wanted),
		!s.caughtUp(m.ID, api.ByLoggingConfig, s.stamped(modelScope)):
		s.await(entity, "its agent has a change to handle")
	case !hasKeys:
		s.await(entity, "its SSH keys are not yet those of the model")
	case keysFailure.Code != "":
		s.fail(entity, keysFailure)
	}
}

func (s *settlement) unit(u unitDoc) {
	entity, agent := describe(u.Name), s.status(unitAgentStatus, u.Name)
	wanted := max(s.sharedRevision(applicationOf(u.Name)), s.stamped(agentScope(u.Name)))
	caughtUp := s.caughtUp(u.Name, api.ByUniter, wanted)
	switch {
	case agent.Code == api.StatusError && caughtUp:
		s.fail(entity, agent)
	case u.Life == api.Dead:
		s.await(entity, "it is being removed")
	case !s.connected(u.Name):
		s.await(entity, "its agent is not connected")
	case agent.Code == api.StatusExecuting:
		s.await(entity, agent.Message)
	case u.Life == api.Dying:
		s.await(entity, "it is being removed")
	case !caughtUp, agent.Code != api.StatusIdle, !s.caughtUp(u.Name, api.ByLoggingConfig, s.stamped(modelScope)):
		s.await(entity, "its agent has a change to handle")
	case !s.meterHandled(u.Name):
		s.await(entity, "its charm has yet to see its meter status")
	}
}
