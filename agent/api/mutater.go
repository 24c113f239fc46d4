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

	// Wanted are the profiles of the machine's charms, and have no names yet. Applied are the profiles that were last
	// recorded as applied. Both are ordered by application.
	Wanted  []CharmProfile `json:"wanted,omitempty"`
	Applied []CharmProfile `json:"applied,omitempty"`

	// Status is the machine's modification status. It is empty until the machine has had a charm's profile.
	Status StatusCode `json:"status,omitempty"`
}

// CharmProfile is the lxd-profile.yaml of an application's charm.
type CharmProfile struct {
	Application string `json:"application"`
	Charm       string `json:"charm"` // its URL
	Revision    int    `json:"revision"`
	provider.Profile
}

// ProfileResult is the progress of applying profiles to an instance. Its status is StatusIdle, StatusApplied or
// StatusError.
type ProfileResult struct {
	Machine  string         `json:"machine"`
	Instance string         `json:"instance"`
	Profiles []CharmProfile `json:"profiles,omitempty"`
	Status   Status         `json:"status"`
}

// WatchProfiles watches the machines that take profiles. It leaves out those that are
// dead, enrolled, virtual or still without an instance.
func (c ProvisionerClient) WatchProfiles(ctx context.Context) iter.Seq2[[]MachineProfiles, error] {
	return watch(ctx, c.Conn, provisionerWatchProfiles)
}

// SetProfileResult sets a machine's modification status. Profiles that are applied are
// recorded, which lets their charms' hooks run.
func (c ProvisionerClient) SetProfileResult(ctx context.Context, result ProfileResult) error {
	return send(ctx, c.Conn, provisionerSetProfileResult, result)
}
