package state

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// An operation has no record. It is the actions that name it, so it is forgotten with the last of them.

// NewOperation returns the ID for a group of actions that are queued together.
func (t *Txn) NewOperation() string { return strconv.Itoa(t.next("action") + 1) }

// AddToOperation makes an action that has just been queued a task of an operation.
func (t *Txn) AddToOperation(operation, action string) {
	actions.Edit(t, action, func(a *actionDoc) { a.Operation = operation })
}

// operation is a group of tasks, in order of ID.
type operation []actionDoc

// operations returns every operation, by ID.
func (v View) operations() map[string]operation {
	byID, previous := map[string]operation{}, actionDoc{}
	inOrder := func(a, b actionDoc) int { return natural.Compare(a.ID, b.ID) }
	for _, a := range slices.SortedFunc(values(actions.All(v)), inOrder) {
		a.Operation = operationOf(a, previous)
		byID[a.Operation], previous = append(byID[a.Operation], a), a
	}
	return byID
}

// operationOf returns an action's operation. Release 0.1.0 did not record that, but it queued an operation's actions
// at one time, under the IDs that follow the operation's own.
func operationOf(a, previous actionDoc) string {
	if a.Operation != "" {
		return a.Operation
	}
	if a.Enqueued.Equal(previous.Enqueued) && previous.ID == idBefore(a.ID) {
		return previous.Operation
	}
	return idBefore(a.ID)
}

func idBefore(id string) string {
	n, _ := strconv.Atoi(id) // every ID is a number
	return strconv.Itoa(n - 1)
}

func (op operation) status() string {
	var statuses []string
	for _, task := range op {
		statuses = append(statuses, task.status())
	}
	first := slices.IndexFunc(params.TaskStatuses, func(s string) bool { return slices.Contains(statuses, s) })
	status := params.TaskStatuses[first]
	if status == params.TaskPending && len(slices.Compact(statuses)) > 1 {
		return params.TaskRunning
	}
	return status
}

func (op operation) matches(q params.OperationQuery) bool {
	allows := func(wanted []string, value string) bool { return len(wanted) == 0 || slices.Contains(wanted, value) }
	receivers := slices.Concat(q.Units, q.Machines)
	anywhere := len(receivers)+len(q.Applications) == 0
	return allows(q.Statuses, op.status()) && slices.ContainsFunc(op, func(task actionDoc) bool {
		inApplication := isUnit(task.Receiver) && slices.Contains(q.Applications, applicationOf(task.Receiver))
		return allows(q.Names, task.Name) && (anywhere || inApplication || slices.Contains(receivers, task.Receiver))
	})
}

// Operations returns the operations with the given IDs. An unknown ID gets an item with an error.
func (v View) Operations(ids []string) params.OperationResults {
	all, found := v.operations(), params.OperationResults{Results: []params.OperationResult{}}
	for _, id := range ids {
		shown := params.OperationResult{Outcome: params.OutcomeOf(fmt.Errorf("operation %q %w", id, rpc.NotFound))}
		if op := all[id]; op != nil {
			shown = v.showOperation(op)
		}
		found.Results = append(found.Results, shown)
	}
	return found
}

// ListOperations returns a page of the operations that match a query.
func (v View) ListOperations(q params.OperationQuery) (params.OperationResults, error) {
	page := params.OperationResults{Results: []params.OperationResult{}}
	for _, status := range q.Statuses {
		if !slices.Contains(params.TaskStatuses, status) && status != "error" { // Juju's, which no task here gets
			return page, invalid("invalid status %q: expected one of %s",
				status, strings.Join(slices.Sorted(slices.Values(params.TaskStatuses)), ", "))
		}
	}
	if q.Offset < 0 || q.Limit < 0 {
		return page, invalid("the offset and the limit cannot be negative")
	}
	all := v.operations()
	maps.DeleteFunc(all, func(_ string, op operation) bool { return !op.matches(q) })
	ids := natural.Keys(all)[min(q.Offset, len(all)):]
	if limit := cmp.Or(q.Limit, params.DefaultOperationLimit); len(ids) > limit {
		ids, page.Truncated = ids[:limit], true
	}
	for _, id := range ids {
		page.Results = append(page.Results, v.showOperation(all[id]))
	}
	return page, nil
}

func (v View) showOperation(op operation) params.OperationResult {
	shown := params.OperationResult{Tag: "operation-" + op[0].Operation, Status: op.status(), Enqueued: op[0].Enqueued}
	name, receivers := op[0].Name, []string{}
	for _, task := range op {
		result, _ := v.Action(task.ID) // it has just been read
		shown.Actions, receivers = append(shown.Actions, result), append(receivers, result.Action.Receiver)
		if task.Name != name {
			name = "multiple actions"
		}
		if task.Started && (shown.Started.IsZero() || task.StartedAt.Before(shown.Started)) {
			shown.Started = task.StartedAt
		}
	}
	if !slices.ContainsFunc(op, func(task actionDoc) bool { return task.Result == nil }) {
		last := slices.MaxFunc(op, func(a, b actionDoc) int { return a.Completed.Compare(b.Completed) })
		shown.Completed = last.Completed
	}
	shown.Summary = name + " run on " + strings.Join(receivers, ",")
	return shown
}

// LiveMachines returns the IDs of the machines that are not being removed, in order.
func (v View) LiveMachines() (ids []string) {
	for _, m := range v.allMachines() {
		if v.MachineReceiver(m.ID) == nil {
			ids = append(ids, m.ID)
		}
	}
	return ids
}
