package apiserver_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider/providertest"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func TestUserEndsAnArrivalOnlyIfItsSourceCannot(t *testing.T) {
	t.Parallel()
	source, target := controllertest.On(t, &providertest.Fake{}), controllertest.On(t, &providertest.Fake{})
	login, ctx := target.UserTarget(), t.Context()
	login.ModelUUID = ""
	user, err := rpc.Dial(ctx, login)
	if err != nil {
		t.Fatal(err)
	}
	defer user.Close()
	send := func(whole bool, phases ...api.Phase) api.Arrival {
		m := source.NewModel(t)
		a := api.Arrival{ModelUUID: m.Model.UUID, MigrationID: m.StartMigration(target, time.Minute)}
		m.SetPhase(api.PhaseImport)
		plan, planErr := m.Dial(state.ModelAgent).MigrationSource().Plan(ctx)
		batch, exportErr := m.Model.Export("")
		err := errors.Join(planErr, exportErr, target.State.BeginImport(ctx, a, plan.Model))
		if err == nil && whole {
			err = target.State.Import(ctx, a, batch)
		}
		if err != nil {
			t.Fatal(err)
		}
		for _, phase := range phases {
			m.SetPhase(phase)
		}
		return a
	}
	call := func(method rpc.Method[api.Arrival, rpc.None], a api.Arrival, refusal string) {
		t.Helper()
		_, err := method.Call(ctx, user, a)
		if (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Errorf("%s gave %v, want the refusal %q", method.Method, err, refusal)
		}
	}
	partial, whole := send(false), send(true, api.PhaseValidation)
	committed := send(true, api.PhaseValidation, api.PhaseSuccess)

	call(params.CompleteArrival, whole, "the source still answers")
	call(params.DiscardArrival, whole, "the source still answers")
	call(params.DiscardArrival, committed, "the only one")
	call(params.CompleteArrival, committed, "")

	source.StopAPI()
	call(params.CompleteArrival, partial, "only a part")
	for range 2 {
		call(params.DiscardArrival, partial, "")
		call(params.CompleteArrival, whole, "")
	}
	call(params.CompleteArrival, partial, "not found")
	call(params.DiscardArrival, whole, "this controller runs it")
	if left, err := params.ListArrivals.Call(ctx, user, rpc.None{}); err != nil || len(left.Models) > 0 {
		t.Errorf("still arriving: %+v, %v", left, err)
	}
}
