package state

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

var relations = store.NewKind[relationDoc]("relation") // by ID

type relationDoc struct {
	ID        int        `json:"id"`
	Life      api.Life   `json:"life"`
	Since     time.Time  `json:"since"`
	Endpoints []endpoint `json:"endpoints"` // the requirer and the provider, or one peer
}

type endpoint struct {
	Application string `json:"application"`
	charm.Endpoint
	Implicit bool       `json:"implicit,omitempty"`
	Remote   *remoteEnd `json:"remote,omitempty"` // see link.go
}

func (e endpoint) String() string { return e.Application + ":" + e.Name }

func (r relationDoc) id() string   { return strconv.Itoa(r.ID) }
func (r relationDoc) isPeer() bool { return len(r.Endpoints) == 1 }

func (r relationDoc) key() string { return strings.Trim(fmt.Sprint(r.Endpoints), "[]") }

func (r relationDoc) scope() charm.Scope {
	if slices.ContainsFunc(r.Endpoints, func(e endpoint) bool { return e.Scope == charm.ScopeContainer }) {
		return charm.ScopeContainer
	}
	return charm.ScopeGlobal
}

func (r relationDoc) status() api.Status {
	if r.Life != api.Alive {
		return api.Status{Code: "broken", Since: r.Since}
	}
	return api.Status{Code: "joined", Since: r.Since}
}

// sides returns an application's own endpoint and the opposite endpoint. For a peer relation they are the same.
func (r relationDoc) sides(app string) (own, other endpoint) {
	own, other = r.Endpoints[0], r.Endpoints[len(r.Endpoints)-1]
	if own.Application != app {
		return other, own
	}
	return own, other
}

// fits reports whether a charm has the endpoint that an application uses in the relation.
func (r relationDoc) fits(app string, meta charm.Meta) bool {
	own, _ := r.sides(app)
	e, found := meta.Endpoint(own.Name)
	return found && e.Role == own.Role && e.Interface == own.Interface && e.Scope == own.Scope
}

func (v View) relationsOf(app applicationDoc) (found []relationDoc) {
	for _, id := range app.Relations {
		found = append(found, relations.Value(v, strconv.Itoa(id)))
	}
	return found
}

// AddRelation relates two endpoints, each APP or APP:NAME, and returns them. For a relation to a saas, via
// lists the CIDRs that the offer sees this model's units connect from.
func (t *Txn) AddRelation(specs []string, via ...string) (params.RelationEndpoints, error) {
	wanted, err := t.inferRelation(specs)
	if err == nil {
		err = t.prepareRemote(wanted, via)
	}
	if err == nil {
		err = t.checkRelation(wanted)
	}
	if err != nil {
		return params.RelationEndpoints{}, fmt.Errorf("cannot add the relation %q: %w", strings.Join(specs, " "), err)
	}
	t.addRelation(wanted.Endpoints...)

	added := params.RelationEndpoints{Endpoints: map[string]params.Endpoint{}}
	for _, e := range wanted.Endpoints {
		added.Endpoints[e.Application] = params.Endpoint{
			Name: e.Name, Role: string(e.Role), Interface: e.Interface, Scope: string(wanted.scope()),
		}
	}
	return added, nil
}

func (v View) checkRelation(wanted relationDoc) error {
	subordinate := false
	for _, e := range wanted.Endpoints {
		if e.Remote != nil {
			continue
		}
		app, err := v.aliveApplication(e.Application)
		if err != nil {
			return err
		}
		subordinate = subordinate || app.Subordinate
		count := 0
		for _, r := range v.relationsOf(app) {
			switch own, _ := r.sides(app.Name); {
			case r.key() == wanted.key() && r.Life == api.Alive:
				return fmt.Errorf("relation %w", rpc.AlreadyExists)
			case r.key() == wanted.key():
				return invalid("it is still being removed; wait, and try again")
			case own.Name == e.Name && r.Life == api.Alive:
				count++
			}
		}
		if e.Limit > 0 && count >= e.Limit {
			return invalid("%v has reached its limit of %d relations", e, e.Limit)
		}
	}
	if wanted.scope() != charm.ScopeContainer {
		return nil
	}
	if !subordinate {
		return invalid("a relation with container scope needs a subordinate")
	}
	return v.checkSameBase(wanted.Endpoints[0].Application, wanted.Endpoints[1].Application)
}

// checkSameBase refuses two applications that would share machines, but have different bases.
func (v View) checkSameBase(first, second string) error {
	base := func(app string) string {
		system, _, _ := strings.Cut(applications.Value(v, app).Base, "/")
		return system
	}
	if a, b := base(first), base(second); a != "" && b != "" && a != b {
		return invalid("a subordinate must have the base of its principal, but %s has %s and %s has %s; "+
			"deploy the subordinate with --base", first, a, second, b)
	}
	return nil
}

// inferRelation returns the one relation that two specs can mean.
func (v View) inferRelation(specs []string) (relationDoc, error) {
	candidates, err := v.possibleRelations(specs)
	if err != nil {
		return relationDoc{}, err
	}
	// Use the implicit juju-info endpoint only if nothing else matches.
	explicit := slices.DeleteFunc(slices.Clone(candidates), func(r relationDoc) bool { return r.Endpoints[1].Implicit })
	if len(explicit) > 0 {
		candidates = explicit
	}
	return soleRelation(candidates, fmt.Errorf("matching endpoints %w", rpc.NotFound))
}

func soleRelation(candidates []relationDoc, none error) (relationDoc, error) {
	switch len(candidates) {
	case 0:
		return relationDoc{}, none
	case 1:
		return candidates[0], nil
	}
	var keys []string
	for _, r := range candidates {
		keys = append(keys, r.key())
	}
	return relationDoc{}, invalid("it is ambiguous, and could be any of %q", keys)
}

func (v View) possibleRelations(specs []string) (candidates []relationDoc, err error) {
	if len(specs) != 2 {
		return nil, invalid("a relation needs two endpoints")
	}
	var sides [2][]endpoint
	for i, spec := range specs {
		if sides[i], err = v.endpoints(spec); err != nil {
			return nil, err
		}
	}
	for _, a := range sides[0] {
		for _, b := range sides[1] {
			switch {
			case a.Application == b.Application:
				return nil, invalid("an application cannot be related to itself")
			case a.Interface != b.Interface:
			case a.Role == charm.RoleRequirer && b.Role == charm.RoleProvider:
				candidates = append(candidates, relationDoc{Endpoints: []endpoint{a, b}})
			case b.Role == charm.RoleRequirer && a.Role == charm.RoleProvider:
				candidates = append(candidates, relationDoc{Endpoints: []endpoint{b, a}})
			}
		}
	}
	return candidates, nil
}

// endpoints returns the endpoints that match APP or APP:NAME.
func (v View) endpoints(spec string) (found []endpoint, err error) {
	appName, name, named := strings.Cut(spec, ":")
	if saas, consumed := saases.Get(v, appName); consumed {
		return saas.endpoints(name)
	}
	app, err := v.application(appName)
	if err != nil {
		return nil, err
	}
	meta := charms.Value(v, app.Charm).Meta
	for _, e := range meta.Endpoints {
		found = append(found, endpoint{Application: appName, Endpoint: e})
	}
	if info, _ := meta.Endpoint(charm.JujuInfo); !slices.Contains(meta.Endpoints, info) {
		found = append(found, endpoint{Application: appName, Endpoint: info, Implicit: true})
	}
	if named {
		found = slices.DeleteFunc(found, func(e endpoint) bool { return e.Name != name })
		if len(found) == 0 {
			return nil, fmt.Errorf("endpoint %q %w", spec, rpc.NotFound)
		}
	}
	return found, nil
}

func (t *Txn) addRelation(endpoints ...endpoint) {
	r := relationDoc{ID: t.next("relation"), Life: api.Alive, Since: t.now, Endpoints: endpoints}
	relations.Put(t, r.id(), r)
	t.editApplications(r, func(app *applicationDoc) { app.Relations = append(app.Relations, r.ID) })
}

func (t *Txn) editApplications(r relationDoc, edit func(*applicationDoc)) {
	for _, e := range r.Endpoints {
		if e.Remote != nil {
			t.stampLink(e.Remote.Link)
			continue
		}
		applications.Edit(t, e.Application, edit)
		t.stamp(applicationScope(e.Application))
	}
}

// DestroyRelation begins to remove the relation between two endpoints. With force, the relation is removed
// immediately, and its units run their last hooks afterwards.
func (t *Txn) DestroyRelation(specs []string, force bool) error {
	r, err := t.findRelation(specs)
	if err != nil {
		return fmt.Errorf("cannot remove the relation %q: %w", strings.Join(specs, " "), err)
	}
	t.destroyRelation(r)
	if force {
		t.evict(r)
	}
	return nil
}

// DestroyRelationWithID is DestroyRelation for a relation that is named by its ID.
func (t *Txn) DestroyRelationWithID(id int, force bool) error {
	r, err := find(t.View, relations, "relation", relationDoc{ID: id}.id())
	if err != nil {
		return err
	}
	if r.isPeer() {
		return invalid("cannot remove relation %d: a peer relation goes only with its application", id)
	}
	t.destroyRelation(r)
	if force {
		t.evict(r)
	}
	return nil
}

func (v View) findRelation(specs []string) (relationDoc, error) {
	var existing []relationDoc
	for _, r := range relations.All(v) {
		if len(specs) == 2 && !r.isPeer() && (r.joins(specs[0], specs[1]) || r.joins(specs[1], specs[0])) {
			existing = append(existing, r)
		}
	}
	if existing == nil {
		if _, err := v.possibleRelations(specs); err != nil {
			return relationDoc{}, err
		}
	}
	return soleRelation(existing, fmt.Errorf("relation %w", rpc.NotFound))
}

// joins reports whether two specs, each APP or APP:NAME, match the requirer and the provider.
func (r relationDoc) joins(requirer, provider string) bool {
	means := func(spec string, e endpoint) bool { return spec == e.Application || spec == e.String() }
	return means(requirer, r.Endpoints[0]) && means(provider, r.Endpoints[1])
}

func (t *Txn) destroyRelation(r relationDoc) {
	t.MarkRemoval()
	if r, found := relations.Get(t, r.id()); !found || r.Life != api.Alive {
		return
	}
	r.Life, r.Since = api.Dying, t.now
	relations.Put(t, r.id(), r)
	if _, remote := r.linked(); remote {
		t.stampFirewall()
	}
	for _, e := range r.Endpoints {
		t.stamp(relationScope(r.ID, e.Application))
		if r.scope() == charm.ScopeContainer {
			for _, u := range units.Under(t, e.Application) {
				t.reconcileSubordinates(u.Name)
			}
		}
	}
	t.reapRelation(r.ID)
}

// reapRelation removes a dying relation once every unit has left it.
func (t *Txn) reapRelation(id int) {
	r, found := relations.Get(t, strconv.Itoa(id))
	if !found || r.Life == api.Alive || t.hasLocalMember(r) {
		return
	}
	relations.Delete(t, r.id())
	members.DeleteUnder(t, r.id())
	bags.DeleteUnder(t, r.id())
	t.releaseSecrets(r.id())
	t.editApplications(r, func(app *applicationDoc) { app.Relations = without(app.Relations, id) })
	for _, e := range r.Endpoints {
		stamps.Delete(t, string(relationScope(id, e.Application)))
		t.reapApplication(e.Application)
		t.reapSaas(e.Application)
	}
}

// hasLocalMember reports whether any unit of this model is in a relation. It remembers the last such unit, so that
// a change in which thousands of units leave does not read all the members for each of them.
func (t *Txn) hasLocalMember(r relationDoc) (found bool) {
	if members.Value(t, bagID(r.ID, t.lastMembers[r.ID])).InScope {
		return true
	}
	for owner, m := range members.Under(t, r.id()) {
		if m.InScope && !r.isRemote(owner) {
			t.lastMembers[r.ID], found = owner, true
		}
	}
	return found
}
