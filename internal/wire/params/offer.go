package params

import (
	"fmt"
	"regexp"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func applicationOffers[P, R any](method string) rpc.Method[P, R] {
	return rpc.Method[P, R]{Facade: "ApplicationOffers", Version: 5, Method: method}
}

// The ApplicationOffers facade, on the socket of the controller that has the offers.
var (
	AddOffers         = applicationOffers[OfferArgs, Outcomes]("Offer")
	ListOffers        = applicationOffers[OfferFilters, Results[Offer]]("ListApplicationOffers")
	FindOffers        = applicationOffers[OfferFilters, Results[Offer]]("FindApplicationOffers")
	GetOffers         = applicationOffers[OfferURLs, Results[Result[Offer]]]("ApplicationOffers")
	DestroyOffers     = applicationOffers[DestroyOffersArgs, Outcomes]("DestroyOffers")
	GetConsumeDetails = applicationOffers[ConsumeDetailsArgs, Results[ConsumeDetails]]("GetConsumeDetails")
)

// Methods of the consumer's model.
var (
	Consume     = application[ConsumeArgs, Outcomes]("Consume")
	DestroySaas = application[DestroyApplicationArgs, Outcomes]("DestroyConsumedApplications")
)

// OfferURL is [CONTROLLER:][USER/]MODEL.OFFER[:ENDPOINT].
type OfferURL struct{ Controller, Model, Name, Endpoint string }

var offerURL = regexp.MustCompile(`^(?:([^:/]+):)?(?:([^:/]+)/)?([^:/.]+)\.([^:/.]+)(?::([^:/.]+))?$`)

// ParseOfferURL reads a URL. Every offer belongs to admin.
func ParseOfferURL(text string) (OfferURL, error) {
	parts := offerURL.FindStringSubmatch(text)
	switch {
	case parts == nil || !names.IsValidModelName(parts[3]) || !names.IsValidApplication(parts[4]):
		return OfferURL{}, fmt.Errorf("the offer URL %q is %w: expected [CONTROLLER:][admin/]MODEL.OFFER",
			text, rpc.NotValid)
	case parts[2] != "" && parts[2] != "admin":
		return OfferURL{}, fmt.Errorf("the offer URL %q is %w: the only user is admin", text, rpc.NotValid)
	}
	return OfferURL{Controller: parts[1], Model: parts[3], Name: parts[4], Endpoint: parts[5]}, nil
}

// String returns the URL of the whole offer, without the endpoint.
func (u OfferURL) String() string {
	local := "admin/" + u.Model + "." + u.Name
	if u.Controller == "" {
		return local
	}
	return u.Controller + ":" + local
}

// OfferArgs are offers to make.
type OfferArgs struct {
	Offers []OfferArg `json:"Offers"`
}

// OfferArg offers endpoints of an application. If Name is empty, the offer takes the application's name.
type OfferArg struct {
	ModelTag    string            `json:"model-tag"`
	Application string            `json:"application-name"`
	Name        string            `json:"offer-name"`
	Endpoints   map[string]string `json:"endpoints"` // names by alias; an alias must equal its name
}

// OfferFilters select the offers that match any filter, or all offers if there are no filters.
type OfferFilters struct {
	Filters []OfferFilter `json:"Filters"`
}

// OfferFilter selects offers. An empty field matches every offer.
type OfferFilter struct {
	Model string `json:"model-name"`

	// Name is a whole name for ListOffers, and part of one for FindOffers. Both read ^NAME$ as a whole name.
	Name        string `json:"offer-name"`
	Application string `json:"application-name"`

	// Each list matches an offer that any of its items does.
	Endpoints      []RemoteEndpoint `json:"endpoints,omitempty"`
	ConnectedUsers []string         `json:"connected-users,omitempty"` // tags
	AllowedUsers   []string         `json:"allowed-users,omitempty"`   // tags
}

// RemoteEndpoint is an endpoint of an offer.
type RemoteEndpoint struct {
	Name      string `json:"name"`
	Role      string `json:"role"`
	Interface string `json:"interface"`
}

// OfferDetails describes an offer to a consumer.
type OfferDetails struct {
	URL       string           `json:"offer-url"`
	Name      string           `json:"offer-name"`
	UUID      string           `json:"offer-uuid"`
	ModelTag  string           `json:"source-model-tag"`
	Endpoints []RemoteEndpoint `json:"endpoints"`
	Users     []OfferUser      `json:"users"`
}

// OfferUser is someone with access to an offer.
type OfferUser struct {
	User   string `json:"user"`
	Access string `json:"access"`
}

// Offer is an offer as its own model sees it.
type Offer struct {
	OfferDetails
	Application string            `json:"application-name"`
	CharmURL    string            `json:"charm-url"`
	Connections []OfferConnection `json:"connections"`
}

// OfferConnection is a consumer's relation to an offer.
type OfferConnection struct {
	ModelTag string   `json:"source-model-tag"` // the consumer's
	Relation int      `json:"relation-id"`
	Endpoint string   `json:"endpoint"`
	User     string   `json:"username"`
	Status   Status   `json:"status"`
	Sources  []string `json:"ingress-subnets"`
}

// OfferURLs name offers.
type OfferURLs struct {
	URLs []string `json:"offer-urls"`
}

// DestroyOffersArgs are offers to remove. An offer that has relations is removed only with Force.
type DestroyOffersArgs struct {
	OfferURLs
	Force bool `json:"force"`
}

// ConsumeDetailsArgs are offers to consume.
type ConsumeDetailsArgs struct {
	Offers OfferURLs `json:"offer-urls"`
}

// ConsumeDetails is what a client carries from an offer's controller to a consumer.
type ConsumeDetails struct {
	Offer OfferDetails `json:"offer,omitzero"`
	OfferAccess
	Outcome
}

// OfferAccess lets one consumer reach one offer.
type OfferAccess struct {
	Macaroon   Macaroon           `json:"macaroon,omitzero"`
	Controller ExternalController `json:"external-controller,omitzero"`
}

// Macaroon is not a real macaroon. It holds a name and a password, in the only fields that clients pass on.
type Macaroon struct {
	Name     string     `json:"identifier"`
	Password string     `json:"signature"`
	Location string     `json:"location"`
	Caveats  []struct{} `json:"caveats"` // always empty, but clients require the key
}

// ExternalController says how to reach the controller of an offer.
type ExternalController struct {
	Tag       string   `json:"controller-tag"`
	Addresses []string `json:"addrs"`
	CACert    string   `json:"ca-cert"`
}

// ConsumeArgs are offers to add to a model.
type ConsumeArgs struct {
	Args []ConsumeArg `json:"args"`
}

// ConsumeArg adds an offer to a model, under the offer's name unless it has an alias.
type ConsumeArg struct {
	OfferDetails
	OfferAccess
	Alias string `json:"application-alias"`
}

// OfferStatus is an offer in its model's status.
type OfferStatus struct {
	Name        string                    `json:"offer-name"`
	Application string                    `json:"application-name"`
	Charm       string                    `json:"charm"`
	Endpoints   map[string]RemoteEndpoint `json:"endpoints"`
	Active      int                       `json:"active-connected-count"`
	Total       int                       `json:"total-connected-count"`
}

// SaasStatus is a consumed offer in its consumer's status.
type SaasStatus struct {
	URL       string              `json:"offer-url"`
	Name      string              `json:"offer-name"`
	Endpoints []RemoteEndpoint    `json:"endpoints"`
	Life      string              `json:"life"` // empty while alive
	Status    Status              `json:"status"`
	Relations map[string][]string `json:"relations"` // the related applications, by endpoint
}
