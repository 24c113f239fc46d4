package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// offerFilter has the flags of "offers". An offer is shown if it passes all that are set.
type offerFilter struct {
	application, interfaceName string
	connected, allowed         string // users
	activeOnly                 bool
}

func (f *offerFilter) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.application, "application", "", "show only the offers of this `APP`")
	flags.StringVar(&f.interfaceName, "interface", "", "show only the offers of an endpoint with this `interface`")
	flags.StringVar(&f.connected, "connected-user", "", "show only the offers to which this `user` has a relation")
	flags.StringVar(&f.allowed, "allowed-consumer", "", "show only the offers that this `user` may consume")
	flags.BoolVar(&f.activeOnly, "active-only", false, "show only the offers that have a relation")
}

func (f offerFilter) matches(offer params.Offer) bool {
	hasInterface := func(e params.RemoteEndpoint) bool { return e.Interface == f.interfaceName }
	isConnected := func(c params.OfferConnection) bool { return c.User == f.connected }
	isAllowed := func(u params.OfferUser) bool { return u.User == f.allowed }
	return (f.application == "" || f.application == offer.Application) &&
		(f.interfaceName == "" || slices.ContainsFunc(offer.Endpoints, hasInterface)) &&
		(f.connected == "" || slices.ContainsFunc(offer.Connections, isConnected)) &&
		(f.allowed == "" || slices.ContainsFunc(offer.Users, isAllowed)) &&
		(!f.activeOnly || len(offer.Connections) > 0)
}

// offersSummary has a row for each endpoint. The first row of an offer says how many of its relations are joined.
func offersSummary(shown map[string]shownOffer) table {
	t := newTable("Offer", "Application", "Charm", "Connected", "Store", "URL", "Endpoint", "Interface", "Role")
	for _, name := range natural.Keys(shown) {
		offer, joined := shown[name], 0
		for _, c := range offer.Connections {
			if c.Status.Current == "joined" {
				joined++
			}
		}
		connected := fmt.Sprintf("%d/%d", joined, len(offer.Connections))
		row := []string{name, offer.Application, offer.Charm, connected, offer.Store, offer.URL}
		for _, endpoint := range natural.Keys(offer.Endpoints) {
			t.add(append(row, endpoint, offer.Endpoints[endpoint].Interface, offer.Endpoints[endpoint].Role)...)
			row = make([]string, len(row))
		}
	}
	return t
}
