package lxd

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	client "github.com/canonical/lxd/client"
	"github.com/canonical/lxd/shared/api"

	"github.com/plenum-agents/plenum/agent/provider"
)

const defaultProfile = "default"

func (c *cloud) RequiredProfiles() []string { return []string{defaultProfile, c.name} }

func (c *cloud) ProfileName(application string, revision int) string {
	return fmt.Sprintf("%s-%s-%d", c.name, application, revision)
}

func (c *cloud) InstanceProfiles(ctx context.Context, id string) (names []string, err error) {
	err = c.withClient(ctx, func(lxd client.InstanceServer) error {
		container, _, err := c.container(lxd, id)
		if err == nil {
			names = container.Profiles
		}
		return err
	})
	return names, err
}

func (c *cloud) SetProfiles(ctx context.Context, id string, profiles []provider.Profile) error {
	return c.withClient(ctx, func(lxd client.InstanceServer) error {
		if err := c.applyProfiles(ctx, lxd, id, profiles); err != nil {
			_ = c.pruneProfiles(ctx, lxd) // deletes a profile that was refused; the next call tries again
			return err
		}
		return c.pruneProfiles(ctx, lxd)
	})
}

func (c *cloud) applyProfiles(
	ctx context.Context, lxd client.InstanceServer, id string, profiles []provider.Profile,
) error {
	names := c.RequiredProfiles()
	for _, profile := range profiles {
		c.wanted.add(profile.Name, 1)
		defer c.wanted.add(profile.Name, -1)
		if err := c.withSharedLock(ctx, func() error { return c.putProfile(lxd, profile) }); err != nil {
			return fmt.Errorf("cannot create the profile %s: %w", profile.Name, err)
		}
		names = append(names, profile.Name)
	}
	return retryOnConflict(func() error {
		container, etag, err := c.container(lxd, id)
		if err != nil || slices.Equal(container.Profiles, names) {
			return err
		}
		container.Profiles = names
		return await(ctx)(lxd.UpdateInstance(id, container.Writable(), etag))
	})
}

// putProfile creates a profile, or updates it if it differs.
func (c *cloud) putProfile(lxd client.InstanceServer, profile provider.Profile) error {
	want := api.ProfilePut{Description: profile.Description, Config: map[string]string{}, Devices: profile.Devices}
	maps.Copy(want.Config, profile.Config)
	want.Config[modelTag] = c.uuid
	switch have, etag, err := lxd.GetProfile(profile.Name); {
	case notFound(err):
		return lxd.CreateProfile(api.ProfilesPost{Name: profile.Name, ProfilePut: want})
	case err != nil:
		return err
	case !c.owns(have.Config):
		return foreignError{"profile", profile.Name}
	case maps.Equal(have.Config, want.Config) && maps.EqualFunc(have.Devices, want.Devices, maps.Equal):
		return nil
	default:
		op, err := lxd.UpdateProfile(profile.Name, want, etag)
		if err != nil {
			return err
		}
		return op.Wait()
	}
}

// ensureModelProfile makes the profile that puts containers on the model's bridge. It also
// hides the default profile's other network devices, which would get round the firewall.
// An existing profile only gains the config keys that it lacks, so an operator may edit it.
func (c *cloud) ensureModelProfile(lxd client.InstanceServer) error {
	// These are what Juju sets. Snaps and the sandboxes of systemd's services need nesting.
	config := map[string]string{"security.nesting": "true", "boot.autostart": "true"}
	switch have, _, err := lxd.GetProfile(c.name); {
	case err == nil && c.owns(have.Config):
		maps.Copy(config, have.Config)
		return c.putProfile(lxd, provider.Profile{
			Name: c.name, Description: have.Description, Config: config, Devices: have.Devices,
		})
	case err != nil && !notFound(err):
		return err
	}
	inherited, _, err := lxd.GetProfile(defaultProfile)
	if err != nil {
		return err
	}
	devices := map[string]map[string]string{}
	for name, device := range inherited.Devices {
		if device["type"] == "nic" {
			devices[name] = map[string]string{"type": "none"}
		}
	}
	devices[nic] = map[string]string{"type": "nic", "network": c.bridge, "name": nic}
	return c.putProfile(lxd, provider.Profile{Name: c.name, Config: config, Devices: devices})
}

// pruneProfiles deletes the charm profiles that no container uses or is about to use.
func (c *cloud) pruneProfiles(ctx context.Context, lxd client.InstanceServer) error {
	return c.withSharedLock(ctx, func() error {
		// Take the counts before the list. A call may give a profile to a container and release its
		// count in between, and the list may then be too old to show that use.
		wanted := c.wanted.snapshot()
		return c.deleteProfiles(lxd, func(p api.Profile) bool {
			return p.Name != c.name && len(p.UsedBy) == 0 && wanted[p.Name] == 0
		})
	})
}

// deleteProfiles deletes the model's profiles for which shouldDelete returns true.
func (c *cloud) deleteProfiles(lxd client.InstanceServer, shouldDelete func(api.Profile) bool) error {
	profiles, err := lxd.GetProfiles()
	if err != nil {
		return err
	}
	for _, profile := range profiles {
		if c.owns(profile.Config) && shouldDelete(profile) {
			if err := lxd.DeleteProfile(profile.Name); err != nil && !notFound(err) {
				return fmt.Errorf("cannot delete the profile %s: %w", profile.Name, err)
			}
		}
	}
	return nil
}

// counter counts names, and is safe for concurrent use.
type counter struct {
	mu     sync.Mutex
	counts map[string]int
}

func (c *counter) add(name string, n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.counts == nil {
		c.counts = map[string]int{}
	}
	c.counts[name] += n
	if c.counts[name] == 0 {
		delete(c.counts, name)
	}
}

func (c *counter) snapshot() map[string]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.counts)
}
