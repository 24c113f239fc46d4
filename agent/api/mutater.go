package api

import (
	"context"
	"iter"

	"github.com/plenum-agents/plenum/agent/provider"
)

// MachineProfiles is a machine whose instance takes LXD profiles.
type MachineProfiles struct {
	Machine  string `json:"machine"`
	Instance string `json:"instance"`

	// Wanted are the profiles of its charms, which have no names yet. Applied are
	// those last recorded. Both are in order of application.
	Wanted  []CharmProfile `json:"wanted,omitempty"`
	Applied []CharmProfile `json:"applied,omitempty"`

	// Status is its modification status, which is empty until it has had a charm's profile.
	Status StatusCode `json:"status,omitempty"`
}

// CharmProfile is the lxd-profile.yaml of an application's charm.
type CharmProfile struct {
	Application string `json:"application"`
	Charm       string `json:"charm"` // its URL
	Revision    int    `json:"revision"`
	provider.Profile
}

// ProfileResult is how far the change of an instance to some profiles has got: its
// status is StatusIdle, StatusApplied or StatusError.
type ProfileResult struct {
	Machine  string         `json:"machine"`
	Instance string         `json:"instance"`
	Profiles []CharmProfile `json:"profiles,omitempty"`
	Status   Status         `json:"status"`
}

// WatchProfiles follows the machines that take profiles. It leaves out those that are
// dead, enrolled, virtual or still without an instance.
func (c ProvisionerClient) WatchProfiles(ctx context.Context) iter.Seq2[[]MachineProfiles, error] {
	return watch(ctx, c.Conn, provisionerWatchProfiles)
}

// SetProfileResult sets a machine's modification status. Profiles that are applied are
// recorded, which lets their charms' hooks run.
func (c ProvisionerClient) SetProfileResult(ctx context.Context, result ProfileResult) error {
	return send(ctx, c.Conn, provisionerSetProfileResult, result)
}
