package state_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider/providertest"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// The tests of workers/migrationmaster place a fault at each step of a whole migration. These are about what
// that worker cannot cause alone: calls that come late or out of order.

// move is a model in the phase IMPORT, and the controller that it is going to.
type move struct {
	model
	target  *controllertest.Controller
	arrival api.Arrival
}

// startMove has to be followed by an abort or by DONE before it is called again for the same model.
func startMove(m model, target *controllertest.Controller) move {
	arrival := api.Arrival{ModelUUID: m.Model.UUID, MigrationID: m.StartMigration(target, 0)}
	m.SetPhase(api.PhaseImport)
	return move{m, target, arrival}
}

func (m move) begin() error {
	candidate := look(m.t, m.Controller, func(v state.View) (api.Candidate, error) { return v.Candidate(), nil })
	candidate.Instances = nil // no cloud has started them
	return m.target.State.BeginImport(m.t.Context(), m.arrival, candidate)
}

func (m move) copy() error {
	if err := m.begin(); err != nil {
		return err
	}
	batch, err := m.Model.Export("")
	if err != nil {
		return err
	}
	return m.target.State.Import(m.t.Context(), m.arrival, batch)
}

func (m move) activate() error { return m.target.State.Activate(m.t.Context(), m.arrival) }
func (m move) discard() error  { return m.target.State.DiscardImport(m.t.Context(), m.arrival) }

func TestImportedModelIsTheSameAndCarriesOn(t *testing.T) {
	target := controllertest.On(t, &providertest.Fake{})
	atEveryStep(t, func(w *world, fault *controllertest.Fault) {
		m := w.newModel("db", "web")
		m.must(relate("web", "db"))
		w.settle()
		m.must(hook("db/0", changing(api.SecretChange{ID: secretID, Owner: "db", Content: holding("hidden")})))
		before, move := m.unit("web/0"), startMove(m, target)

		target.For(w.t).Inject(fault)
		check(w.t, retry(move.copy))
		if _, err := target.State.Model(m.Model.UUID); err == nil {
			w.t.Error("the target lists the model before it is activated")
		}
		check(w.t, retry(move.activate))
		fault.Disarm()

		arrived := *m.Controller
		var err error
		arrived.Model, err = target.State.Model(m.Model.UUID)
		check(w.t, err)
		m.Controller = &arrived
		if diff := cmp.Diff(before, m.unit("web/0")); diff != "" {
			w.t.Errorf("the unit differs (-source +target):\n%s", diff)
		}
		m.must(write("db/0", api.Bag{Relation: 1, Owner: "db/0"}, "moved"))
		m.wantSeen("web/0", "sql", "moved")
		m.must(func(t *state.Txn) error {
			content, err := t.ReadSecret("db/0", api.SecretQuery{ID: secretID})
			if string(content["key"]) != "hidden" {
				w.t.Errorf("under the target's key the secret reads %q", content)
			}
			return err
		})
	})
}

func TestLateCallsOfAnAbortedMigrationHarmNoLaterOne(t *testing.T) {
	t.Parallel()
	w, target := newFixture(t, &providertest.Fake{}).newWorld(t), controllertest.On(t, &providertest.Fake{})
	m := w.newModel("db")
	aborted := startMove(m, target)
	check(t, aborted.copy())
	batch, err := m.Model.Export("")
	check(t, err)
	m.SetPhase(api.PhaseAbort)
	m.SetPhase(api.PhaseAbortDone)

	current := startMove(m, target)
	sendLateCalls := func() {
		t.Helper()
		wantError(t, aborted.begin(), rpc.NotValid)
		wantError(t, target.State.Import(t.Context(), aborted.arrival, batch), rpc.NotValid)
		check(t, errors.Join(aborted.activate(), aborted.discard()))
	}
	check(t, current.copy())
	sendLateCalls()
	arriving, err := target.State.ModelToVisit(m.Model.UUID)
	check(t, err)
	wantError(t, arriving.Change(t.Context(), relate("db", "db")), rpc.Frozen)

	check(t, current.activate())
	sendLateCalls()
	check(t, current.discard())
	check(t, arriving.Change(t.Context(), w.deploy("web")))
}

func TestMigrationTakesOnlyItsLegalSteps(t *testing.T) {
	t.Parallel()
	w := newFixture(t, &providertest.Fake{}).newWorld(t)
	m := w.newModel("db")
	w.settle()
	phases := []api.Phase{
		api.PhaseQuiesce, api.PhaseImport, api.PhaseValidation, api.PhaseSuccess, api.PhaseLogTransfer, api.PhaseReap,
	}
	rollBack := errors.New("roll back")
	for i, phase := range phases {
		m.SetPhase(phase)
		var allowed, want []api.Phase
		for _, next := range append(slices.Clone(phases), api.PhaseAbort, api.PhaseAbortDone, api.PhaseDone) {
			err := m.Model.ChangeEvenIfFrozen(t.Context(), func(t *state.Txn) error {
				return errors.Join(t.SetPhase(next), rollBack)
			})
			if !errors.Is(err, rpc.NotValid) {
				allowed = append(allowed, next)
			}
		}
		// The agents have not reported, so QUIESCE and VALIDATION can only be aborted.
		if phase != api.PhaseQuiesce && phase != api.PhaseValidation && phase != api.PhaseReap {
			want = append(want, phases[i+1])
		}
		if !phase.HandedOver() {
			want = append(want, api.PhaseAbort)
		}
		if !slices.Equal(allowed, want) {
			t.Errorf("%s can go to %v, want %v", phase, allowed, want)
		}
		if frozen := errors.Is(m.try(offerDB), rpc.Frozen); frozen == (phase == api.PhaseQuiesce) {
			t.Errorf("in %s, frozen is %v", phase, frozen)
		}
	}
}
