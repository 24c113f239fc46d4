package provider

import "context"

// Profiles is a [Cloud] whose instances take LXD profiles.
type Profiles interface {
	// RequiredProfiles names the profiles that each of the model's instances has.
	RequiredProfiles() []string

	// ProfileName is the name for the profile of an application's charm revision.
	ProfileName(application string, revision int) string

	// InstanceProfiles names the profiles that an instance has now.
	InstanceProfiles(ctx context.Context, id string) ([]string, error)

	// SetProfiles gives an instance exactly the required profiles and the given ones. It creates the
	// profiles that do not exist, and deletes charm profiles that nothing uses.
	SetProfiles(ctx context.Context, id string, profiles []Profile) error
}

// Profile is a charm's lxd-profile.yaml, under the name that [Profiles.ProfileName] gave it.
type Profile struct {
	Name        string                       `json:"name"`
	Description string                       `json:"description,omitempty"`
	Config      map[string]string            `json:"config,omitempty"`
	Devices     map[string]map[string]string `json:"devices,omitempty"`
}
