// Package lxd is the provider whose machines are containers of the LXD on the
// controller's host.
//
// A model has a bridge, an ACL and a profile, which are created with its first container. All are named after the
// model's UUID and tagged with it. The provider changes or deletes only objects that have the tag.
package lxd

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	client "github.com/canonical/lxd/client"
	"golang.org/x/sync/semaphore"

	"github.com/plenum-agents/plenum/agent/provider"
)

// The model's settings that the provider reads.
const (
	dirSetting      = "lxd-dir" // where LXD's socket is
	imageSetting    = "image"   // the alias or fingerprint of an image that LXD has
	metricsSetting  = "metrics-address"
	firewallSetting = "firewall-mode"
	refreshSetting  = "enable-os-refresh-update" // whether a new container refreshes apt's lists
)

// The config keys that tag what the provider makes.
const (
	modelTag   = "user.plenum.model"
	machineTag = "user.plenum.machine"
)

const validateTimeout = 20 * time.Second

// Provider is the LXD provider.
type Provider struct{}

// Traits is part of provider.Provider.
func (Provider) Traits() provider.Traits {
	return provider.Traits{
		Bridged: true, Firewall: true, Profiles: true,
		UnsupportedConstraints: []string{"cpu-power", "instance-type", "tags"},
	}
}

// Validate is part of provider.Provider. It contacts LXD only for a new model or a new image, so that other
// settings can be changed while LXD is down.
func (Provider) Validate(cfg provider.Config, old *provider.Config) error {
	c, err := open(cfg)
	if err == nil {
		err = checkChoices(cfg, old)
	}
	switch {
	case err != nil:
		return err
	case old != nil && old.Settings[dirSetting] != cfg.Settings[dirSetting]:
		return fmt.Errorf("%s cannot be changed", dirSetting)
	case old != nil && old.Settings[imageSetting] == c.image:
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), validateTimeout)
	defer cancel()
	return c.withClient(ctx, func(lxd client.InstanceServer) error {
		_, _, err := rootDisk(lxd)
		if err == nil && c.image != "" {
			_, err = c.imageSource(lxd, "")
		}
		return err
	})
}

// checkChoices checks only the settings that have changed, because older releases stored any value for them.
func checkChoices(cfg provider.Config, old *provider.Config) error {
	changed := func(key string) (string, bool) {
		value := cfg.Settings[key]
		return value, value != "" && (old == nil || old.Settings[key] != value)
	}
	if mode, ok := changed(firewallSetting); ok && mode != "instance" && mode != "none" {
		return fmt.Errorf("invalid %s %q: expected instance or none", firewallSetting, mode)
	}
	if text, ok := changed(refreshSetting); ok {
		if _, err := strconv.ParseBool(text); err != nil {
			return fmt.Errorf("invalid %s %q: expected true or false", refreshSetting, text)
		}
	}
	return nil
}

// Open is part of provider.Provider.
func (Provider) Open(_ context.Context, cfg provider.Config) (provider.Cloud, error) {
	c, err := open(cfg)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// cloud is one model's part of LXD.
type cloud struct {
	uuid string
	dir  string

	// name is the name of the model's profile and ACL, and the prefix for its containers and charm profiles.
	// The bridge has a shorter name, since a device's name is at most 15 bytes.
	name, bridge string

	image    string
	settings map[string]string

	// shared is the lock for changing what the model's machines share: the bridge, the ACL and the profiles.
	shared *semaphore.Weighted
	// wanted counts, for each charm profile, the calls that are about to use it.
	wanted counter
}

func open(cfg provider.Config) (*cloud, error) {
	dir, id := cfg.Settings[dirSetting], fmt.Sprintf("%.12s", strings.ReplaceAll(cfg.ModelUUID, "-", ""))
	if dir != "" && !filepath.IsAbs(dir) {
		return nil, fmt.Errorf("%s must be an absolute path, but is %q", dirSetting, dir)
	}
	return &cloud{
		uuid: cfg.ModelUUID, dir: dir, name: "plenum-" + id, bridge: "plm" + id,
		image: cfg.Settings[imageSetting], settings: cfg.Settings,
		shared: semaphore.NewWeighted(1),
	}, nil
}

// owns reports whether the LXD object with the given config belongs to the model.
func (c *cloud) owns(config map[string]string) bool { return config[modelTag] == c.uuid }

// withSharedLock calls do while it holds the lock on the model's bridge, ACL and profiles.
func (c *cloud) withSharedLock(ctx context.Context, do func() error) error {
	if err := c.shared.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.shared.Release(1)
	return do()
}
