package api

import (
	"context"
	"encoding/json"
	"iter"
)

// UnitClient has the calls of a unit agent.
type UnitClient struct{ *Conn }

// Unit returns the calls of a unit agent.
func (c *Conn) Unit() UnitClient { return UnitClient{c} }

// Unit is the desired state of a unit, at one moment.
type Unit struct {
	Revision Revision `json:"revision"`
	Model    Model    `json:"model"`

	Name         string   `json:"name"`
	Application  string   `json:"application"`
	Life         Life     `json:"life"`
	Machine      string   `json:"machine"`
	Address      string   `json:"address"`
	Principal    string   `json:"principal,omitempty"`
	Subordinates []string `json:"subordinates,omitempty"`

	Charm Charm `json:"charm"`

	// Config has every option of the charm as JSON, null if it has no value.
	Config map[string]json.RawMessage `json:"config"`

	// SetToDefault has the sorted names of the options that the operator has set to their default values.
	SetToDefault []string `json:"set-to-default,omitempty"`

	// Meter is the unit's meter status, if it has been set. A change to it does not change Revision.
	Meter MeterStatus `json:"meter,omitzero"`

	// Trusted says that the operator trusts the application.
	Trusted bool `json:"trusted,omitempty"`

	// Resolved is the operator's answer to a failed hook, if there is one.
	Resolved Resolution `json:"resolved,omitempty"`

	// Leader is the unit that holds the application's lease, if any does. LeaderSettings changes whenever the leader or
	// the leader settings change.
	Leader         string   `json:"leader,omitempty"`
	LeaderSettings Revision `json:"leader-settings"`

	// MustResign is set only by older controllers, for a dying leader. The uniter ignores it, because a unit leads
	// until it is dead.
	MustResign bool `json:"must-resign,omitempty"`

	Relations []Relation `json:"relations,omitempty"` // in order of ID
	Actions   []Action   `json:"actions,omitempty"`   // those not yet ended, oldest first

	Storage      Storage             `json:"storage,omitzero"`
	Resources    map[string]Resource `json:"resources,omitempty"` // all that the charm declares
	SecretEvents []SecretEvent       `json:"secret-events,omitempty"`
}

// Charm is the charm that a unit should run.
type Charm struct {
	URL      string `json:"url"`
	Revision int    `json:"revision"`
	SHA256   string `json:"sha256"`

	// Generation increases whenever the unit should run upgrade-charm.
	Generation int `json:"generation"`

	// Force says that the unit should switch to this charm even if it has a failed hook.
	Force bool `json:"force,omitempty"`

	// AwaitsProfile says that the machine does not yet have this charm's LXD profile.
	AwaitsProfile bool `json:"awaits-profile,omitempty"`

	// Bindings has the names of its endpoints and extra bindings.
	Bindings []string `json:"bindings,omitempty"`
}

// Resolution is what to do about a failed hook.
type Resolution string

// The resolutions.
const (
	ResolveRetry Resolution = "retry" // run it again now
	ResolveSkip  Resolution = "skip"  // record it as done
)

// Watch yields the unit's revision, which changes whenever the result of [UnitClient.Read] does.
func (c UnitClient) Watch(ctx context.Context) iter.Seq2[Revision, error] {
	return watch(ctx, c.Conn, unitWatch)
}

// Read returns the unit's desired state.
func (c UnitClient) Read(ctx context.Context) (Unit, error) {
	return get(ctx, c.Conn, unitRead)
}

// EnsureDead marks a dying unit as dead, once its agent has finished cleaning up.
func (c UnitClient) EnsureDead(ctx context.Context) error {
	return send(ctx, c.Conn, unitEnsureDead, none{})
}

// SetWorkloadStatus sets the unit's status.
func (c UnitClient) SetWorkloadStatus(ctx context.Context, status Status) error {
	return send(ctx, c.Conn, unitSetWorkloadStatus, status)
}

// WorkloadStatus returns the unit's status.
func (c UnitClient) WorkloadStatus(ctx context.Context) (Status, error) {
	return get(ctx, c.Conn, unitWorkloadStatus)
}

// SetWorkloadVersion records the version of the software that the unit runs.
func (c UnitClient) SetWorkloadVersion(ctx context.Context, version string) error {
	return send(ctx, c.Conn, unitSetWorkloadVersion, version)
}

// ApplicationStatus is the status of an application and of each of its units.
type ApplicationStatus struct {
	Status Status            `json:"status"`
	Units  map[string]Status `json:"units"`
}

// SetApplicationStatus sets the application's status. Only the leader may call it.
func (c UnitClient) SetApplicationStatus(ctx context.Context, status Status) error {
	return send(ctx, c.Conn, unitSetApplicationStatus, status)
}

// ApplicationStatus returns the application's status. Only the leader may call it.
func (c UnitClient) ApplicationStatus(ctx context.Context) (ApplicationStatus, error) {
	return get(ctx, c.Conn, unitApplicationStatus)
}

// CharmState returns what the charm has stored for this unit.
func (c UnitClient) CharmState(ctx context.Context) (Settings, error) {
	return get(ctx, c.Conn, unitCharmState)
}

// GoalState is the units that an application and its relations will have once the
// model has settled. A unit that is being removed has the code "dying".
type GoalState struct {
	Units map[string]Status `json:"units"`

	// Relations has, for each endpoint, the related applications and their units.
	Relations map[string]map[string]Status `json:"relations"`
}

// GoalState returns the application's goal state.
func (c UnitClient) GoalState(ctx context.Context) (GoalState, error) {
	return get(ctx, c.Conn, unitGoalState)
}
