package facade

import (
	"context"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// addLinks adds what the remote-relations worker calls: Links in its own model, and
// Offer in the other, where it has logged in as the one link that it may use.
func addLinks(t table) {
	f := agentFacade{t, "Links", modelAgent}
	watch(f, "Watch", func(v state.View, _ string) ([]api.Link, error) { return v.Links(), nil })
	handle(t, methodOf[string, api.Side](f, "WatchSide"), f.roles, watchConsumerSide)
	write(f, "Receive", noSelf((*state.Txn).ReceiveFromOffer))
	write(f, "Fail", noSelf((*state.Txn).FailLink))
	write(f, "Move", noSelf((*state.Txn).MoveLink))
	write(f, "End", noSelf((*state.Txn).EndLink))

	f = agentFacade{t, "Offer", consumer}
	watch(f, "WatchSide", state.View.OfferSide)
	handle(t, methodOf[rpc.None, []string](f, "WatchAddresses"), f.roles, watchAddresses)
	write(f, "Receive", (*state.Txn).ReceiveFromConsumer)
}

func watchConsumerSide(ctx context.Context, s *Session, link rpc.Box[string]) (rpc.Box[api.Side], error) {
	return state.Watch(ctx, s.Model, link.Digest, func(v state.View) (api.Side, error) { return v.ConsumerSide(link.Value) })
}
