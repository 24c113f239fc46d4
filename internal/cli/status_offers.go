package cli

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

type shownEndpoint struct {
	Interface string `json:"interface"`
	Role      string `json:"role"`
}

type shownOfferStatus struct {
	Application string                   `json:"application"`
	Charm       string                   `json:"charm"`
	Total       int                      `json:"total-connected-count,omitempty"`
	Active      int                      `json:"active-connected-count,omitempty"`
	Endpoints   map[string]shownEndpoint `json:"endpoints"`
}

type shownSaas struct {
	URL       string                   `json:"url"`
	Endpoints map[string]shownEndpoint `json:"endpoints"`
	Life      string                   `json:"life,omitempty"`
	Status    shownState               `json:"application-status"`
	Relations map[string][]string      `json:"relations,omitempty"`
}

func formatEndpoints(endpoints iter.Seq[params.RemoteEndpoint]) map[string]shownEndpoint {
	shown := map[string]shownEndpoint{}
	for e := range endpoints {
		shown[e.Name] = shownEndpoint{Interface: e.Interface, Role: e.Role}
	}
	return shown
}

func formatOffers(offers map[string]params.OfferStatus) map[string]shownOfferStatus {
	shown := map[string]shownOfferStatus{}
	for name, o := range offers {
		shown[name] = shownOfferStatus{
			Application: o.Application, Charm: o.Charm, Total: o.Total, Active: o.Active,
			Endpoints: formatEndpoints(maps.Values(o.Endpoints)),
		}
	}
	return shown
}

func formatSaas(saas map[string]params.SaasStatus, zone *time.Location) map[string]shownSaas {
	shown := map[string]shownSaas{}
	for name, s := range saas {
		shown[name] = shownSaas{
			URL: s.URL, Endpoints: formatEndpoints(slices.Values(s.Endpoints)), Life: s.Life,
			Status: formatState(s.Status, zone), Relations: s.Relations,
		}
	}
	return shown
}

func saasTable(full params.FullStatus) table {
	t := newTable("SAAS", "Status", "URL", "Message")
	for _, name := range natural.Keys(full.Saas) {
		s := full.Saas[name]
		t.add(name, s.Status.Status, s.URL, withNote(s.Life, s.Status.Info))
	}
	return t
}

func offerTable(full params.FullStatus) table {
	t := newTable("Offer", "Application", "Connected", "Endpoint", "Interface", "Role")
	for _, name := range natural.Keys(full.Offers) {
		o := full.Offers[name]
		first := []string{name, o.Application, fmt.Sprintf("%d/%d", o.Active, o.Total)}
		for _, endpoint := range natural.Keys(o.Endpoints) {
			t.add(append(first, endpoint, o.Endpoints[endpoint].Interface, o.Endpoints[endpoint].Role)...)
			first = []string{"", "", ""}
		}
	}
	return t
}
