package state_test

import (
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
)

func offerDB(t *state.Txn) error { return t.AddOffer("db", "db", []string{"sql"}) }

// offerAndConsumer returns a model that offers db, and one that has web.
func offerAndConsumer(w *world) (offer, consumer model) {
	offer, consumer = w.newModel("db"), w.newModel("web")
	offer.must(offerDB)
	w.settle()
	return offer, consumer
}

func relateToOffer(offer, consumer model) {
	check(offer.t, consumer.consume(offer, "db"))
	consumer.must(relate("web", "remote"))
	offer.settle()
}

func TestOfferCarriesDataBothWays(t *testing.T) {
	atEveryStep(t, func(w *world, fault *controllertest.Fault) {
		offer, consumer := offerAndConsumer(w)
		offer.Inject(fault)
		relateToOffer(offer, consumer)
		offer.must(write("db/0", api.Bag{Relation: 1, Owner: "db/0"}, "from db"))
		consumer.must(write("web/0", api.Bag{Relation: 0, Owner: "web/0"}, "from web"))
		w.settle()
		consumer.wantSeen("web/0", "sql", "from db")
		offer.wantSeen("db/0", "sql", "from web")
		offer.wantNone("relation/2") // which a repeated request would have made
	})
}

func TestCrossModelRelationEndsOnBothSides(t *testing.T) {
	for name, end := range map[string]func(offer, consumer model){
		"consumer removes the relation": func(_, consumer model) { consumer.must(unrelate(false, "web", "remote")) },
		"consumer removes the saas": func(_, consumer model) {
			consumer.must(func(t *state.Txn) error { return t.DestroySaas("remote", false) })
			consumer.settle()
			consumer.wantNone("saas/", "link/", "stamp/link/")
		},
		"offer removes the relation": func(offer, _ model) {
			r, _ := offer.relation("db/0", "sql")
			offer.must(unrelate(false, "db", r.Application))
		},
		"offer is removed": func(offer, consumer model) {
			offer.must(func(t *state.Txn) error { return t.DestroyOffer("db", true) })
			offer.settle()
			offer.wantNone("offer/", "link/")
			consumer.wantNone("link/")
		},
	} {
		t.Run(name, func(t *testing.T) {
			atEveryStep(t, func(w *world, fault *controllertest.Fault) {
				offer, consumer := offerAndConsumer(w)
				relateToOffer(offer, consumer)
				offer.Inject(fault)
				end(offer, consumer)
				w.settle()
				offer.wantNone("relation/1", "relation-member/1/", "relation-bag/1/")
				consumer.wantNone("relation/", "relation-member/", "relation-bag/")
			})
		})
	}
}
