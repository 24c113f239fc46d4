package state

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/google/uuid"
	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

var offers = store.NewKind[offerDoc]("offer") // by name

type offerDoc struct {
	Name        string   `json:"name"`
	UUID        string   `json:"uuid"`
	Application string   `json:"application"`
	Endpoints   []string `json:"endpoints"` // sorted
}

func (v View) offer(name string) (offerDoc, error) { return find(v, offers, "application offer", name) }

// AddOffer lets other models relate to some endpoints of an application. If the application already has an
// offer with that name, the endpoints are added to the offer.
func (t *Txn) AddOffer(name, application string, endpoints []string) error {
	t.MarkAddition()
	name = cmp.Or(name, application)
	app, err := t.aliveApplication(application)
	offer, exists := offers.Get(t, name)
	switch {
	case exists && offer.Application != application:
		return fmt.Errorf("cannot offer %q as %q: application offer %w, for %q",
			application, name, rpc.AlreadyExists, offer.Application)
	case err != nil:
		return err
	case !names.IsValidApplication(name):
		return invalid("invalid offer name %q: use lower-case letters, digits and hyphens, with a letter in each part",
			name)
	case len(endpoints) == 0:
		return invalid("cannot offer %q: name at least one endpoint", application)
	case !exists:
		offer = offerDoc{Name: name, UUID: uuid.NewString(), Application: application}
	}
	for _, endpoint := range endpoints {
		if err := charms.Value(t, app.Charm).Meta.CheckOffer(endpoint); err != nil {
			return invalid("cannot offer %q: %v", application, err)
		}
	}
	offer.Endpoints = slices.Compact(slices.Sorted(slices.Values(append(offer.Endpoints, endpoints...))))
	offers.Put(t, name, offer)
	for link, consumer := range consumers.All(t) {
		if consumer.Offer == name {
			t.stampLink(link)
		}
	}
	return nil
}

// DestroyOffer removes an offer. If the offer has relations, it needs force, and breaks them.
func (t *Txn) DestroyOffer(name string, force bool) error {
	offer, err := t.offer(name)
	if err != nil {
		return err
	}
	if n := t.offerStatus(offer).Active; n > 0 && !force {
		return invalid("cannot remove the offer %q: it has relations (%d), which only force will break", name, n)
	}
	t.destroyOffer(name)
	return nil
}

func (t *Txn) destroyOffer(name string) {
	t.MarkRemoval()
	offers.Delete(t, name)
	for link, consumer := range consumers.All(t) {
		if consumer.Offer == name {
			t.revokeConsumer(link)
		}
	}
}

func (t *Txn) destroyOffersOf(application string) {
	for name, offer := range offers.All(t) {
		if offer.Application == application {
			t.destroyOffer(name)
		}
	}
}

// checkOffersFit refuses a new charm that lacks or changes an endpoint that the application offers.
func (v View) checkOffersFit(application string, next charm.Meta) error {
	for _, offer := range offers.All(v) {
		if offer.Application != application {
			continue
		}
		for _, offered := range v.offeredEndpoints(offer) {
			if e, _ := next.Endpoint(offered.Name); remoteEndpoint(e) != offered || next.CheckOffer(e.Name) != nil {
				return fmt.Errorf("the new charm would break the endpoint %q of the offer %q", offered.Name, offer.Name)
			}
		}
	}
	return nil
}

func (v View) offeredEndpoints(offer offerDoc) (found []api.RemoteEndpoint) {
	meta := charms.Value(v, applications.Value(v, offer.Application).Charm).Meta
	for _, name := range offer.Endpoints {
		e, _ := meta.Endpoint(name) // checkOffersFit ensures that it exists
		found = append(found, remoteEndpoint(e))
	}
	return found
}

// offerRelations returns the relations that consumers have to an offer.
func (v View) offerRelations(offer offerDoc) (found []linked) {
	for _, doc := range v.relationsOf(applications.Value(v, offer.Application)) {
		if r, ok := doc.linked(); ok && consumers.Value(v, r.remote.Remote.Link).Offer == offer.Name {
			found = append(found, r)
		}
	}
	return found
}

// Offers returns the model's offers, in order of name.
func (v View) Offers() (all []params.Offer) {
	for _, offer := range offers.All(v) {
		shown := params.Offer{
			OfferDetails: v.offerDetails(offer), Application: offer.Application,
			CharmURL: applications.Value(v, offer.Application).Charm, Connections: []params.OfferConnection{},
		}
		for _, r := range v.offerRelations(offer) {
			shown.Connections = append(shown.Connections, params.OfferConnection{
				ModelTag: names.NewModelTag(consumers.Value(v, r.remote.Remote.Link).ModelUUID).String(), User: "admin",
				Relation: r.ID, Endpoint: r.local.Name, Status: shownStatus(r.status()),
				Sources: append([]string{}, r.remote.Remote.Sources...),
			})
		}
		all = append(all, shown)
	}
	return all
}

func (v View) offerDetails(offer offerDoc) params.OfferDetails {
	m := models.Value(v, singleton)
	return params.OfferDetails{
		URL: params.OfferURL{Model: m.Name, Name: offer.Name}.String(), Name: offer.Name, UUID: offer.UUID,
		ModelTag: names.NewModelTag(m.UUID).String(), Endpoints: shownEndpoints(v.offeredEndpoints(offer)),
		Users: []params.OfferUser{{User: "admin", Access: "admin"}},
	}
}

func shownEndpoints(endpoints []api.RemoteEndpoint) []params.RemoteEndpoint {
	shown := make([]params.RemoteEndpoint, len(endpoints))
	for i, e := range endpoints {
		shown[i] = params.RemoteEndpoint(e)
	}
	return shown
}

func (v View) offerStatuses() map[string]params.OfferStatus {
	shown := map[string]params.OfferStatus{}
	for name, offer := range offers.All(v) {
		shown[name] = v.offerStatus(offer)
	}
	return shown
}

func (v View) offerStatus(offer offerDoc) params.OfferStatus {
	shown := params.OfferStatus{
		Name: offer.Name, Application: offer.Application, Charm: applications.Value(v, offer.Application).Charm,
		Endpoints: map[string]params.RemoteEndpoint{},
	}
	for _, e := range v.offeredEndpoints(offer) {
		shown.Endpoints[e.Name] = params.RemoteEndpoint(e)
	}
	for _, r := range v.offerRelations(offer) {
		shown.Total++
		if r.Life == api.Alive {
			shown.Active++
		}
	}
	return shown
}
