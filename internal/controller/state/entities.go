package state

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/charm/bundle"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

const (
	// recentActions is how far back a new watcher looks for actions that have ended.
	recentActions = 100

	// recentHook is how long after a hook ends a new watcher still sees that it ran.
	recentHook = 3 * time.Second
)

// Entity is one of the things that an AllWatcher shows.
type Entity struct {
	Kind, ID string
	Value    any // one of the Delta types of package params

	// Before, if set, is an idle unit's state during its last hook. A hook can end before a client looks, and
	// some clients wait until they have seen a hook run.
	Before *params.UnitDelta
}

// Entities returns all of the model's entities except its actions. Each comes after the entities that it refers to.
func (v View) Entities(connected Presence) []Entity {
	m := models.Value(v, singleton)
	in := params.InModel{ModelUUID: m.UUID}
	s := statusView{View: v, connected: connected, machines: map[string]machineDoc{}}
	all := []Entity{{Kind: "model", ID: m.UUID, Value: s.modelDelta(m)}}
	for id, machine := range machines.All(v) {
		s.machines[id] = machine
		all = append(all, Entity{Kind: "machine", ID: id, Value: s.machineDelta(in, machine)})
	}
	var allUnits []Entity
	for name, app := range applications.All(v) {
		shown := s.application(app)
		all = append(all, Entity{Kind: "application", ID: name, Value: s.applicationDelta(in, app, shown)})
		for _, u := range units.Under(v, name) {
			status, known := shown.Units[u.Name]
			if !known {
				status = s.unit(u)
			}
			allUnits = append(allUnits, s.unitEntity(in, u, cmp.Or(u.Charm, app.Charm), status))
		}
	}
	all = slices.Concat(all, allUnits, v.crossModelEntities(in))
	for id, r := range relations.All(v) {
		all = append(all, Entity{Kind: "relation", ID: id, Value: relationDelta(in, r)})
	}
	for tag, notes := range annotations.All(v) {
		all = append(all, Entity{
			Kind: "annotation", ID: tag, Value: params.AnnotationDelta{InModel: in, Tag: tag, Annotations: notes},
		})
	}
	return all
}

func (v View) crossModelEntities(in params.InModel) (found []Entity) {
	shown := v.saasStatuses()
	for name, doc := range saases.All(v) {
		if saas, listed := shown[name]; listed {
			found = append(found, Entity{Kind: "remoteApplication", ID: name, Value: params.SaasDelta{
				InModel: in, Name: name, URL: saas.URL, OfferUUID: doc.OfferUUID, Life: string(doc.Life),
				Status: deltaStatus(saas.Status),
			}})
		}
	}
	offered := map[string]bool{}
	for name, offer := range offers.All(v) {
		if !offered[offer.Application] {
			offered[offer.Application] = true
			found = append(found, Entity{Kind: "applicationOffer", ID: offer.Application, Value: params.OfferDelta{
				InModel: in, Application: offer.Application, Name: name,
			}})
		}
	}
	return found
}

func deltaStatus(s params.Status) params.DeltaStatus {
	return params.DeltaStatus{Current: s.Status, Message: s.Info, Since: s.Since, Version: s.Version}
}

func (s statusView) modelDelta(m modelDoc) params.ModelDelta {
	settings, _ := s.Settings() // it cannot fail
	config := map[string]any{}
	for key, setting := range settings.Config {
		config[key] = setting.Value
	}
	return params.ModelDelta{
		InModel: params.InModel{ModelUUID: m.UUID}, Name: m.Name, Life: string(m.life()), Owner: Admin,
		IsController: m.Name == ControllerModel, Config: config, Status: deltaStatus(s.modelStatus(s.connected)),
	}
}

func (s statusView) machineDelta(in params.InModel, m machineDoc) params.MachineDelta {
	shown := s.machine(m)
	delta := params.MachineDelta{
		InModel: in, ID: m.ID, InstanceID: shown.InstanceID, Life: string(m.Life),
		AgentStatus: deltaStatus(shown.AgentStatus), InstanceStatus: deltaStatus(shown.InstanceStatus),
		Addresses: []params.DeltaAddress{}, Hostname: shown.Hostname,
		Base: shown.Base.String(), Series: bundle.Series(shown.Base.String()), Jobs: []string{"JobHostUnits"},
		Hardware: params.Hardware(m.Instance.Hardware),
	}
	for _, address := range shown.Addresses {
		kind := "ipv6"
		if ip, err := netip.ParseAddr(address); err != nil {
			kind = "hostname"
		} else if ip.Is4() {
			kind = "ipv4"
		}
		delta.Addresses = append(delta.Addresses, params.DeltaAddress{Value: address, Type: kind, Scope: "local-cloud"})
	}
	return delta
}

func (s statusView) applicationDelta(
	in params.InModel, app applicationDoc, shown params.ApplicationStatus,
) params.ApplicationDelta {
	options, config := charms.Value(s, app.Charm).Config, map[string]any{}
	for key, text := range app.Config {
		config[key] = options[key].Typed(text)
	}
	return params.ApplicationDelta{
		InModel: in, Name: app.Name, CharmURL: app.Charm, Life: string(app.Life), Exposed: shown.Exposed,
		Subordinate: app.Subordinate,
		Status:      deltaStatus(shown.Status), WorkloadVersion: shown.WorkloadVersion, Config: config,
		Constraints: app.Constraints,
	}
}

func (s statusView) unitEntity(in params.InModel, u unitDoc, charmURL string, shown params.UnitStatus) Entity {
	delta := params.UnitDelta{
		InModel: in, Name: u.Name, Application: applicationOf(u.Name), CharmURL: charmURL, Life: string(u.Life),
		Machine: u.Machine, Base: s.machines[u.Machine].base().String(),
		AgentStatus: deltaStatus(shown.AgentStatus), WorkloadStatus: deltaStatus(shown.WorkloadStatus),
		PublicAddress: shown.PublicAddress, PrivateAddress: shown.PublicAddress, PortRanges: []params.DeltaPortRange{},
		Subordinate: u.Principal != "", Principal: u.Principal,
	}
	for _, port := range u.Ports {
		delta.PortRanges = append(delta.PortRanges, params.DeltaPortRange(port.Range))
	}
	entity := Entity{Kind: "unit", ID: u.Name, Value: delta}
	if delta.AgentStatus.Current == string(api.StatusIdle) && time.Since(delta.AgentStatus.Since) < recentHook {
		id := unitAgentStatus.id(u.Name)
		last := history.Value(s, id+"/"+strconv.Itoa((statuses.Value(s, id).Number-1)%historyLength))
		if last.Code == api.StatusExecuting {
			delta.AgentStatus = params.DeltaStatus{
				Current: string(last.Code), Message: last.Message, Since: last.Since,
				Version: delta.AgentStatus.Version,
			}
			entity.Before = &delta
		}
	}
	return entity
}

func relationDelta(in params.InModel, r relationDoc) params.RelationDelta {
	delta := params.RelationDelta{InModel: in, ID: r.ID, Key: r.key()}
	for _, e := range r.Endpoints {
		delta.Endpoints = append(delta.Endpoints, params.DeltaEndpoint{
			Application: e.Application,
			Relation: params.Endpoint{
				Name: e.Name, Role: string(e.Role), Interface: e.Interface, Scope: string(r.scope()),
			},
		})
	}
	return delta
}

// ActionCursor is a watcher's position in the model's actions, which are too many to read on every change. A
// new watcher starts with the zero value.
type ActionCursor struct {
	next int      // the first ID that the watcher has not read
	open []string // lower IDs whose actions had not ended
}

// ActionEntities returns the actions that may have changed since a cursor, and the next cursor.
func (v View) ActionEntities(cursor ActionCursor) (found []Entity, after ActionCursor) {
	after.next = counters.Value(v, "action") + 1
	ids := append([]string{}, cursor.open...)
	if cursor.next == 0 {
		cursor.next = max(1, after.next-recentActions)
		for _, u := range units.All(v) {
			for _, id := range u.Actions {
				if n, _ := strconv.Atoi(id); n < cursor.next {
					ids = append(ids, id)
				}
			}
		}
	}
	for n := cursor.next; n < after.next; n++ {
		ids = append(ids, strconv.Itoa(n))
	}

	in := params.InModel{ModelUUID: models.Value(v, singleton).UUID}
	for _, id := range ids {
		a, err := v.Action(id)
		if err != nil {
			continue // the ID belongs to an operation
		}
		if a.Completed.IsZero() {
			after.open = append(after.open, id)
		}
		found = append(found, Entity{Kind: "action", ID: id, Value: params.ActionDelta{
			InModel: in, ID: id, Receiver: actions.Value(v, id).Receiver, Name: a.Action.Name,
			Status: a.Status, Message: a.Message,
			Results: a.Output, Enqueued: a.Enqueued, Started: a.Started, Completed: a.Completed,
		}})
	}
	return found, after
}
