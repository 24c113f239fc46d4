package state

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

const (
	// execAction is Juju's name for an action that runs a shell command.
	execAction = "juju-exec"

	keptActions       = 10_000 // older actions are deleted once they have ended
	maxActionMessages = 1000
	maxActionMessage  = 4 << 10

	// An action's input and output share a record, which must fit in one transaction.
	maxActionInput  = 4 << 20
	maxActionOutput = 4 << 20
)

var (
	actions   = store.NewKind[actionDoc]("action")                // by ID
	actionLog = store.NewKind[params.ActionMessage]("action-log") // by ID/LINE
)

type actionDoc struct {
	api.Action
	Receiver string            `json:"receiver"`        // a unit, or for a command also a machine
	Lines    int               `json:"lines,omitempty"` // the number of lines in the action's log
	Result   *api.ActionResult `json:"result,omitempty"`

	Operation string `json:"operation,omitempty"` // empty in release 0.1.0; see operationOf
	Cancelled bool   `json:"cancelled,omitempty"` // before it started

	Enqueued  time.Time `json:"enqueued"`
	StartedAt time.Time `json:"started-at,omitzero"`
	Completed time.Time `json:"completed,omitzero"`
}

// Receiver returns the name of the unit that an action is for. It resolves APP/leader to the current leader.
func (v View) Receiver(name string) (string, error) {
	if app, ok := strings.CutSuffix(name, "/leader"); ok {
		if _, err := v.application(app); err != nil {
			return "", err
		}
		name = leaders.Value(v, app).Unit
		if name == "" {
			return "", fmt.Errorf("leader of %q %w", app, rpc.NotFound)
		}
	}
	_, err := v.liveUnit(name)
	return name, err
}

// MachineReceiver returns an error unless the machine exists and is alive, and so can run a command.
func (v View) MachineReceiver(id string) error {
	m, err := v.machine(id)
	if err == nil && m.Life != api.Alive {
		err = invalid("machine %s is being removed", id)
	}
	return err
}

// UnitsOf returns the names of an application's units that are not dead.
func (v View) UnitsOf(app string) (found []string, err error) {
	for _, u := range units.Under(v, app) {
		if u.Life != api.Dead {
			found = append(found, u.Name)
		}
	}
	_, err = v.application(app)
	return found, err
}

// EnqueueAction queues one of a charm's actions, and returns its ID.
func (t *Txn) EnqueueAction(unit, name string, parameters json.RawMessage) (string, error) {
	defined := charms.Value(t, applications.Value(t, applicationOf(unit)).Charm).Actions
	var given map[string]any
	if len(parameters) > 0 {
		if err := json.Unmarshal(parameters, &given); err != nil {
			return "", invalid("the parameters of %q are not a JSON object", name)
		}
	}
	filled, err := defined.Check(name, given)
	if _, known := defined[name]; !known {
		return "", &rpc.Error{Code: rpc.NotFound, Message: err.Error()} // clients test for the code
	} else if err != nil {
		return "", invalid("%v", err)
	}
	// Pass the caller's values on as raw JSON, so that a large integer stays exact.
	exact := map[string]json.RawMessage{}
	_ = json.Unmarshal(parameters, &exact) // checked above
	for key, raw := range exact {
		if _, nested := filled[key].(map[string]any); !nested {
			filled[key] = raw
		}
	}
	if parameters, err = json.Marshal(filled); err != nil {
		return "", err
	}
	parallel := defined[name].Parallel && defined[name].ExecutionGroup == "" // a group takes turns by the machine lock
	return t.enqueue(unit, api.Action{Name: name, Params: parameters, Parallel: parallel})
}

// EnqueueCommand queues a shell command for a unit or a machine, and returns its action's ID.
func (t *Txn) EnqueueCommand(receiver, command string, timeout time.Duration) (string, error) {
	if strings.TrimSpace(command) == "" {
		return "", invalid("there is no command to run")
	}
	action := api.Action{Name: execAction, Command: command, Timeout: timeout, Parallel: !isUnit(receiver)}
	return t.enqueue(receiver, action)
}

// SetParallel says whether an action that has just been queued runs without the machine lock.
func (t *Txn) SetParallel(id string, parallel bool) {
	actions.Edit(t, id, func(a *actionDoc) { a.Parallel = parallel })
}

func (t *Txn) enqueue(receiver string, action api.Action) (string, error) {
	if len(action.Params)+len(action.Command) > maxActionInput {
		return "", invalid("an action's parameters or command are limited to %d bytes", maxActionInput)
	}
	n := t.next("action") + 1
	action.ID = strconv.Itoa(n)
	actions.Put(t, action.ID, actionDoc{Action: action, Receiver: receiver, Enqueued: t.now})
	t.setQueue(receiver, append(t.queue(receiver), action.ID))
	// Operations share the sequence of IDs and prune nothing, so look at two IDs.
	for _, old := range []int{n - keptActions, n - keptActions - 1} {
		if id := strconv.Itoa(old); actions.Value(t, id).Result != nil {
			actions.Delete(t, id)
			actionLog.DeleteUnder(t, id)
		}
	}
	return action.ID, nil
}

// queue returns the IDs of a unit's or a machine's actions that have not ended.
func (v View) queue(receiver string) []string {
	if isUnit(receiver) {
		return slices.Clone(units.Value(v, receiver).Actions)
	}
	return slices.Clone(machines.Value(v, receiver).Actions)
}

func (t *Txn) setQueue(receiver string, ids []string) {
	if isUnit(receiver) {
		t.editUnit(receiver, func(u *unitDoc) { u.Actions = ids })
	} else {
		machines.Edit(t, receiver, func(m *machineDoc) { m.Actions = ids })
	}
}

func receiverTag(receiver string) names.Tag {
	if isUnit(receiver) {
		return names.NewUnitTag(receiver)
	}
	return names.NewMachineTag(receiver)
}

// editAction changes an action, which must belong to the agent and must not have ended.
func (t *Txn) editAction(self, id string, edit func(*actionDoc)) error {
	if !slices.Contains(t.queue(self), id) {
		return fmt.Errorf("action %q %w on %s", id, rpc.NotFound, names.ReadableString(receiverTag(self)))
	}
	actions.Edit(t, id, edit)
	return nil
}

// StartAction records that an agent is about to run an action.
func (t *Txn) StartAction(self, id string) error {
	if isUnit(self) {
		t.stamp(agentScope(self))
	}
	return t.editAction(self, id, func(a *actionDoc) { a.Started, a.StartedAt = true, t.now })
}

// LogAction adds a line to an action's log. Once the log is full, further lines are dropped.
func (t *Txn) LogAction(self string, line api.ActionMessage) error {
	if len(line.Message) > maxActionMessage {
		line.Message = strings.ToValidUTF8(line.Message[:maxActionMessage], "") + "..."
	}
	return t.editAction(self, line.ID, func(a *actionDoc) {
		if a.Lines == maxActionMessages {
			line.Message = "(the log is full: later messages are dropped)"
		}
		if a.Lines <= maxActionMessages {
			actionLog.Put(t, fmt.Sprintf("%s/%04d", a.ID, a.Lines), params.ActionMessage{
				Time: t.now, Message: line.Message,
			})
			a.Lines++
		}
	})
}

func (t *Txn) endAction(self string, result api.ActionResult) {
	if len(result.Output) > maxActionOutput {
		result = api.ActionResult{
			ID: result.ID, Failed: true,
			Message: fmt.Sprintf("the action's results are over the limit of %d bytes", maxActionOutput),
		}
	}
	if t.editAction(self, result.ID, func(a *actionDoc) { a.Result, a.Completed = &result, t.now }) == nil {
		t.setQueue(self, without(t.queue(self), result.ID))
		t.forgetOldActions(result.ID)
	}
}

// failActions fails every unfinished action of a unit or machine.
func (t *Txn) failActions(receiver, why string) {
	queue := t.queue(receiver)
	if len(queue) == 0 {
		return
	}
	t.MarkRemoval()
	for _, id := range queue {
		actions.Edit(t, id, func(a *actionDoc) {
			a.Result, a.Completed = &api.ActionResult{ID: id, Failed: true, Message: why}, t.now
		})
	}
	t.setQueue(receiver, nil)
}

// Commands returns a machine's unfinished commands, in the order that they were queued.
func (v View) Commands(self string) (commands []api.Action, _ error) {
	for _, id := range v.queue(self) {
		commands = append(commands, actions.Value(v, id).Action)
	}
	return commands, nil
}

// EndCommand records the result of a machine's command. A repeated call does nothing.
func (t *Txn) EndCommand(self string, result api.ActionResult) error {
	t.endAction(self, result)
	return nil
}

// Action returns an action with its status, log and result.
func (v View) Action(id string) (params.ActionResult, error) {
	a, err := find(v, actions, "action", id)
	if err != nil {
		return params.ActionResult{}, err
	}
	shown := params.ActionResult{
		Action: &params.Action{
			Tag: "action-" + id, Receiver: receiverTag(a.Receiver).String(), Name: a.Name, Parameters: a.Params,
		},
		Status: a.status(), Log: slices.Collect(values(actionLog.Under(v, id))), Enqueued: a.Enqueued,
		Started: a.StartedAt, Completed: a.Completed,
	}
	if a.Command != "" {
		shown.Action.Parameters, err = json.Marshal(struct {
			Command string        `json:"command"`
			Timeout time.Duration `json:"timeout"`
		}{a.Command, a.Timeout})
	}
	if r := a.Result; r != nil {
		shown.Message, shown.Output = r.Message, r.Output
	}
	return shown, err
}

func (a actionDoc) status() string {
	switch {
	case a.Cancelled:
		return params.TaskCancelled
	case a.Result != nil && !a.Result.Failed: // even if it was about to be aborted
		return params.TaskCompleted
	case a.Result != nil && a.Aborting:
		return params.TaskAborted
	case a.Result != nil:
		return params.TaskFailed
	case a.Aborting:
		return params.TaskAborting
	case a.Started:
		return params.TaskRunning
	}
	return params.TaskPending
}

// CancelAction ends an action that has not started, and has the agent of a running action kill it. It does nothing to
// an action that has ended.
func (t *Txn) CancelAction(id string) error {
	a, err := find(t.View, actions, "action", id)
	switch {
	case err != nil, a.Result != nil, a.Aborting:
	case a.Started:
		actions.Edit(t, id, func(a *actionDoc) { a.Aborting = true })
		if isUnit(a.Receiver) {
			t.stamp(agentScope(a.Receiver))
		}
	default:
		actions.Edit(t, id, func(a *actionDoc) { a.Cancelled = true })
		t.endAction(a.Receiver, api.ActionResult{ID: id, Failed: true, Message: "it was cancelled before it started"})
	}
	return err
}
