package facade

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

type offerList = params.Results[params.Offer]

// nameMatcher reports whether an offer's name is what a filter asks for.
type nameMatcher func(name, wanted string) bool

func isWholeName(name, wanted string) bool { return name == wanted }

func listOffers(ctx context.Context, s *Session, args params.OfferFilters) (offerList, error) {
	return searchOffers(ctx, s, args.Filters, isWholeName)
}

func findOffers(ctx context.Context, s *Session, args params.OfferFilters) (offerList, error) {
	return searchOffers(ctx, s, args.Filters, strings.Contains)
}

func getOffers(
	ctx context.Context, s *Session, args params.OfferURLs,
) (params.Results[params.Result[params.Offer]], error) {
	return resultsOf(args.URLs, func(url string) params.Result[params.Offer] {
		offer, err := getOffer(ctx, s, url)
		return params.Result[params.Offer]{Result: offer, Outcome: params.OutcomeOf(err)}
	}), nil
}

func getOffer(ctx context.Context, s *Session, text string) (params.Offer, error) {
	url, err := params.ParseOfferURL(text)
	if err != nil {
		return params.Offer{}, err
	}
	found, err := searchOffers(ctx, s, []params.OfferFilter{{Model: url.Model, Name: url.Name}}, isWholeName)
	if err != nil {
		return params.Offer{}, err
	}
	if len(found.Results) == 0 {
		return params.Offer{}, fmt.Errorf("application offer %q %w", text, rpc.NotFound)
	}
	return found.Results[0], nil
}

// searchOffers returns the offers that match any filter, or all offers if there are no filters.
func searchOffers(ctx context.Context, s *Session, filters []params.OfferFilter, named nameMatcher) (offerList, error) {
	list := offerList{Results: []params.Offer{}}
	models, err := s.State.Models(ctx)
	if err != nil {
		return list, err
	}
	for _, filter := range filters {
		isWanted := func(m params.ModelSummary) bool { return m.Name == filter.Model }
		if filter.Model != "" && !slices.ContainsFunc(models, isWanted) {
			return list, fmt.Errorf("model %q %w", filter.Model, rpc.NotFound)
		}
	}
	for _, summary := range models {
		m, err := s.State.Model(summary.UUID)
		if err != nil {
			continue // the model has just been removed
		}
		offers, err := state.Read(m, func(v state.View) ([]params.Offer, error) { return v.Offers(), nil })
		if err != nil {
			return list, err
		}
		for _, offer := range offers {
			matches := func(f params.OfferFilter) bool {
				return allows(f.Model, summary.Name) && offerMatches(f, offer, named)
			}
			if len(filters) == 0 || slices.ContainsFunc(filters, matches) {
				list.Results = append(list.Results, offer)
			}
		}
	}
	return list, nil
}

func offerMatches(f params.OfferFilter, offer params.Offer, named nameMatcher) bool {
	const onlyUser = "user-" + state.Admin
	hasEndpoint := func(wanted params.RemoteEndpoint) bool {
		return slices.ContainsFunc(offer.Endpoints, func(e params.RemoteEndpoint) bool {
			return allows(wanted.Name, e.Name) && allows(wanted.Role, e.Role) && allows(wanted.Interface, e.Interface)
		})
	}
	return (f.Name == "" || f.Name == "^"+offer.Name+"$" || named(offer.Name, f.Name)) &&
		allows(f.Application, offer.Application) &&
		(len(f.Endpoints) == 0 || slices.ContainsFunc(f.Endpoints, hasEndpoint)) &&
		(len(f.AllowedUsers) == 0 || slices.Contains(f.AllowedUsers, onlyUser)) &&
		(len(f.ConnectedUsers) == 0 || slices.Contains(f.ConnectedUsers, onlyUser) && len(offer.Connections) > 0)
}

// allows reports whether a field of a filter is empty, or equals the value.
func allows(wanted, value string) bool { return wanted == "" || wanted == value }
