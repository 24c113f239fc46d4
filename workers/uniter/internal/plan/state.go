// Package plan decides what a uniter does next. It is pure: [Next] maps local and
// remote state to an operation, and the After methods map an operation's outcome to
// the next local state. The uniter does the rest.
package plan

import (
	"encoding/json"
	"fmt"
	"maps"

	"github.com/plenum-agents/plenum/agent/api"
)

// format is the version of State that this build writes.
const format = 1

// State is what a unit has done. The controller keeps it.
type State struct {
	Format int `json:"format"`

	// Charm is the charm that was last unpacked. Upgrading says that upgrade-charm has yet to run for it.
	Charm     Charm `json:"charm,omitzero"`
	Upgrading bool  `json:"upgrading,omitempty"`

	Installed bool `json:"installed,omitempty"`
	Started   bool `json:"started,omitempty"`
	Stopped   bool `json:"stopped,omitempty"`
	Removed   bool `json:"removed,omitempty"`

	// Boot is the boot of the machine in which start last ran.
	Boot string `json:"boot,omitempty"`

	// RebootFrom is the boot in which the charm last asked for a reboot, if the machine can reboot.
	RebootFrom string `json:"reboot-from,omitempty"`

	// Config is a digest of what config-changed last saw.
	Config string `json:"config,omitempty"`

	// ConfigOwed says that upgrade-charm has just run, so config-changed must run next.
	ConfigOwed bool `json:"config-owed,omitempty"`

	// StatusSet says that the charm has set the unit's status.
	StatusSet bool `json:"status-set,omitempty"`

	Leadership Leadership       `json:"leadership,omitzero"`
	Relations  map[int]Relation `json:"relations,omitempty"`
	Storage    []api.StorageID  `json:"storage,omitempty"` // what is attached, oldest first

	// HookFailure and CharmFailure put the unit in error.
	HookFailure  *Failure `json:"hook-failure,omitempty"`
	CharmFailure *Failure `json:"charm-failure,omitempty"`
}

// Charm identifies a charm as it was deployed.
type Charm struct {
	URL        string `json:"url"`
	Generation int    `json:"generation"`
}

// CharmOf returns the charm that a unit should run.
func CharmOf(remote api.Unit) Charm {
	return Charm{URL: remote.Charm.URL, Generation: remote.Charm.Generation}
}

// Leadership is what the charm knows of its application's leader, from the hooks that have run.
type Leadership struct {
	Told     bool         `json:"told,omitempty"`
	Leader   bool         `json:"leader,omitempty"`
	Settings api.Revision `json:"settings,omitempty"`
}

// Failure is a hook that failed, or a charm that could not be set up.
type Failure struct {
	Hook   Hook       `json:"hook,omitzero"`
	Charm  Charm      `json:"charm,omitzero"`
	Status api.Status `json:"status"`
	Count  int        `json:"count"` // since the operator last resolved it
}

// Failure returns what has put the unit in error, or nil.
func (s State) Failure() *Failure {
	if s.CharmFailure != nil {
		return s.CharmFailure
	}
	return s.HookFailure
}

// Decode returns the state in a uniter's progress.
func Decode(progress api.Progress) (State, error) {
	if len(progress.State) == 0 {
		return State{Format: format}, nil
	}
	var header struct{ Format int }
	if err := json.Unmarshal(progress.State, &header); err == nil && header.Format > format {
		return State{}, fmt.Errorf("the unit's state has format %d, and this build reads up to %d: run a newer plenumd",
			header.Format, format)
	}
	var s State
	if err := json.Unmarshal(progress.State, &s); err != nil {
		return State{}, fmt.Errorf("cannot decode the unit's state: %w", err)
	}
	return s, nil
}

// Encode returns the state as the progress with the given sequence number.
func (s State) Encode(sequence int64) api.Progress {
	data, _ := json.Marshal(s) // it has nothing that cannot be encoded
	return api.Progress{Sequence: sequence, State: data, Failed: s.Failure() != nil}
}

// Serving reports whether other workers may run hooks from the charm's files.
func (s State) Serving() bool { return s.Started && !s.Stopped && !s.Upgrading }

// AfterDeploy returns the state once a charm has been unpacked.
func (s State) AfterDeploy(remote api.Unit) State {
	if next := CharmOf(remote); next != s.Charm {
		// A charm that is forced on a unit in error gets no upgrade-charm.
		forced := s.HookFailure != nil && remote.Charm.Force
		s.Charm, s.Config, s.Upgrading = next, "", s.Upgrading || (s.Installed && !forced)
	}
	s.CharmFailure = nil
	return s
}

// AfterFailure returns the state once an operation has failed.
func (s State) AfterFailure(op Op, remote api.Unit, status api.Status) State {
	failure := &Failure{Hook: op.Hook, Status: status, Count: 1}
	slot := &s.HookFailure
	if op.Kind == Deploy {
		failure.Charm, slot = CharmOf(remote), &s.CharmFailure
	}
	if earlier := *slot; earlier != nil && op.Resolved == "" && earlier.Charm == failure.Charm {
		failure.Count = earlier.Count + 1
	}
	*slot = failure
	return s
}

// AfterHook returns the state once a hook has succeeded, or been skipped.
func (s State) AfterHook(h Hook) State {
	s.HookFailure = nil
	switch h.Kind {
	case Install:
		s.Installed = true
	case UpgradeCharm:
		s.Upgrading, s.ConfigOwed = false, true
	case ConfigChanged:
		s.Config, s.ConfigOwed = h.Config, false
	case Start:
		s.Started, s.Boot = true, h.Boot
	case Stop:
		s.Stopped = true
	case Remove:
		s.Removed = true
	case LeaderElected, LeaderSettingsChanged:
		s.Leadership = Leadership{Told: true, Leader: h.Kind == LeaderElected, Settings: h.Revision}
	case StorageAttached, StorageDetaching:
		s.Storage = storageAfter(s.Storage, h)
	case RelationBroken:
		return s.AfterLeave(h.Relation)
	case RelationCreated, RelationJoined, RelationChanged, RelationDeparted:
		s.Relations = maps.Clone(s.Relations)
		s.Relations[h.Relation] = s.Relations[h.Relation].afterHook(h)
	}
	return s
}
