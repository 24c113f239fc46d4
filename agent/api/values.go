package api

import "time"

// Revision numbers the changes to a model, in order.
type Revision int64

// Life is the stage of an entity's life cycle. It only ever moves forward.
type Life string

// The stages of life.
const (
	Alive Life = "alive"
	Dying Life = "dying" // its removal has been asked for, and its agent is clearing up
	Dead  Life = "dead"  // its agent is done
)

// StatusCode is the one-word part of a Status.
type StatusCode string

// The codes of a workload or an application.
const (
	StatusUnknown     StatusCode = "unknown"
	StatusMaintenance StatusCode = "maintenance"
	StatusWaiting     StatusCode = "waiting"
	StatusBlocked     StatusCode = "blocked"
	StatusActive      StatusCode = "active"
	StatusTerminated  StatusCode = "terminated"
)

// The codes of an agent or an instance.
const (
	StatusPending    StatusCode = "pending"
	StatusAllocating StatusCode = "allocating"
	StatusRunning    StatusCode = "running"
	StatusStopped    StatusCode = "stopped"
	StatusApplied    StatusCode = "applied" // a machine has its charms' profiles
	StatusStarted    StatusCode = "started"
	StatusExecuting  StatusCode = "executing"
	StatusIdle       StatusCode = "idle"
	StatusRebooting  StatusCode = "rebooting"
	StatusError      StatusCode = "error"
)

// Status is the status of an agent, a workload, an application or an instance.
type Status struct {
	Code    StatusCode `json:"code"`
	Message string     `json:"message,omitempty"`

	// Data has details of an error. For a failed hook, the keys are hook and stderr. A relation hook adds relation-id
	// and remote-unit.
	Data map[string]string `json:"data,omitempty"`

	// Since is set by the controller.
	Since time.Time `json:"since,omitzero"`
}

// Reconciler names a worker whose progress `plenum wait` follows.
type Reconciler string

// The reconcilers.
const (
	ByProvisioner   Reconciler = "provisioner"
	ByFirewaller    Reconciler = "firewaller"
	ByMachiner      Reconciler = "machiner"
	ByDeployer      Reconciler = "deployer"
	ByUniter        Reconciler = "uniter"
	ByLoggingConfig Reconciler = "logging-config-updater"
)

// Handled says that a reconciler has applied the desired state of a revision.
type Handled struct {
	By       Reconciler `json:"by"`
	Revision Revision   `json:"revision"`

	// Status, if set, becomes the agent's status in the same change.
	Status *Status `json:"status,omitempty"`

	// UpdatesKeys, from the machiner, says that the agent installs SSH keys, so that `plenum wait` waits for those too.
	UpdatesKeys bool `json:"updates-keys,omitempty"`
}
