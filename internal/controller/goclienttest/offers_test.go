package goclienttest_test

import (
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/goclienttest"
)

const (
	dbOffer = `{"offer-url": "admin/default.main-db", "offer-name": "main-db", "offer-uuid": "<uuid>",
		"source-model-tag": "<tag>", "endpoints": [{"name": "sql", "role": "provider", "interface": "sql"}]}`
	offerRequest = `{"Offers": [{"model-tag": %q, "offer-name": "main-db", "application-name": "db",
		"application-description": "", "endpoints": {"sql": "sql"}, "owner-tag": "user-admin"}]}`
	blankFilter = `"owner-name": "", "model-name": "", "offer-name": "", "application-name": "",
		"application-description": "", "application-user": "", "endpoints": null, "connected-users": null,
		"allowed-users": null`
)

var sqlProvider = controllertest.Files{"metadata.yaml": "name: db\nprovides: {sql: sql}"}

// consume carries an offer to a model as the client does: it decodes the details, and encodes them again.
func consume(controller, m *goclienttest.Client) goclienttest.Reply {
	details := controller.Call("ApplicationOffers.GetConsumeDetails",
		`{"offer-urls": {"offer-urls": ["admin/default.main-db"], "bakery-version": 3}}`).
		Want(`{"results": [{"offer": %s, "macaroon": {"signature": "<signature>", "caveats": []},
			"external-controller": {"controller-tag": "<tag>", "addrs": ["<text>"], "ca-cert": "<text>"}}]}`, dbOffer)
	text := func(path string) string { return details.Text("results.0." + path) }
	m.Call("Application.Consume", `{"args": [{"source-model-tag": %q, "offer-uuid": %q,
		"offer-url": "ci:admin/default.main-db", "offer-name": "main-db", "application-description": "",
		"endpoints": [{"name": "sql", "role": "provider", "interface": "sql", "limit": 0}],
		"users": [{"user": "admin", "display-name": "", "access": "admin"}],
		"macaroon": {"caveats": [], "location": %q, "identifier": %q, "signature": %q},
		"external-controller": {"controller-tag": %q, "controller-alias": "ci", "addrs": %s, "ca-cert": %q}}]}`,
		text("offer.source-model-tag"), text("offer.offer-uuid"),
		text("macaroon.location"), text("macaroon.identifier"), text("macaroon.signature"),
		text("external-controller.controller-tag"), details.JSON("results.0.external-controller.addrs"),
		text("external-controller.ca-cert"))
	return details
}

func TestTheMacaroonLetsAConsumerLogIn(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	c.Deploy("db", 0, sqlProvider)
	controller := goclienttest.OpenController(t, c)
	controller.Call("ApplicationOffers.Offer", offerRequest, controller.ModelTag)
	details := consume(controller, goclienttest.OpenModel(t, c.NewModel(t)))

	info := api.Link{
		Name: details.Text("results.0.macaroon.identifier"), Password: details.Text("results.0.macaroon.signature"),
	}.Info()
	info.Addresses, info.CACert, info.ModelUUID = []string{c.Address}, c.CACert, c.Model.UUID
	conn, err := api.Dial(t.Context(), info)
	must(t, err)
	conn.Close()
}

func TestOfferFilters(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	c.Deploy("db", 0, sqlProvider)
	controller := goclienttest.OpenController(t, c)
	controller.Call("ApplicationOffers.Offer", offerRequest, controller.ModelTag)
	for filter, foundBy := range map[string]string{
		`"owner-name": "admin", "model-name": "default"`: "List Find",
		`"model-name": "controller"`:                     "",
		`"offer-name": "^main-db$"`:                      "List Find",
		`"offer-name": "^db$"`:                           "",
		`"offer-name": "db"`:                             "Find",
		`"application-name": "web"`:                      "",
		`"allowed-users": ["user-admin"]`:                "List Find",
		`"allowed-users": ["user-bob"]`:                  "",
		`"connected-users": ["user-admin"]`:              "",

		`"endpoints": [{"name": "", "interface": "sql", "role": ""}]`:  "List Find",
		`"endpoints": [{"name": "", "interface": "http", "role": ""}]`: "",
	} {
		for _, method := range []string{"List", "Find"} {
			want := ""
			if strings.Contains(foundBy, method) {
				want = dbOffer
			}
			controller.Call("ApplicationOffers."+method+"ApplicationOffers", `{"Filters": [{%s, %s}]}`,
				blankFilter, filter).Want(`{"results": [%s]}`, want)
		}
	}
	controller.Try("ApplicationOffers.ApplicationOffers", `{"offer-urls": ["admin/default.db"], "bakery-version": 3}`).
		WantFailure("not found", "default.db")
}
