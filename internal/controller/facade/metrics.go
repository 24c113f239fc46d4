package facade

import (
	"context"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/agentrpc"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func addMetrics(t table) {
	userRead(t, params.GetMetrics, getMetrics)
	userWriteEach(t, params.SetMeterStatus,
		func(args params.MeterStatuses) []params.MeterStatus { return args.Statuses }, setMeterStatus)

	agentWrite(t, agentrpc.UnitSendMetrics, unitAgent, (*state.Txn).AddMetrics)
	agentWatch(t, agentrpc.UnitWatchMeter, unitAgent, state.View.Meter)
	handleBoxedNoResult(t, agentrpc.UnitAwaitStarted, unitAgent, awaitStarted)
}

func awaitStarted(ctx context.Context, s *Session, _ rpc.None) error {
	return s.Model.Poll(ctx, func(v state.View) (bool, error) { return v.Started(s.Self()) })
}

func getMetrics(v state.View, args params.Entities) (params.Results[params.EntityMetrics], error) {
	if len(args.Entities) == 0 {
		args.Entities = []params.Entity{{Tag: names.NewModelTag(v.Model().UUID).String()}}
	}
	return resultsOf(args.Entities, func(entity params.Entity) (result params.EntityMetrics) {
		tag, err := names.ParseTag(entity.Tag)
		if err == nil {
			result.Metrics, err = v.Metrics(tag)
		}
		result.Outcome = params.OutcomeOf(err)
		return result
	}), nil
}

func setMeterStatus(t *state.Txn, arg params.MeterStatus) error {
	tag, err := names.ParseTag(arg.Tag)
	if err != nil {
		return err
	}
	return t.SetMeterStatus(tag, api.MeterStatus{Code: api.MeterCode(arg.Code), Info: arg.Info})
}
