package params

import (
	"encoding/json"
	"time"

	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// The Action facade.
var (
	EnqueueOperation = rpc.Method[Actions, Operation]{Facade: "Action", Version: 7, Method: "EnqueueOperation"}
	Exec             = rpc.Method[ExecArgs, Operation]{Facade: "Action", Version: 7, Method: "Run"}
	GetActions       = rpc.Method[Entities, Results[ActionResult]]{Facade: "Action", Version: 7, Method: "Actions"}
	ExecOnMachines   = rpc.Method[ExecArgs, Operation]{Facade: "Action", Version: 7, Method: "RunOnAllMachines"}
	CancelActions    = rpc.Method[Entities, Results[ActionResult]]{Facade: "Action", Version: 7, Method: "Cancel"}
)

// AwaitAction blocks until an action has ended or has logged more messages.
var AwaitAction = rpc.Method[AwaitActionArgs, ActionResult]{Facade: "Plenum", Version: 1, Method: "AwaitAction"}

// Actions are actions to run. If any is refused, none is queued.
type Actions struct {
	Actions []Action `json:"actions"`
}

// Action is an action for one unit, or a command for a machine.
type Action struct {
	Tag        string          `json:"tag,omitempty"`
	Receiver   string          `json:"receiver"` // a tag; a request may also say APP/leader
	Name       string          `json:"name"`
	Parameters json.RawMessage `json:"parameters,omitempty"`

	// The tasks of one group take turns on their machine, because each takes the machine lock.
	ExecutionGroup string `json:"execution-group,omitempty"`
}

// ExecArgs is a shell command to run in the hook context of some units, or on machines.
type ExecArgs struct {
	Commands     string        `json:"commands"`
	Timeout      time.Duration `json:"timeout"`
	Units        []string      `json:"units,omitempty"` // names, or APP/leader
	Applications []string      `json:"applications,omitempty"`
	Machines     []string      `json:"machines,omitempty"`

	// Parallel skips the machine lock. If it is nil, a unit's command takes the lock, and a machine's does not.
	Parallel       *bool  `json:"parallel,omitempty"`
	ExecutionGroup string `json:"execution-group,omitempty"` // see Action
}

// Operation is the actions that one call queued.
type Operation struct {
	Tag     string         `json:"operation"`
	Actions []ActionResult `json:"actions"`
}

// ActionResult is an action, with its progress or its result.
type ActionResult struct {
	Action  *Action `json:"action,omitempty"`
	Status  string  `json:"status,omitempty"` // one of TaskStatuses
	Message string  `json:"message,omitempty"`

	// Output has the results that the action set, return-code, and any stdout and stderr.
	Output json.RawMessage `json:"output,omitempty"`
	Log    []ActionMessage `json:"log,omitempty"`

	Enqueued  time.Time `json:"enqueued,omitzero"`
	Started   time.Time `json:"started,omitzero"`
	Completed time.Time `json:"completed,omitzero"`
	Outcome
}

// ActionMessage is a line of an action's progress.
type ActionMessage struct {
	Time    time.Time `json:"timestamp"`
	Message string    `json:"message"`
}

// AwaitActionArgs names an action, and says how many of its messages the caller has seen.
type AwaitActionArgs struct {
	Tag  string `json:"tag"`
	Seen int    `json:"seen"`
}
