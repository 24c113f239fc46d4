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
	userWrite(t, params.ExecOnMachines, enqueueOnAllMachines)
	userRead(t, params.GetActions, getActions)
	handle(t, params.CancelActions, modelUser, cancelActions)
	userRead(t, params.ListOperations, state.View.ListOperations)
	userRead(t, params.GetOperations, getOperations)
	handle(t, params.AwaitAction, modelUser, awaitAction)
}

func getActions(v state.View, args params.Entities) (params.Results[params.ActionResult], error) {
	return resultsOf(args.Entities, func(entity params.Entity) params.ActionResult {
		result, err := v.Action(actionID(entity.Tag))
		result.Outcome = params.OutcomeOf(err)
		return result
	}), nil
}

func cancelActions(ctx context.Context, s *Session, args params.Entities) (params.Results[params.ActionResult], error) {
	return resultsOf(args.Entities, func(entity params.Entity) params.ActionResult {
		result, err := writeWithResult(ctx, s, func(t *state.Txn) (params.ActionResult, error) {
			if err := t.CancelAction(actionID(entity.Tag)); err != nil {
				return params.ActionResult{}, err
			}
			return t.Action(actionID(entity.Tag))
		})
		result.Outcome = params.OutcomeOf(err)
		return result
	}), nil
}

func getOperations(v state.View, args params.Entities) (params.OperationResults, error) {
	ids := resultsOf(args.Entities, func(e params.Entity) string { return strings.TrimPrefix(e.Tag, "operation-") })
	return v.Operations(ids.Results), nil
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
	operation := t.NewOperation()
	op := params.Operation{Tag: "operation-" + operation}
	for _, item := range items {
		id, err := enqueue(item)
		if err != nil {
			return op, err
		}
		t.AddToOperation(operation, id)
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
		id, err := t.EnqueueAction(unit, a.Name, a.Parameters)
		if err == nil && a.ExecutionGroup != "" {
			t.SetParallel(id, false)
		}
		return id, err
	})
}

func enqueueOnAllMachines(t *state.Txn, args params.ExecArgs) (params.Operation, error) {
	if len(args.Units)+len(args.Applications)+len(args.Machines) > 0 {
		return params.Operation{}, fmt.Errorf("%w: a command for all machines cannot name where to run", rpc.BadRequest)
	}
	args.Machines = t.LiveMachines()
	if len(args.Machines) == 0 {
		return params.Operation{}, fmt.Errorf("%w: there are no machines to run on", rpc.BadRequest)
	}
	return enqueueCommand(t, args)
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
	if args.ExecutionGroup != "" {
		args.Parallel = new(false)
	}
	slices.Sort(receivers)
	return enqueueOperation(t, slices.Compact(receivers), func(receiver string) (string, error) {
		id, err := t.EnqueueCommand(receiver, args.Commands, args.Timeout)
		if err == nil && args.Parallel != nil {
			t.SetParallel(id, *args.Parallel)
		}
		return id, err
	})
}

func awaitAction(ctx context.Context, s *Session, args params.AwaitActionArgs) (result params.ActionResult, err error) {
	err = s.Model.Await(ctx, func(v state.View) (_ bool, err error) {
		result, err = v.Action(actionID(args.Tag))
		return !result.Completed.IsZero() || len(result.Log) > args.Seen, err
	})
	return result, err
}
