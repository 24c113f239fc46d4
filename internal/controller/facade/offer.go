package facade

import (
	"context"
	"fmt"
	"slices"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func addOffers(t table) {
	handle(t, params.AddOffers, controllerUser, createOffers)
	handle(t, params.ListOffers, controllerUser, listOffers)
	handle(t, params.FindOffers, controllerUser, findOffers)
	handle(t, params.GetOffers, controllerUser, getOffers)
	handle(t, params.DestroyOffers, controllerUser, destroyOffers)
	handle(t, params.GetConsumeDetails, controllerUser, consumeDetails)

	userWriteEach(t, params.Consume,
		func(a params.ConsumeArgs) []params.ConsumeArg { return a.Args }, (*state.Txn).Consume)
	userWriteEach(t, params.DestroySaas, applicationsToDestroy, destroySaas)
}

func createOffers(ctx context.Context, s *Session, args params.OfferArgs) (params.Outcomes, error) {
	return resultsOf(args.Offers, func(arg params.OfferArg) params.Outcome {
		return params.OutcomeOf(createOffer(ctx, s, arg))
	}), nil
}

func createOffer(ctx context.Context, s *Session, arg params.OfferArg) error {
	var endpoints []string
	for alias, name := range arg.Endpoints {
		if alias != name {
			return fmt.Errorf("cannot offer the endpoint %q as %q: an alias is %w", name, alias, rpc.NotSupported)
		}
		endpoints = append(endpoints, name)
	}
	m, err := s.modelOf(arg.ModelTag)
	if err != nil {
		return err
	}
	return m.Change(ctx, func(t *state.Txn) error { return t.AddOffer(arg.Name, arg.Application, endpoints) })
}

// changeOffer makes a change to the model that an offer's URL names.
func changeOffer(ctx context.Context, s *Session, text string, edit func(t *state.Txn, offer string) error) error {
	url, err := params.ParseOfferURL(text)
	if err != nil {
		return err
	}
	models, err := s.State.Models(ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(models, func(m params.ModelSummary) bool { return m.Name == url.Model })
	if i < 0 {
		return fmt.Errorf("model %q %w", url.Model, rpc.NotFound)
	}
	m, err := s.State.Model(models[i].UUID)
	if err != nil {
		return err
	}
	return m.Change(ctx, func(t *state.Txn) error { return edit(t, url.Name) })
}

func destroyOffers(ctx context.Context, s *Session, args params.DestroyOffersArgs) (params.Outcomes, error) {
	return resultsOf(args.URLs, func(url string) params.Outcome {
		return params.OutcomeOf(changeOffer(ctx, s, url, func(t *state.Txn, offer string) error {
			return t.DestroyOffer(offer, args.Force)
		}))
	}), nil
}

func consumeDetails(
	ctx context.Context, s *Session, args params.ConsumeDetailsArgs,
) (none params.Results[params.ConsumeDetails], err error) {
	uuid, err := s.State.UUID()
	if err != nil {
		return none, err
	}
	addresses, err := s.State.Addresses()
	if err != nil {
		return none, err
	}
	controller := params.ExternalController{
		Tag: names.NewControllerTag(uuid).String(), Addresses: addresses, CACert: s.CACert,
	}
	return resultsOf(args.Offers.URLs, func(url string) (details params.ConsumeDetails) {
		err := changeOffer(ctx, s, url, func(t *state.Txn, offer string) (err error) {
			details.Offer, details.Macaroon, err = t.AddConsumer(offer)
			return err
		})
		if err != nil {
			return params.ConsumeDetails{Outcome: params.OutcomeOf(err)}
		}
		details.Controller = controller
		return details
	}), nil
}

func destroySaas(t *state.Txn, arg params.DestroyApplicationArg) error {
	tag, err := names.ParseApplicationTag(arg.Tag)
	if err != nil {
		return err
	}
	return discardIf(arg.DryRun, t.DestroySaas(tag.Id(), arg.Force))
}
