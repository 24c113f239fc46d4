package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// FullStatus returns the status of the whole model, for clients.
func (v View) FullStatus(connected Presence) params.FullStatus {
	m := models.Value(v, singleton)
	full := params.FullStatus{
		Model: params.ModelStatus{
			Name: m.Name, Type: "iaas", CloudTag: "cloud-" + m.Provider, Version: m.AgentVersion,
			Status: v.modelStatus(connected),
		},
		Machines:     map[string]params.MachineStatus{},
		Applications: map[string]params.ApplicationStatus{},
		Relations:    []params.RelationStatus{},
		Offers:       v.offerStatuses(),
		Saas:         v.saasStatuses(),
		Timestamp:    time.Now().UTC(),
	}
	s := statusView{View: v, connected: connected, machines: map[string]machineDoc{}}
	for id, machine := range machines.All(v) {
		s.machines[id], full.Machines[id] = machine, s.machine(machine)
	}
	for name, app := range applications.All(v) {
		full.Applications[name] = s.application(app)
	}
	for _, r := range relations.All(v) {
		full.Relations = append(full.Relations, s.relation(r))
	}
	slices.SortFunc(full.Relations, func(a, b params.RelationStatus) int { return cmp.Compare(a.ID, b.ID) })
	return full
}

type statusView struct {
	View
	connected Presence
	machines  map[string]machineDoc
}

func shownStatus(status api.Status) params.Status {
	return params.Status{Status: string(status.Code), Info: status.Message, Since: status.Since}
}

func shownLife(life api.Life) string {
	if life == api.Alive {
		return ""
	}
	return string(life)
}

func (m machineDoc) base() params.Base {
	return params.ParseBase(cmp.Or(m.Instance.Base, m.Base))
}

func (s statusView) machine(m machineDoc) params.MachineStatus {
	agent := s.shownAgentStatus(machineAgentStatus, m.ID)
	if agent.Status != string(api.StatusPending) && m.Life != api.Dead && !s.connected(m.ID) {
		agent.Status, agent.Info = "down", "agent is not communicating with the server"
	}
	if _, failure := s.keysState(m.ID); failure.Code != "" && agent.Status == string(api.StatusStarted) {
		agent.Info = failure.Message
	}
	agent.Version, agent.Life = agents.Value(s, m.ID).Version, shownLife(m.Life)
	instance := s.status(instanceStatus, m.ID)
	if firewall := s.status(firewallStatus, m.ID); firewall.Code != "" && instance.Code == api.StatusRunning {
		instance = firewall
	}
	return params.MachineStatus{
		ID: m.ID, InstanceID: m.Instance.ID, AgentStatus: agent, InstanceStatus: shownStatus(instance),
		DNSName: m.address(), Addresses: append([]string{}, m.Instance.Addresses...),
		Hostname: m.Instance.Hostname, Base: m.base(),
		Constraints: m.Constraints.String(), Hardware: params.Hardware(m.Instance.Hardware).String(),
		Modification: shownStatus(s.status(modificationStatus, m.ID)), Profiles: m.shownProfiles(),
	}
}

func (s statusView) application(app applicationDoc) params.ApplicationStatus {
	c := charms.Value(s, app.Charm)
	shown := params.ApplicationStatus{
		Charm: c.URL, CharmRevision: c.Revision, CharmVersion: c.Version, Life: shownLife(app.Life),
		CharmChannel: app.Following.Channel, CanUpgradeTo: app.upgrade(),
		Relations: map[string][]string{}, SubordinateTo: []string{}, Units: map[string]params.UnitStatus{},
	}
	shown.Exposed, shown.ExposedEndpoints = len(app.Exposed) > 0, map[string]params.ExposedEndpoint{}
	for endpoint, cidrs := range app.Exposed {
		shown.ExposedEndpoints[endpoint] = params.ExposedEndpoint{CIDRs: cidrs}
	}
	var worst *params.Status
	for _, u := range units.Under(s, app.Name) {
		unit := s.unit(u)
		if !app.Subordinate {
			shown.Units[u.Name] = unit
		}
		if worst == nil || severity(unit.WorkloadStatus) < severity(*worst) {
			worst = &unit.WorkloadStatus
		}
		if shown.WorkloadVersion == "" || (unit.Leader && u.WorkloadVersion != "") {
			shown.WorkloadVersion = u.WorkloadVersion
		}
		shown.Base = cmp.Or(shown.Base, s.machines[u.Machine].base())
	}
	shown.Status = s.shownApplicationStatus(app.Name, worst)

	for _, r := range s.relationsOf(app) {
		own, other := r.sides(app.Name)
		shown.Relations[own.Name] = append(shown.Relations[own.Name], other.Application)
		if app.Subordinate && r.scope() == charm.ScopeContainer &&
			!slices.Contains(shown.SubordinateTo, other.Application) {
			shown.SubordinateTo = append(shown.SubordinateTo, other.Application)
		}
	}
	return shown
}

// shownApplicationStatus returns the status that the leader set, unless it has set none or a unit is in error. Then it
// returns the worst status among the units, which is nil if there are none.
func (v View) shownApplicationStatus(name string, worst *params.Status) params.Status {
	shown := shownStatus(v.status(applicationStatus, name))
	if worst != nil && (shown.Status == "" || worst.Status == string(api.StatusError)) {
		shown = *worst
	}
	shown.Status = cmp.Or(shown.Status, string(api.StatusUnknown))
	return shown
}

// severity is lowest for the worst status. "error" is not in workloadCodes, so it gets -1, the lowest of all.
func severity(status params.Status) int {
	return slices.Index(workloadCodes, api.StatusCode(status.Status))
}

func (s statusView) unit(u unitDoc) params.UnitStatus {
	agent, workload := s.shownAgentStatus(unitAgentStatus, u.Name), shownStatus(s.status(workloadStatus, u.Name))
	switch code := api.StatusCode(agent.Status); {
	case code == api.StatusError:
		workload, agent = agent, params.Status{Status: string(api.StatusIdle), Since: agent.Since}
	case code != api.StatusAllocating && u.Life != api.Dead && !s.connected(u.Name):
		agent.Status, agent.Info = "lost", "agent is not communicating with the server"
		workload.Status, workload.Info = string(api.StatusUnknown), "agent lost"
	case u.Life == api.Alive && s.awaitsProfile(s.machines[u.Machine], applicationOf(u.Name)):
		workload.Status, workload.Info = string(api.StatusWaiting), "required charm profile not yet applied to machine"
	}
	agent.Version, agent.Life = agents.Value(s, u.Name).Version, shownLife(u.Life)

	shown := params.UnitStatus{
		AgentStatus: agent, WorkloadStatus: workload, WorkloadVersion: u.WorkloadVersion,
		Leader: s.mustLead(u.Name) == nil, PublicAddress: s.machines[u.Machine].address(), OpenedPorts: u.openedPorts(),
		Subordinates: map[string]params.UnitStatus{},
	}
	if u.Principal == "" {
		shown.Machine = u.Machine
	}
	if u.Charm != applications.Shared(s, applicationOf(u.Name)).Charm {
		shown.Charm = u.Charm
	}
	for _, name := range u.Subordinates {
		shown.Subordinates[name] = s.unit(units.Value(s, name))
	}
	return shown
}

func (s statusView) relation(r relationDoc) params.RelationStatus {
	shown := params.RelationStatus{
		ID: r.ID, Key: r.key(), Interface: r.Endpoints[0].Interface, Scope: string(r.scope()),
		Status: shownStatus(s.relationStatus(r)),
	}
	for _, e := range r.Endpoints {
		shown.Endpoints = append(shown.Endpoints, params.EndpointStatus{
			Application: e.Application, Name: e.Name, Role: string(e.Role),
			Subordinate: applications.Value(s, e.Application).Subordinate,
		})
	}
	return shown
}
