package facade

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func addAction(t table) {
	handle(t, params.EnqueueOperation, modelUser, runActions)
	userWrite(t, params.Exec, enqueueCommand)
	userRead(t, params.GetActions, getActions)
	handle(t, params.AwaitAction, modelUser, awaitAction)
}

func getActions(v state.View, args params.Entities) (params.Results[params.ActionResult], error) {
	return resultsOf(args.Entities, func(entity params.Entity) params.ActionResult {
		result, err := v.Action(actionID(entity.Tag))
		result.Outcome = params.OutcomeOf(err)
		return result
	}), nil
}

func runActions(ctx context.Context, s *Session, args params.Actions) (params.Operation, error) {
	op, err := writeWithResult(ctx, s, func(t *state.Txn) (params.Operation, error) { return enqueueActions(t, args) })
	if errors.Is(err, rpc.NotFound) { // clients look for this error in the first item
		return params.Operation{Actions: []params.ActionResult{{Outcome: params.OutcomeOf(err)}}}, nil
	}
	return op, err
}

func actionID(tag string) string { return strings.TrimPrefix(tag, "action-") }

// enqueueOperation queues an action for each item with enqueue, which returns its ID. If one fails, none is queued.
func enqueueOperation[I any](t *state.Txn, items []I, enqueue func(I) (string, error)) (params.Operation, error) {
	if len(items) == 0 {
		return params.Operation{}, fmt.Errorf("%w: there are no units to run on", rpc.BadRequest)
	}
	op := params.Operation{Tag: "operation-" + t.NewOperation()}
	for _, item := range items {
		id, err := enqueue(item)
		if err != nil {
			return op, err
		}
		queued, err := t.Action(id)
		if err != nil {
			return op, err
		}
		op.Actions = append(op.Actions, queued)
	}
	return op, nil
}

func enqueueActions(t *state.Txn, args params.Actions) (params.Operation, error) {
	return enqueueOperation(t, args.Actions, func(a params.Action) (string, error) {
		if tag, err := names.ParseUnitTag(a.Receiver); err == nil {
			a.Receiver = tag.Id()
		}
		unit, err := t.Receiver(a.Receiver)
		if err != nil {
			return "", err
		}
		return t.EnqueueAction(unit, a.Name, a.Parameters)
	})
}

func enqueueCommand(t *state.Txn, args params.ExecArgs) (params.Operation, error) {
	for _, id := range args.Machines {
		if err := t.MachineReceiver(id); err != nil {
			return params.Operation{}, err
		}
	}
	receivers := slices.Clone(args.Machines)
	for _, name := range args.Units {
		unit, err := t.Receiver(name)
		if err != nil {
			return params.Operation{}, err
		}
		receivers = append(receivers, unit)
	}
	for _, app := range args.Applications {
		more, err := t.UnitsOf(app)
		if err != nil {
			return params.Operation{}, err
		}
		receivers = append(receivers, more...)
	}
	if 0 < args.Timeout && args.Timeout < 100*time.Microsecond { // python-libjuju sends seconds for an application
		args.Timeout *= time.Second
	}
	slices.Sort(receivers)
	return enqueueOperation(t, slices.Compact(receivers), func(receiver string) (string, error) {
		return t.EnqueueCommand(receiver, args.Commands, args.Timeout)
	})
}

func awaitAction(ctx context.Context, s *Session, args params.AwaitActionArgs) (result params.ActionResult, err error) {
	err = s.Model.Await(ctx, func(v state.View) (_ bool, err error) {
		result, err = v.Action(actionID(args.Tag))
		return !result.Completed.IsZero() || len(result.Log) > args.Seen, err
	})
	return result, err
}
