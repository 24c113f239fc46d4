package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/provider"
)

// Nimbus is a toy cloud, with a directory where a real one has an API. An instance is a
// subdirectory, whose agent runs on this host.
type Nimbus struct{}

const dirSetting = "nimbus-dir"

// Traits is part of provider.Provider.
func (Nimbus) Traits() provider.Traits {
	return provider.Traits{SharesHost: true, Firewall: true}
}

// Validate is part of provider.Provider.
func (Nimbus) Validate(cfg provider.Config, old *provider.Config) error {
	switch dir := cfg.Settings[dirSetting]; {
	case !filepath.IsAbs(dir):
		return fmt.Errorf("%s must be an absolute path", dirSetting)
	case old != nil && old.Settings[dirSetting] != dir:
		return fmt.Errorf("%s cannot be changed", dirSetting)
	}
	return nil
}

// Open is part of provider.Provider.
func (Nimbus) Open(_ context.Context, cfg provider.Config) (provider.Cloud, error) {
	dir := filepath.Join(cfg.Settings[dirSetting], cfg.ModelUUID)
	return cloud{dir: dir, instances: filepath.Join(dir, "instances"), groups: filepath.Join(dir, "groups")}, nil
}

// cloud is one model's directory. Its instances and groups are named after their machines.
type cloud struct{ dir, instances, groups string }

func describe(machine string) provider.Instance {
	return provider.Instance{ID: machine, Machine: machine, Addresses: []string{"127.0.0.1"}}
}

func (c cloud) Instances(context.Context) (instances []provider.Instance, err error) {
	entries, err := list(c.instances)
	for _, entry := range entries {
		instances = append(instances, describe(entry.Name()))
	}
	return instances, err
}

func (c cloud) StartInstance(ctx context.Context, params provider.StartParams) (provider.Instance, error) {
	dir := filepath.Join(c.instances, params.Machine)
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, agent.ConfigFile), params.AgentConfig, 0o600)
	}
	if err == nil {
		err = run(ctx, filepath.Join(params.Binaries, "plenumd"), "start", "machine", "--data-dir", dir)
	}
	return describe(params.Machine), err
}

func (c cloud) StopInstance(ctx context.Context, id string) error {
	dir := filepath.Join(c.instances, id)
	// An agent that has been started has its own copy of plenumd.
	err := run(ctx, filepath.Join(dir, "bin", "plenumd"), "destroy", "--data-dir", dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(dir)
}

func (c cloud) Destroy(ctx context.Context) error {
	instances, err := c.Instances(ctx)
	for _, instance := range instances {
		err = errors.Join(err, c.StopInstance(ctx, instance.ID))
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(c.dir)
}

// list treats a missing directory as empty. Any other failure is an error.
func list(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

func run(ctx context.Context, program string, args ...string) error {
	if output, err := exec.CommandContext(ctx, program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("plenumd %s: %w: %s", args[0], err, output)
	}
	return nil
}
