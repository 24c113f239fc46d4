package lxd

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"

	client "github.com/canonical/lxd/client"
	"github.com/canonical/lxd/shared/api"
	"github.com/canonical/lxd/shared/units"
	"golang.org/x/sync/errgroup"

	"github.com/plenum-agents/plenum/agent/provider"
)

// parallelism is how many containers one call works on at once.
const parallelism = 8

func (c *cloud) containerName(machine string) string { return c.name + "-" + machine }

// containers returns the containers that have the model's tag. A tag inherited from the
// model's profile does not count, since anyone may use that profile.
func (c *cloud) containers(lxd client.InstanceServer) ([]api.Instance, error) {
	all, err := lxd.GetInstances(api.InstanceTypeAny)
	return slices.DeleteFunc(all, func(i api.Instance) bool { return !c.owns(i.Config) }), err
}

// container returns one of the model's containers, and its ETag.
func (c *cloud) container(lxd client.InstanceServer, name string) (*api.Instance, string, error) {
	container, etag, err := lxd.GetInstance(name)
	if err == nil && !c.owns(container.Config) {
		err = foreignError{"instance", name}
	}
	return container, etag, err
}

// foreignError means that an object lacks the model's tag, and so must not be changed.
type foreignError struct{ kind, name string }

func (e foreignError) Error() string {
	return fmt.Sprintf("LXD has a %s %s that does not belong to this model: rename or delete it", e.kind, e.name)
}

func (c *cloud) Instances(ctx context.Context) ([]provider.Instance, error) {
	var instances []provider.Instance
	err := c.withClient(ctx, func(lxd client.InstanceServer) error {
		containers, err := c.containers(lxd)
		if err != nil {
			return err
		}
		instances = make([]provider.Instance, len(containers))
		var group errgroup.Group
		group.SetLimit(parallelism)
		for i, container := range containers {
			group.Go(func() error {
				address, err := addressOf(lxd, container.Name)
				instances[i] = describe(container, address)
				return err
			})
		}
		return group.Wait()
	})
	if err != nil {
		return nil, err
	}
	return instances, nil
}

// addressOf returns a container's address on the model's bridge. It returns "" if the container has no
// address yet, or is gone.
func addressOf(lxd client.InstanceServer, name string) (string, error) {
	state, _, err := lxd.GetInstanceState(name)
	if notFound(err) {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("cannot read the state of %s: %w", name, err)
	}
	return addressIn(state), nil
}

func addressIn(state *api.InstanceState) string {
	for _, a := range state.Network[nic].Addresses {
		if a.Family == "inet" && a.Scope == "global" {
			return a.Address
		}
	}
	return ""
}

// goArch has the architectures that the kernel and Go name differently.
var goArch = map[string]string{"x86_64": "amd64", "aarch64": "arm64", "i686": "386", "armv7l": "arm"}

func describe(container api.Instance, address string) provider.Instance {
	instance := provider.Instance{
		ID: container.Name, Machine: container.Config[machineTag], Hostname: container.Name,
		Base:    baseOf(container.Config),
		Virtual: container.Type == string(api.InstanceTypeVM),
		Hardware: provider.Hardware{
			Arch: container.Architecture, Mem: mebibytes(container.ExpandedConfig["limits.memory"]),
		},
	}
	if arch, differs := goArch[container.Architecture]; differs {
		instance.Hardware.Arch = arch
	}
	if cores, err := strconv.ParseUint(container.ExpandedConfig["limits.cpu"], 10, 64); err == nil {
		instance.Hardware.Cores = min(cores, uint64(runtime.NumCPU()))
	}
	for _, device := range container.ExpandedDevices {
		if isRootDisk(device) {
			instance.Hardware.RootDisk = mebibytes(device["size"])
		}
	}
	if address != "" {
		instance.Addresses = []string{address}
	}
	if container.StatusCode != api.Running {
		instance.State = strings.ToLower(container.Status)
	}
	return instance
}

// mebibytes parses a size. It returns zero for anything but an absolute size, such as "50%".
func mebibytes(size string) uint64 {
	bytes, err := units.ParseByteSizeString(size)
	if err != nil {
		return 0
	}
	return uint64(bytes) >> 20
}

func (c *cloud) StopInstance(ctx context.Context, id string) error {
	return c.withClient(ctx, func(lxd client.InstanceServer) error {
		if err := awaitOperations(ctx, lxd, func(name string) bool { return name == id }); err != nil {
			return err
		}
		container, _, err := c.container(lxd, id)
		if err == nil {
			err = deleteContainer(ctx, lxd, *container)
		}
		if err != nil && !notFound(err) {
			return err
		}
		return c.pruneProfiles(ctx, lxd)
	})
}

func deleteContainer(ctx context.Context, lxd client.InstanceServer, container api.Instance) error {
	if container.StatusCode != api.Stopped {
		// It may have stopped meanwhile. If it still runs, the deletion fails and says so.
		_ = await(ctx)(lxd.UpdateInstanceState(container.Name, api.InstanceStatePut{Action: "stop", Force: true}, ""))
	}
	if err := await(ctx)(lxd.DeleteInstance(container.Name)); err != nil && !notFound(err) {
		return fmt.Errorf("cannot delete the container %s: %w", container.Name, err)
	}
	return nil
}

func (c *cloud) Destroy(ctx context.Context) error {
	return c.withClient(ctx, func(lxd client.InstanceServer) error {
		ofModel := func(name string) bool { return name == c.bridge || strings.HasPrefix(name, c.name) }
		if err := awaitOperations(ctx, lxd, ofModel); err != nil {
			return err
		}
		containers, err := c.containers(lxd)
		if err != nil {
			return err
		}
		var group errgroup.Group
		group.SetLimit(parallelism)
		for _, container := range containers {
			group.Go(func() error { return deleteContainer(ctx, lxd, container) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		return c.withSharedLock(ctx, func() error {
			if err := c.deleteProfiles(lxd, func(api.Profile) bool { return true }); err != nil {
				return err
			}
			return c.deleteNetwork(lxd)
		})
	})
}
