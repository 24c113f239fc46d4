package params

import (
	"time"

	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// The methods of the Action facade that are about operations. An operation is the actions, or tasks, that one call
// queued. Operations and tasks take their IDs from one sequence.
var (
	ListOperations = rpc.Method[OperationQuery, OperationResults]{
		Facade: "Action", Version: 7, Method: "ListOperations",
	}
	GetOperations = rpc.Method[Entities, OperationResults]{Facade: "Action", Version: 7, Method: "Operations"}
)

// These follow the log of a task. Each change is the JSON of an [ActionMessage].
var (
	WatchActionsProgress = rpc.Method[Entities, Results[StringsChange]]{
		Facade: "Action", Version: 7, Method: "WatchActionsProgress",
	}
	NextStrings        = rpc.Method[rpc.None, StringsChange]{Facade: "StringsWatcher", Version: 1, Method: "Next"}
	StopStringsWatcher = rpc.Method[rpc.None, rpc.None]{Facade: "StringsWatcher", Version: 1, Method: "Stop"}
)

// The statuses of a task or an operation.
const (
	TaskPending   = "pending"
	TaskRunning   = "running"
	TaskAborting  = "aborting" // it was cancelled while running, and its agent has yet to kill it
	TaskCompleted = "completed"
	TaskFailed    = "failed"
	TaskCancelled = "cancelled" // before it started
	TaskAborted   = "aborted"
)

// TaskStatuses lists the statuses. An operation has the first that any of its tasks has, except that it is running
// from when one task has started or ended until all have ended.
var TaskStatuses = []string{
	TaskAborting, TaskRunning, TaskPending, TaskFailed, TaskAborted, TaskCancelled, TaskCompleted,
}

// OperationQuery selects operations. An empty list selects all. An operation must have a task on any of the
// applications, units and machines, and that task must have one of the names.
type OperationQuery struct {
	Applications []string `json:"applications,omitempty"`
	Units        []string `json:"units,omitempty"`
	Machines     []string `json:"machines,omitempty"`
	Names        []string `json:"actions,omitempty"`
	Statuses     []string `json:"status,omitempty"` // of the operation

	// The matches are in order of ID. A zero Limit means DefaultOperationLimit.
	Offset int `json:"offset,omitempty"`
	Limit  int `json:"limit,omitempty"`
}

// DefaultOperationLimit is how many operations a query without a limit returns.
const DefaultOperationLimit = 50

// OperationResults are operations. Truncated says that more match the query.
type OperationResults struct {
	Results   []OperationResult `json:"results"`
	Truncated bool              `json:"truncated,omitempty"`
}

// OperationResult is an operation with its tasks.
type OperationResult struct {
	Tag     string         `json:"operation"`
	Summary string         `json:"summary"`
	Status  string         `json:"status,omitempty"`
	Actions []ActionResult `json:"actions,omitempty"`

	Enqueued  time.Time `json:"enqueued,omitzero"`
	Started   time.Time `json:"started,omitzero"`
	Completed time.Time `json:"completed,omitzero"`
	Outcome
}

// StringsChange is what a watcher has seen since it began, or since its last change.
type StringsChange struct {
	WatcherID string   `json:"watcher-id"`
	Changes   []string `json:"changes,omitempty"`
	Outcome
}
