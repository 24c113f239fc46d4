package plan

import (
	"maps"
	"slices"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/base/natural"
)

// Relation is a relation that the unit has entered, as the charm knows it from the hooks that have run.
type Relation struct {
	Endpoint    string `json:"endpoint"`
	Application string `json:"application"`
	Peer        bool   `json:"peer,omitempty"`
	Implicit    bool   `json:"implicit,omitempty"`

	Created         bool                    `json:"created,omitempty"`
	Members         map[string]api.Revision `json:"members,omitempty"`
	ApplicationData api.Revision            `json:"application-data,omitempty"`

	// PendingChanged is the remote unit for which relation-joined has just run, and relation-changed must run next.
	PendingChanged string `json:"owed,omitempty"`
}

// MemberNames returns the units that have joined, in order.
func (r Relation) MemberNames() []string { return natural.Keys(r.Members) }

func (r Relation) afterHook(h Hook) Relation {
	members := map[string]api.Revision{}
	maps.Copy(members, r.Members)
	r.Members, r.PendingChanged = members, ""
	switch {
	case h.Kind == RelationCreated:
		r.Created = true
	case h.Kind == RelationDeparted:
		delete(members, h.RemoteUnit)
	case h.Kind == RelationJoined:
		members[h.RemoteUnit], r.PendingChanged = h.Revision, h.RemoteUnit
	case h.RemoteUnit == "":
		r.ApplicationData = h.Revision
	default:
		members[h.RemoteUnit] = h.Revision
	}
	return r
}

// AfterEnter returns the state once the unit has entered some relations.
func (s State) AfterEnter(ids []int, remote api.Unit) State {
	relations := map[int]Relation{}
	maps.Copy(relations, s.Relations)
	for _, id := range ids {
		r := remoteRelation(remote, id)
		relations[id] = Relation{Endpoint: r.Endpoint, Application: r.Application, Peer: r.Peer, Implicit: r.Implicit}
	}
	s.Relations = relations
	return s
}

// AfterLeave returns the state once the unit has left some relations.
func (s State) AfterLeave(ids ...int) State {
	s.Relations = maps.Clone(s.Relations)
	for _, id := range ids {
		delete(s.Relations, id)
	}
	return s
}

// remoteRelation returns a relation, which is dead if the controller no longer has it.
func remoteRelation(remote api.Unit, id int) api.Relation {
	if i := slices.IndexFunc(remote.Relations, func(r api.Relation) bool { return r.ID == id }); i >= 0 {
		return remote.Relations[i]
	}
	return api.Relation{ID: id, Life: api.Dead}
}

// newRelations enters the relations that are new, and then runs relation-created for each.
func (p planner) newRelations() (Op, bool) {
	if p.Charm != CharmOf(p.remote) {
		return Op{}, false // they may be on endpoints that only the new charm has
	}
	var fresh []int
	for _, r := range p.remote.Relations {
		if _, entered := p.Relations[r.ID]; !entered && r.Life == api.Alive {
			fresh = append(fresh, r.ID)
		}
	}
	if len(fresh) > 0 {
		return Op{Kind: Enter, Relations: fresh}, true
	}
	for _, r := range p.remote.Relations {
		if known := p.Relations[r.ID]; r.Life == api.Alive && !known.Created && !known.Implicit {
			return p.run(Hook{Kind: RelationCreated, Relation: r.ID, Endpoint: r.Endpoint}), true
		}
	}
	return Op{}, false
}

// relationChanges serves peer relations last, so that a unit that is being removed still has its peers while its
// other relations end.
func (p planner) relationChanges() (Op, bool) {
	if op, ok := p.oldestChange(false); ok {
		return op, true
	}
	return p.oldestChange(true)
}

// oldestChange picks the relation with the oldest pending change, so that a busy relation cannot starve others of
// its kind.
func (p planner) oldestChange(peer bool) (next Op, found bool) {
	for _, id := range slices.Sorted(maps.Keys(p.Relations)) {
		if p.Relations[id].Peer != peer {
			continue
		}
		if op, ok := p.relationChange(id); ok && (!found || op.Hook.Revision < next.Hook.Revision) {
			next, found = op, true
		}
	}
	return next, found
}

func (p planner) relationChange(id int) (Op, bool) {
	known, now := p.Relations[id], remoteRelation(p.remote, id)
	hook := func(kind HookKind, unit string) Op {
		return p.run(Hook{Kind: kind, Relation: id, Endpoint: known.Endpoint, RemoteUnit: unit})
	}
	dying := p.remote.Life != api.Alive
	ending := dying || now.Life != api.Alive
	leave := Op{Kind: Leave, Relations: []int{id}}

	if !known.Created {
		return leave, ending
	}
	if known.PendingChanged != "" {
		return hook(RelationChanged, known.PendingChanged), true
	}
	for _, unit := range known.MemberNames() {
		if _, present := now.Members[unit]; ending || !present {
			op := hook(RelationDeparted, unit)
			op.Hook.DepartingUnit = unit
			if dying {
				op.Hook.DepartingUnit = p.remote.Name
			}
			return op, true
		}
	}
	switch {
	case dying && known.Peer:
		return Op{}, false // the controller takes the unit out when it is dead
	case ending && known.Peer:
		return leave, true
	case ending:
		return hook(RelationBroken, ""), true
	case known.ApplicationData != now.ApplicationData:
		return hook(RelationChanged, ""), true
	}
	for _, unit := range natural.Keys(now.Members) {
		if _, joined := known.Members[unit]; !joined {
			return hook(RelationJoined, unit), true
		}
	}
	for _, unit := range known.MemberNames() {
		if known.Members[unit] != now.Members[unit] {
			return hook(RelationChanged, unit), true
		}
	}
	return Op{}, false
}
