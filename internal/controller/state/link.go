package state

import (
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// A relation between two models is an ordinary relation in each, with one remote endpoint. The members behind
// that endpoint are copies of the other model's members, and arrive over a link. This file has the code that
// both ends of a link share. saas.go has the consumer's end, and consumer.go has the offer's end.

var links = store.NewKind[linkDoc]("link") // by name, in both models, until it ends

type linkDoc struct {
	Received     api.Revision `json:"received"`     // the other model's latest revision to arrive here
	Acknowledged api.Revision `json:"acknowledged"` // this model's revision that the other has handled

	Refused map[int]string `json:"refused,omitempty"` // by relation: why the offer refused it
}

// remoteEnd marks an endpoint whose application is in another model.
type remoteEnd struct {
	Link string `json:"link"`

	// Relation is the relation's ID in the consumer's model. It is set only in the offer's model.
	Relation *int `json:"relation,omitempty"`

	// Sources are the CIDRs that the consumer connects from. In the consumer's model, it holds only the CIDRs
	// that the user gave with --via.
	Sources []string `json:"sources,omitempty"`
}

func linkScope(name string) scope { return scope("link/" + name) }

// linked is a relation with another model.
type linked struct {
	relationDoc
	local, remote endpoint
}

func (r relationDoc) linked() (linked, bool) {
	for _, e := range r.Endpoints {
		if e.Remote != nil {
			remote, local := r.sides(e.Application)
			return linked{r, local, remote}, true
		}
	}
	return linked{}, false
}

// sharedID returns the ID that both models use for the relation, which is the consumer's.
func (r linked) sharedID() int {
	if id := r.remote.Remote.Relation; id != nil {
		return *id
	}
	return r.ID
}

func (v View) linkedRelations(link string) (found []linked) {
	for _, doc := range relations.All(v) {
		if r, ok := doc.linked(); ok && r.remote.Remote.Link == link {
			found = append(found, r)
		}
	}
	return found
}

func (v View) link(name string) (linkDoc, error) {
	link, found := links.Get(v, name)
	if !found {
		return link, fmt.Errorf("link %s %w", name, rpc.NotFound)
	}
	return link, nil
}

// linkRevision returns the revision that the other model should handle.
func (v View) linkRevision(name string) api.Revision {
	scopes := []scope{linkScope(name)}
	for _, r := range v.linkedRelations(name) {
		scopes = append(scopes, relationScope(r.ID, r.remote.Application))
	}
	return v.stamped(scopes...)
}

// side returns the fields of a Side that both ends of a link send.
func (v View) side(name string) (api.Side, error) {
	link, err := v.link(name)
	side := api.Side{
		Link: name, ModelUUID: models.Value(v, singleton).UUID,
		Revision: v.linkRevision(name), Handled: link.Received, Relations: map[int]api.RelationSide{},
	}
	for _, r := range v.linkedRelations(name) {
		if r.Life == api.Alive {
			side.Relations[r.sharedID()] = v.relationSide(r)
		}
		if !v.unitsHaveHandled(r) {
			side.Handled = 0
		}
	}
	return side, err
}

func (v View) relationSide(r linked) api.RelationSide {
	app := r.local.Application
	half := api.RelationSide{
		Application: app, Endpoint: remoteEndpoint(r.local.Endpoint), Across: r.remote.Name,
		Data: bags.Value(v, bagID(r.ID, app)), Units: map[int]api.Settings{},
	}
	for text, m := range members.Under(v, bagID(r.ID, app)) {
		if number, err := strconv.Atoi(text); err == nil && m.InScope && !m.Departing {
			half.Units[number] = bags.Value(v, bagID(r.ID, app+"/"+text))
		}
	}
	half.Secrets, half.Tracked = v.secretsAcross(r)
	return half
}

func (v View) unitsHaveHandled(r linked) bool {
	app := r.local.Application
	wanted := v.stamped(applicationScope(app), relationScope(r.ID, app))
	for _, u := range units.Under(v, app) {
		if u.Life != api.Dead &&
			agents.Value(v, u.Name).Handled[api.ByUniter] < max(wanted, v.stamped(agentScope(u.Name))) {
			return false
		}
	}
	return true
}

// receive records the revisions of a Side from the other model, and reports whether that Side is the latest.
func (t *Txn) receive(name string, side api.Side) (latest bool, err error) {
	link, err := t.link(name)
	if err != nil || side.Revision < link.Received {
		return false, err
	}
	link.Received, link.Acknowledged = side.Revision, max(link.Acknowledged, side.Handled)
	links.Put(t, name, link)
	return true, nil
}

// copyRemoteSide updates a relation's remote members and secrets to match what the other model has sent.
func (t *Txn) copyRemoteSide(r linked, half api.RelationSide) error {
	app := r.remote.Application
	for text, m := range members.Under(t, bagID(r.ID, app)) {
		number, _ := strconv.Atoi(text) // the loop below wrote it
		if _, stays := half.Units[number]; m.InScope && !stays {
			t.MarkRemoval()
			t.editMember(r.relationDoc, app+"/"+text, func(m *memberDoc) { m.InScope = false })
		}
	}
	for number, bag := range half.Units {
		if number < 0 {
			return invalid("%d is not the number of a unit", number)
		}
		if err := t.copyRemoteBag(r, fmt.Sprintf("%s/%d", app, number), bag); err != nil {
			return err
		}
	}
	if err := t.copyRemoteBag(r, app, half.Data); err != nil {
		return err
	}
	return t.copyRemoteSecrets(r, half)
}

func (t *Txn) copyRemoteBag(r linked, owner string, bag api.Settings) error {
	id := bagID(r.ID, owner)
	if members.Value(t, id).InScope == isUnit(owner) && maps.Equal(bag, bags.Value(t, id)) {
		return nil
	}
	bags.Put(t, id, bag)
	t.editMember(r.relationDoc, owner, func(m *memberDoc) {
		*m = memberDoc{Revision: api.Revision(t.Revision()), InScope: isUnit(owner)}
	})
	return checkSize(fmt.Sprintf("the data of %s in relation %d", owner, r.ID), bag)
}

// isRemote reports whether a member is a copy from another model. Such a member never delays a relation's removal.
func (r relationDoc) isRemote(owner string) bool {
	own, _ := r.sides(applicationOf(owner))
	return own.Remote != nil
}

// endLink deletes a link, and begins to remove the relations that use it.
func (t *Txn) endLink(name string) {
	t.MarkRemoval()
	links.Delete(t, name)
	stamps.Delete(t, string(linkScope(name)))
	for _, r := range t.linkedRelations(name) {
		t.destroyRelation(r.relationDoc)
	}
}

// stampLink records a change that the other end of a link must see. It does nothing if the link has ended.
func (t *Txn) stampLink(name string) {
	if _, found := links.Get(t, name); found {
		t.stamp(linkScope(name))
	}
}

// acrossLinks adds the cross-model relations that have failed, and the other models that have changes to handle.
func (s *settlement) acrossLinks() {
	behind := func(link string) bool { return links.Value(s.View, link).Acknowledged < s.linkRevision(link) }
	for name, doc := range saases.All(s.View) {
		entity := "saas " + name
		unanswered := doc.Failure.Code == "" && behind(doc.Link.Name) // the answer may clear a refusal
		for _, r := range s.linkedRelations(doc.Link.Name) {
			if status := s.relationStatus(r.relationDoc); status.Code == api.StatusError && !unanswered {
				s.fail(fmt.Sprintf("relation %q", r.key()), status)
			}
		}
		switch {
		case doc.Life != api.Alive:
			s.await(entity, doc.whyNotRemoved())
		case unanswered:
			s.await(entity, "the offer's model has a change to handle")
		}
	}
	for name := range links.All(s.View) {
		if consumer, found := consumers.Get(s.View, name); found && s.connected(name) && behind(name) {
			s.await("offer "+consumer.Offer, "a consumer's model has a change to handle")
		}
	}
}

func (v View) relationStatus(doc relationDoc) api.Status {
	if r, ok := doc.linked(); ok && r.Life == api.Alive {
		if why := links.Value(v, r.remote.Remote.Link).Refused[r.sharedID()]; why != "" {
			return api.Status{Code: api.StatusError, Message: "the offer refused it: " + why, Since: r.Since}
		}
	}
	return doc.status()
}

func remoteEndpoint(e charm.Endpoint) api.RemoteEndpoint {
	return api.RemoteEndpoint{Name: e.Name, Role: string(e.Role), Interface: e.Interface}
}

// localEndpoint converts a remote endpoint. It sets no limit, because the endpoint's own model enforces that.
func localEndpoint(e api.RemoteEndpoint) charm.Endpoint {
	return charm.Endpoint{Name: e.Name, Role: charm.Role(e.Role), Interface: e.Interface, Scope: charm.ScopeGlobal}
}

// remotePrefix starts the names of links, and of consumers' applications in an offer's model.
const remotePrefix = "remote-"

func remoteName(unique string) string { return remotePrefix + strings.ToLower(unique) }

// modelOf returns the UUID of a remote endpoint's model, and nothing for a local endpoint.
func (v View) modelOf(e endpoint) string {
	switch {
	case e.Remote == nil:
		return ""
	case e.Remote.Relation != nil:
		return consumers.Value(v, e.Remote.Link).ModelUUID
	}
	return saases.Value(v, e.Application).Link.ModelUUID
}
