package state

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

var saases = store.NewKind[saasDoc]("saas") // by name; no application has the same name

// saasDoc is an offer that the model consumes, and the consumer's end of a link.
type saasDoc struct {
	Name      string               `json:"name"`
	Life      api.Life             `json:"life"`
	URL       string               `json:"url"`
	OfferName string               `json:"offer-name"`
	OfferUUID string               `json:"offer-uuid"`
	Link      api.Link             `json:"link"`
	Endpoints []api.RemoteEndpoint `json:"endpoints"`

	Status  api.Status `json:"status"`           // of the offered application
	Failure api.Status `json:"failure,omitzero"` // while the link is down
}

func (v View) isLinked(doc saasDoc) bool {
	_, found := links.Get(v, doc.Link.Name)
	return found
}

func (v View) saasAt(link string) (saasDoc, error) {
	for _, doc := range saases.All(v) {
		if doc.Link.Name == link {
			return doc, nil
		}
	}
	return saasDoc{}, fmt.Errorf("link %s %w", link, rpc.NotFound)
}

// Consume adds another model's offer to this model. It does nothing if that offer already has the name here.
func (t *Txn) Consume(arg params.ConsumeArg) error {
	t.MarkAddition()
	name := cmp.Or(arg.Alias, arg.Name)
	source, err := names.ParseModelTag(arg.ModelTag)
	old, consumed := saases.Get(t, name)
	_, deployed := applications.Get(t, name)
	_, used := links.Get(t, arg.Macaroon.Name)
	switch {
	case !names.IsValidApplication(name):
		return invalid("invalid name %q: use lower-case letters, digits and hyphens, with a letter in each part", name)
	case err != nil, !names.IsValidApplication(arg.Macaroon.Name), !strings.HasPrefix(arg.Macaroon.Name, remotePrefix),
		len(arg.Controller.Addresses) == 0:
		return invalid("cannot consume %q: the offer's details did not come from a Plenum controller", arg.URL)
	case source.Id() == models.Value(t, singleton).UUID:
		return invalid("cannot consume %q: it is an offer of this model, whose applications can be related directly",
			arg.URL)
	case consumed && old.Life != api.Alive:
		return invalid("cannot consume %q: the saas %q is still being removed; wait, and try again", arg.URL, name)
	case consumed && old.OfferUUID == arg.UUID:
		return nil
	case consumed:
		return fmt.Errorf("cannot consume %q: the saas %q %w, for another offer; remove it, or give an alias",
			arg.URL, name, rpc.AlreadyExists)
	case deployed:
		return fmt.Errorf("cannot consume %q: the application %q %w; give an alias", arg.URL, name, rpc.AlreadyExists)
	case used:
		return invalid("cannot consume %q: these details have been used; get new ones", arg.URL)
	}

	doc := saasDoc{
		Name: name, Life: api.Alive, URL: arg.URL, OfferName: arg.Name, OfferUUID: arg.UUID,
		Status: api.Status{Code: api.StatusUnknown, Since: t.now},
		Link: api.Link{
			Name: arg.Macaroon.Name, Password: arg.Macaroon.Password, ModelUUID: source.Id(),
			Controller: api.Controller{Addresses: arg.Controller.Addresses, CACert: arg.Controller.CACert},
		},
	}
	for _, e := range arg.Endpoints {
		doc.Endpoints = append(doc.Endpoints, api.RemoteEndpoint(e))
	}
	saases.Put(t, name, doc)
	links.Put(t, doc.Link.Name, linkDoc{})
	t.stampLink(doc.Link.Name)
	return t.mustBeAlive()
}

// endpoints returns the named endpoint of the saas, or all its endpoints if name is empty.
func (doc saasDoc) endpoints(name string) (found []endpoint, err error) {
	for _, e := range doc.Endpoints {
		if name == "" || name == e.Name {
			found = append(found, endpoint{
				Application: doc.Name, Endpoint: localEndpoint(e), Remote: &remoteEnd{Link: doc.Link.Name},
			})
		}
	}
	if found == nil {
		err = fmt.Errorf("endpoint %q %w", doc.Name+":"+name, rpc.NotFound)
	}
	return found, err
}

// prepareRemote checks a new relation's remote endpoint, if there is one, and sets that endpoint's sources.
func (v View) prepareRemote(wanted relationDoc, via []string) (err error) {
	r, ok := wanted.linked()
	switch doc := saases.Value(v, r.remote.Application); {
	case !ok && len(via) > 0:
		return invalid("via is only for a relation to an offer")
	case !ok:
		return nil
	case r.local.Remote != nil:
		return invalid("one of the two endpoints must belong to an application of this model")
	case r.scope() == charm.ScopeContainer:
		return invalid("a relation with container scope cannot reach another model")
	case doc.Life != api.Alive:
		return invalid("the saas %q is being removed", doc.Name)
	case !v.isLinked(doc):
		return invalid("the offer of the saas %q has been removed", doc.Name)
	}
	r.remote.Remote.Sources, err = canonicalCIDRs(via)
	return err
}

// DestroySaas begins to remove a consumed offer and its relations. Without force, the saas stays until the
// offer's model has been told.
func (t *Txn) DestroySaas(name string, force bool) error {
	doc, err := find(t.View, saases, "saas", name)
	if err != nil {
		return err
	}
	t.destroySaas(doc, force)
	return nil
}

func (t *Txn) retireSaases() {
	for _, doc := range saases.All(t) {
		t.destroySaas(doc, false)
	}
}

// abandonedRelations describes the relations that the forced removal of this model leaves in other models.
func (v View) abandonedRelations() (left []string) {
	for _, doc := range saases.All(v) {
		if v.isLinked(doc) {
			left = append(left, "any relations to this model at the offer "+doc.URL)
		}
	}
	return left
}

func (t *Txn) destroySaas(doc saasDoc, force bool) {
	t.MarkRemoval()
	if doc.Life == api.Alive {
		doc.Life = api.Dying
		saases.Put(t, doc.Name, doc)
		t.stampLink(doc.Link.Name)
	}
	for _, r := range t.linkedRelations(doc.Link.Name) {
		t.destroyRelation(r.relationDoc)
	}
	if force {
		t.endLink(doc.Link.Name)
	}
	t.reapSaas(doc.Name)
}

func (t *Txn) reapSaas(name string) {
	doc, found := saases.Get(t, name)
	if found && doc.Life != api.Alive && !t.isLinked(doc) && t.linkedRelations(doc.Link.Name) == nil {
		saases.Delete(t, name)
	}
}

func (doc saasDoc) whyNotRemoved() string {
	if doc.Failure.Code == "" {
		return "it is being removed"
	}
	return fmt.Sprintf("it is being removed, but %s; `plenum remove-saas --force %s` does not tell the offer",
		doc.Failure.Message, doc.Name)
}

// Links returns the links to the offers that the model consumes.
func (v View) Links() (all []api.Link) {
	for _, doc := range saases.All(v) {
		if v.isLinked(doc) {
			all = append(all, doc.Link)
		}
	}
	return all
}

// ConsumerSide returns the side of a link that this model sends to an offer.
func (v View) ConsumerSide(link string) (api.Side, error) {
	doc, err := v.saasAt(link)
	if err != nil {
		return api.Side{}, err
	}
	side, err := v.side(link)
	side.Leaving = doc.Life != api.Alive
	for _, r := range v.linkedRelations(link) {
		if half, alive := side.Relations[r.ID]; alive {
			half.Sources = v.sourcesOf(r)
			side.Relations[r.ID] = half
		}
	}
	return side, err
}

// via returns the sources that the user gave for a relation to an offer, if any.
func (r relationDoc) via() []string {
	if r, ok := r.linked(); ok && r.remote.Remote.Relation == nil {
		return r.remote.Remote.Sources
	}
	return nil
}

// sourcesOf returns the CIDRs that a relation's units connect from. It uses the machines' addresses and not
// egress-subnets, because a charm can write that setting.
func (v View) sourcesOf(r linked) []string {
	if via := r.via(); via != nil {
		return via
	}
	var sources []string
	for _, u := range units.Under(v, r.local.Application) {
		if ip, err := netip.ParseAddr(machines.Value(v, u.Machine).address()); err == nil {
			sources = append(sources, netip.PrefixFrom(ip, ip.BitLen()).String())
		}
	}
	return sources
}

// stampSources tells the offers that an application consumes that its units' addresses have changed.
func (t *Txn) stampSources(app string) {
	for _, doc := range t.relationsOf(applications.Value(t, app)) {
		if r, ok := doc.linked(); ok && !doc.isInbound() {
			t.stampLink(r.remote.Remote.Link)
		}
	}
}

// ReceiveFromOffer updates the remote halves of a link's relations to match the side that the offer has sent.
func (t *Txn) ReceiveFromOffer(side api.Side) error {
	doc, err := t.saasAt(side.Link)
	if err != nil {
		return err
	}
	if latest, err := t.receive(side.Link, side); !latest {
		return err
	}
	doc.Status, doc.Endpoints, doc.Failure = side.Status, side.Endpoints, api.Status{}
	saases.Put(t, doc.Name, doc)
	links.Edit(t, side.Link, func(l *linkDoc) { l.Refused = side.Refused })

	for _, r := range t.linkedRelations(side.Link) {
		// If the offer does not mention a relation at all, the offer has not received it yet.
		if half, known := side.Relations[r.ID]; known && r.Life == api.Alive {
			if err := t.copyRemoteSide(r, half); err != nil {
				return err
			}
		} else if slices.Contains(side.Ended, r.ID) {
			t.destroyRelation(r.relationDoc)
		}
	}
	return nil
}

func (t *Txn) editSaasAt(link string, edit func(*saasDoc)) error {
	doc, err := t.saasAt(link)
	if err == nil {
		saases.Edit(t, doc.Name, edit)
	}
	return err
}

// FailLink records why an offer cannot be reached.
func (t *Txn) FailLink(failure api.Failure) error {
	return t.editSaasAt(failure.Name, func(doc *saasDoc) {
		if message := "the offer cannot be reached: " + failure.Message; doc.Failure.Message != message {
			doc.Failure = api.Status{Code: api.StatusError, Message: message, Since: t.now}
		}
	})
}

// MoveLink records that an offer's model has migrated.
func (t *Txn) MoveLink(move api.LinkMove) error {
	return t.editSaasAt(move.Link, func(doc *saasDoc) { doc.Link.Controller = move.To })
}

// EndLink records that an offer has been removed, or has confirmed that this model no longer consumes it.
func (t *Txn) EndLink(link string) error {
	doc, err := t.saasAt(link)
	if err != nil {
		return err
	}
	doc.Status = api.Status{Code: api.StatusTerminated, Message: "the offer has been removed", Since: t.now}
	doc.Failure = api.Status{}
	saases.Put(t, doc.Name, doc)
	t.endLink(link)
	t.reapSaas(doc.Name)
	return nil
}

func (v View) saasStatuses() map[string]params.SaasStatus {
	all := map[string]params.SaasStatus{}
	for name, doc := range saases.All(v) {
		shown := params.SaasStatus{
			URL: doc.URL, Name: doc.OfferName, Life: shownLife(doc.Life), Endpoints: shownEndpoints(doc.Endpoints),
			Status: shownStatus(doc.Status), Relations: map[string][]string{},
		}
		if doc.Failure.Code != "" {
			shown.Status = shownStatus(doc.Failure)
		}
		for _, r := range v.linkedRelations(doc.Link.Name) {
			shown.Relations[r.remote.Name] = append(shown.Relations[r.remote.Name], r.local.Application)
		}
		all[name] = shown
	}
	return all
}
