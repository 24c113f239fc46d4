package state_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// dismantle does the undertaker's work, up to the model's death. With force, no agent helps.
func (m model) dismantle(force bool) {
	m.t.Helper()
	m.must(func(t *state.Txn) error { return t.DestroyModel(params.DestroyModelArg{DestroyStorage: true}) })
	for range 10 {
		check(m.t, retry(func() error {
			_, err := m.Model.Dismantle(m.t.Context(), force, allConnected)
			return err
		}))
		if look(m.t, m.Controller, state.View.Teardown).Life == api.Dead {
			return
		}
		if !force {
			m.settle()
		}
	}
	m.t.Fatalf("the model never dies; it has %q", m.keys("application/", "unit/", "machine/", "saas/", "relation/"))
}

// remove removes a dead model, and returns what it has left behind.
func (m model) remove() []string {
	m.t.Helper()
	check(m.t, retry(func() error { return m.Model.Remove(m.t.Context(), nil) }))
	if _, err := m.State.Model(m.Model.UUID); err == nil || !m.gone() {
		m.t.Error("the model is still there")
	}
	left, err := m.State.LeftBehind(m.Model.UUID)
	check(m.t, err)
	return left
}

func TestTeardownLeavesNothing(t *testing.T) {
	for _, force := range []bool{false, true} {
		t.Run(fmt.Sprint("force ", force), func(t *testing.T) {
			atEveryStep(t, func(w *world, fault *controllertest.Fault) {
				m := w.newModel("db", "log")
				m.must(relate("log", "db"))
				w.settle()
				m.Inject(fault)
				m.dismantle(force)
				m.wantNone("application/", "unit/", "relation")
				w.settle() // in which the provisioner removes the dead machines
				m.wantEmpty()
				if left := m.remove(); len(left) > 0 {
					w.t.Errorf("left behind: %q", left)
				}
			})
		})
	}
}

func TestTeardownTellsAnOfferOrSaysThatItHasNot(t *testing.T) {
	for force, want := range map[bool]int{false: 0, true: 1} {
		t.Run(fmt.Sprint("force ", force), func(t *testing.T) {
			atEveryStep(t, func(w *world, fault *controllertest.Fault) {
				offer, consumer := offerAndConsumer(w)
				relateToOffer(offer, consumer)
				consumer.Inject(fault)
				consumer.dismantle(force)
				left, related := consumer.remove(), slices.Contains(offer.keys("relation/"), "relation/1")
				if len(left) != want || related != force {
					w.t.Errorf("left behind: %q; the offer is still related: %v", left, related)
				}
			})
		})
	}
}
