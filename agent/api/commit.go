package api

import (
	"context"
	"encoding/json"
)

// Settings are the keys and values of a relation, a leader or a charm's state.
type Settings map[string]string

// Edit is a change to Settings. An empty value deletes its key.
type Edit map[string]string

// Apply returns a copy of s with the edit made.
func (e Edit) Apply(s Settings) Settings {
	edited := Settings{}
	for _, layer := range []map[string]string{s, e} {
		for key, value := range layer {
			edited[key] = value
			if value == "" {
				delete(edited, key)
			}
		}
	}
	return edited
}

// Progress is the uniter's record of what it has done. The controller stores State, and does not interpret it.
type Progress struct {
	// Sequence is 0 before the first commit, and grows by one with each.
	Sequence int64           `json:"sequence"`
	State    json.RawMessage `json:"state,omitempty"`

	// Failed says that a hook has failed, so that the operator may resolve it.
	Failed bool `json:"failed,omitempty"`
}

// Changes are the writes of a hook or action that take effect only if it succeeds.
type Changes struct {
	Relations []RelationEdit `json:"relations,omitempty"`

	// CharmState, if set, replaces the charm's state.
	CharmState *Settings `json:"charm-state,omitempty"`

	// Ports, if set, replaces the unit's opened ports.
	Ports *[]OpenedPort `json:"ports,omitempty"`

	// Storage is the number of instances to add, by storage name.
	Storage map[string]int `json:"storage,omitempty"`

	// StorageSizes has, by storage name, a size in MiB for each of those instances for which the hook gave one.
	StorageSizes map[string][]uint64 `json:"storage-sizes,omitempty"`

	Secrets []SecretChange `json:"secrets,omitempty"`

	// Extensions are the writes that extensions' hook tools have queued, in order.
	Extensions []ExtensionCall `json:"extensions,omitempty"`
}

// Commit is one step of a uniter: its new progress, and the changes that go with it. The controller applies a commit
// atomically, and applying it again does nothing.
type Commit struct {
	Progress Progress `json:"progress"`
	Changes  Changes  `json:"changes"`

	// Charm is the URL of the charm that the unit now has, if that has changed.
	Charm string `json:"charm,omitempty"`

	// Enter and Leave are the IDs of the relations that the unit enters and leaves.
	Enter []int `json:"enter,omitempty"`
	Leave []int `json:"leave,omitempty"`

	// Resign gives up the application's lease.
	Resign bool `json:"resign,omitempty"`

	// Resolved is the Unit.Resolved that this step acts on, which the controller then clears. The controller also
	// clears it once Progress.Failed is false.
	Resolved Resolution `json:"resolved,omitempty"`

	// SecretEvent is the item of Unit.SecretEvents whose hook has now run.
	SecretEvent *SecretEvent `json:"secret-event,omitempty"`

	Action         *ActionResult `json:"action,omitempty"`
	AgentStatus    *Status       `json:"agent-status,omitempty"`
	WorkloadStatus *Status       `json:"workload-status,omitempty"`

	// RunningStatus is the agent's status during a step that was too quick to report it. It is set first.
	RunningStatus *Status `json:"running-status,omitempty"`

	// Handled, if set, is the Unit.Revision at which this step leaves nothing to do. If that is still the unit's
	// revision after the commit, the controller records it as handled, and the agent as idle.
	Handled Revision `json:"handled,omitempty"`
}

// Progress returns what the uniter last committed.
func (c UnitClient) Progress(ctx context.Context) (Progress, error) {
	return get(ctx, c.Conn, unitProgress)
}

// Commit applies a step. If the changes are refused, the error is ErrNotValid or ErrNotLeader.
func (c UnitClient) Commit(ctx context.Context, commit Commit) error {
	return send(ctx, c.Conn, unitCommit, commit)
}
