package state

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// A bag is the settings of one unit or application in a relation. It is stored apart from its member record,
// because every unit on the other side reads the member records often. Both records are kept until the relation
// is removed, even if the unit is removed first.
var (
	members = store.NewKind[memberDoc]("relation-member") // by RELATION/OWNER
	bags    = store.NewKind[api.Settings]("relation-bag") // by RELATION/OWNER
)

// memberDoc is a unit's or an application's part in a relation.
type memberDoc struct {
	Revision  api.Revision `json:"revision"` // of the last change to its bag
	InScope   bool         `json:"in-scope,omitempty"`
	Departing bool         `json:"departing,omitempty"` // other units already see it as gone
	Container string       `json:"container,omitempty"` // the unit's principal, or the unit if it is one
}

func bagID(relation int, owner string) string { return strconv.Itoa(relation) + "/" + owner }

func (u unitDoc) container() string { return cmp.Or(u.Principal, u.Name) }

// relationFor returns a relation only if the unit's application is part of it.
func (v View) relationFor(self string, id int) (relationDoc, bool) {
	r, found := relations.Get(v, strconv.Itoa(id))
	return r, found &&
		slices.ContainsFunc(r.Endpoints, func(e endpoint) bool { return e.Application == applicationOf(self) })
}

// takesPart reports whether a unit takes part in a relation of its application. A subordinate unit takes no
// part in the container-scoped relations between its application and other principals.
func (v View) takesPart(u unitDoc, r relationDoc) bool {
	_, other := r.sides(applicationOf(u.Name))
	return u.Principal == "" || r.scope() != charm.ScopeContainer ||
		other.Application == applicationOf(u.Principal) || applications.Value(v, other.Application).Subordinate
}

// sees reports whether a member of the relation is visible to the unit.
func (u unitDoc) sees(r relationDoc, m memberDoc) bool {
	return r.scope() != charm.ScopeContainer || m.Container == u.container()
}

func (v View) unitRelations(u unitDoc, app applicationDoc) (seen []api.Relation) {
	for _, r := range v.relationsOf(app) {
		if !v.takesPart(u, r) {
			continue
		}
		own, other := r.sides(app.Name)
		relation := api.Relation{
			ID: r.ID, Life: r.Life, Endpoint: own.Name, Application: other.Application, Peer: r.isPeer(),
			Key: r.key(), RemoteModel: v.modelOf(other), Implicit: own.Implicit,
			Members:         map[string]api.Revision{},
			ApplicationData: members.Value(v, bagID(r.ID, other.Application)).Revision,
		}
		for number, m := range members.Under(v, bagID(r.ID, other.Application)) {
			if name := other.Application + "/" + number; name != u.Name && m.InScope && !m.Departing && u.sees(r, m) {
				relation.Members[name] = m.Revision
			}
		}
		seen = append(seen, relation)
	}
	return seen
}

// editMember changes a member and stamps the relation, so that the other side sees the change.
func (t *Txn) editMember(r relationDoc, owner string, edit func(*memberDoc)) {
	members.Edit(t, bagID(r.ID, owner), edit)
	_, other := r.sides(applicationOf(owner))
	t.stamp(relationScope(r.ID, other.Application))
}

// enterRelation makes a unit visible to the other side. It does nothing if the unit or the relation is dying,
// which the uniter learns from its next read.
func (t *Txn) enterRelation(self string, id int) {
	u := units.Value(t, self)
	r, found := t.relationFor(self, id)
	if !found || r.Life != api.Alive || u.Life != api.Alive || !t.takesPart(u, r) ||
		members.Value(t, bagID(id, self)).InScope {
		return
	}
	t.editMember(r, self, func(m *memberDoc) {
		*m = memberDoc{Revision: api.Revision(t.Revision()), InScope: true, Container: u.container()}
	})
	bag := addressSettings(machines.Value(t, u.Machine).address())
	if via := r.via(); via != nil {
		bag["egress-subnets"] = strings.Join(via, ",")
	}
	bags.Put(t, bagID(id, self), bag)
}

// departRelations tells the other side of each relation that a unit is leaving, before the unit runs its own hooks.
func (t *Txn) departRelations(name string) {
	for _, r := range t.relationsOf(applications.Value(t, applicationOf(name))) {
		if m := members.Value(t, bagID(r.ID, name)); m.InScope && !m.Departing {
			t.editMember(r, name, func(m *memberDoc) { m.Departing = true })
		}
	}
}

func (t *Txn) leaveRelation(self string, id int) {
	if r, found := t.relationFor(self, id); found && members.Value(t, bagID(id, self)).InScope {
		t.MarkRemoval()
		t.editMember(r, self, func(m *memberDoc) { m.InScope = false })
		t.reapRelation(id)
	}
}

// evict makes every unit leave a dying relation. It stamps the applications, because the relation's own stamps
// are deleted with the relation.
func (t *Txn) evict(r relationDoc) {
	for owner := range members.Under(t, r.id()) {
		if isUnit(owner) && !r.isRemote(owner) {
			t.leaveRelation(owner, r.ID)
		}
	}
	for _, e := range r.Endpoints {
		if applications.Has(t, e.Application) {
			t.stamp(applicationScope(e.Application))
		}
	}
}

// reconcileSubordinates gives a principal one unit of each subordinate application whose relation it has
// entered, and begins to remove its other subordinates.
func (t *Txn) reconcileSubordinates(principal string) {
	u, found := units.Get(t, principal)
	if !found || u.Principal != "" || u.Life != api.Alive {
		return
	}
	wanted := map[string]bool{}
	for _, r := range t.relationsOf(applications.Value(t, applicationOf(principal))) {
		_, other := r.sides(applicationOf(principal))
		if app := applications.Value(t, other.Application); app.Subordinate && app.Life == api.Alive &&
			r.Life == api.Alive && r.scope() == charm.ScopeContainer &&
			members.Value(t, bagID(r.ID, principal)).InScope {
			wanted[app.Name] = true
		}
	}
	var unwanted []string
	for _, name := range u.Subordinates {
		if !wanted[applicationOf(name)] {
			unwanted = append(unwanted, name)
		}
		delete(wanted, applicationOf(name)) // a dying subordinate is replaced only after its removal
	}
	for _, app := range slices.Sorted(maps.Keys(wanted)) {
		name := t.addUnit(app, u.Machine, principal)
		t.editUnit(principal, func(p *unitDoc) { p.Subordinates = append(p.Subordinates, name) })
	}
	for _, name := range unwanted {
		if units.Value(t, name).Life == api.Alive {
			t.destroyUnit(name, false)
		}
	}
}

var errPermission = &rpc.Error{Code: rpc.Unauthorized, Message: "permission denied"}

// RelationData returns a bag that a unit may read.
func (v View) RelationData(self string, bag api.Bag) (api.Settings, error) {
	r, found := v.relationFor(self, bag.Relation)
	if !found {
		return nil, fmt.Errorf("relation %w", rpc.NotFound)
	}
	own, other := r.sides(applicationOf(self))
	member, joined := members.Get(v, bagID(r.ID, bag.Owner))
	switch {
	case bag.Owner == self, bag.Owner == other.Application:
	case bag.Owner == own.Application && v.mustLead(self) == nil:
	case isUnit(bag.Owner) && !joined:
		return nil, invalid("the unit has never joined the relation")
	case isUnit(bag.Owner) && units.Value(v, self).sees(r, member):
	default:
		return nil, errPermission
	}
	return bags.Value(v, bagID(r.ID, bag.Owner)), nil
}

func (t *Txn) editBag(self string, change api.RelationEdit) error {
	owner, id := change.Bag.Owner, bagID(change.Bag.Relation, change.Bag.Owner)
	switch owner {
	case self:
	case applicationOf(self):
		if err := t.mustLead(self); err != nil {
			return fmt.Errorf("cannot write relation settings: %w", err)
		}
	default:
		return invalid("unit %s cannot write the relation settings of %s", self, owner)
	}
	r, found := t.relationFor(self, change.Bag.Relation)
	if !found || !members.Value(t, bagID(r.ID, self)).InScope {
		return nil // the relation ended while the unit was entering it, so nobody would read the data
	}
	old := bags.Value(t, id)
	bag := change.Edit.Apply(old)
	if maps.Equal(bag, old) {
		return nil
	}
	bags.Put(t, id, bag)
	t.editMember(r, owner, func(m *memberDoc) { m.Revision = api.Revision(t.Revision()) })
	return checkSize(fmt.Sprintf("the data of %s in relation %d", owner, r.ID), bag)
}
