package facade

import (
	"context"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/agentrpc"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// addLinks adds the methods that the remote-relations worker calls: the Links facade in its own model, and the Offer
// facade in the offer's model, where its login is limited to one link.
func addLinks(t table) {
	agentWatch(t, agentrpc.LinksWatch, modelAgent, ofModelNoError(state.View.Links))
	handle(t, agentrpc.LinksWatchSide.Boxed(), modelAgent, watchConsumerSide)
	agentWrite(t, agentrpc.LinksReceive, modelAgent, noSelf((*state.Txn).ReceiveFromOffer))
	agentWrite(t, agentrpc.LinksFail, modelAgent, noSelf((*state.Txn).FailLink))
	agentWrite(t, agentrpc.LinksMove, modelAgent, noSelf((*state.Txn).MoveLink))
	agentWrite(t, agentrpc.LinksEnd, modelAgent, noSelf((*state.Txn).EndLink))

	handle(t, agentrpc.OfferWatchSide.Boxed(), consumer, watchOfferSide)
	handle(t, agentrpc.OfferWatchAddresses.Boxed(), consumer, watchAddresses)
	agentWrite(t, agentrpc.OfferReceive, consumer, (*state.Txn).ReceiveFromConsumer)
}

func watchConsumerSide(ctx context.Context, s *Session, link rpc.Box[string]) (rpc.Box[api.Side], error) {
	return state.Watch(ctx, s.Model, link.Digest, func(v state.View) (api.Side, error) {
		side, err := v.ConsumerSide(link.Value)
		if err != nil {
			return side, err
		}
		return side, s.Model.FillSecrets(v, side)
	})
}

func watchOfferSide(ctx context.Context, s *Session, last rpc.Box[rpc.None]) (rpc.Box[api.Side], error) {
	return state.Watch(ctx, s.Model, last.Digest, func(v state.View) (api.Side, error) {
		side, err := v.OfferSide(s.Self())
		if err != nil {
			return side, err
		}
		return side, s.Model.FillSecrets(v, side)
	})
}
