package lxd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"time"

	client "github.com/canonical/lxd/client"
	"github.com/canonical/lxd/shared/api"
	"golang.org/x/sync/errgroup"

	"github.com/plenum-agents/plenum/agent/provider"
)

const (
	// dataDir is where `plenumd install machine` keeps an agent.
	dataDir = "/var/lib/plenum/machine"

	addressTimeout = 3 * time.Minute
)

func (c *cloud) StartInstance(
	ctx context.Context, params provider.StartParams,
) (instance provider.Instance, err error) {
	if err := checkConstraints(params.Constraints); err != nil {
		return instance, err
	}
	name := c.containerName(params.Machine)
	err = c.withClient(ctx, func(lxd client.InstanceServer) error {
		request, err := c.createRequest(lxd, params)
		if err != nil {
			return err
		}
		var gateway netip.Addr
		if err := c.withSharedLock(ctx, func() (err error) {
			gateway, err = c.ensureModelResources(lxd)
			return err
		}); err != nil {
			return err
		}
		if err := await(ctx)(lxd.CreateInstance(request)); err != nil {
			return fmt.Errorf("cannot create the container %s: %w", name, err)
		}
		address, err := boot(ctx, lxd, name, params.Binaries)
		if err != nil {
			return err
		}
		if err := c.awaitCloudInit(ctx, lxd, name); err != nil {
			return err
		}
		// In the container, the controller's loopback address would be the container's own.
		config := fmt.Appendf(slices.Clone(params.AgentConfig), "controller-host: %s\n", gateway)
		if err := run(ctx, lxd, name, config, dataDir+"/bin/plenumd", "install", "machine"); err != nil {
			return fmt.Errorf("cannot start the agent in %s: %w", name, err)
		}
		container, _, err := lxd.GetInstance(name)
		if err == nil {
			instance = describe(*container, address)
		}
		return err
	})
	return instance, err
}

func checkConstraints(cons provider.Constraints) error {
	switch cores := runtime.NumCPU(); {
	case cons.VirtType != "" && cons.VirtType != "container":
		return fmt.Errorf("virt-type=%s is not supported: the lxd provider starts only containers", cons.VirtType)
	case cons.Arch != "" && cons.Arch != runtime.GOARCH:
		return fmt.Errorf("arch=%s cannot be met: containers have their host's architecture, which is %s",
			cons.Arch, runtime.GOARCH)
	case cons.Cores > uint64(cores):
		return fmt.Errorf("cores=%d cannot be met: the host has %d", cons.Cores, cores)
	}
	return nil
}

// createRequest describes a machine's container to LXD.
func (c *cloud) createRequest(
	lxd client.InstanceServer, params provider.StartParams,
) (request api.InstancesPost, err error) {
	request.Name = c.containerName(params.Machine)
	request.Type = api.InstanceTypeContainer
	request.Profiles = c.RequiredProfiles()
	request.Config = map[string]string{modelTag: c.uuid, machineTag: params.Machine}
	cons := params.Constraints
	if cons.Cores > 0 {
		request.Config["limits.cpu"] = strconv.FormatUint(cons.Cores, 10)
	}
	if cons.Mem > 0 {
		request.Config["limits.memory"] = fmt.Sprintf("%dMiB", cons.Mem)
	}
	if cons.RootDisk > 0 {
		name, disk, err := rootDisk(lxd)
		if err != nil {
			return request, err
		}
		disk["size"] = fmt.Sprintf("%dMiB", cons.RootDisk)
		request.Devices = map[string]map[string]string{name: disk}
	}
	request.Source, err = c.imageSource(lxd, params.Base)
	return request, err
}

// rootDisk returns the device that gives containers their storage pool.
func rootDisk(lxd client.InstanceServer) (name string, device map[string]string, err error) {
	profile, _, err := lxd.GetProfile(defaultProfile)
	if err != nil {
		return "", nil, err
	}
	for name, device := range profile.Devices {
		if isRootDisk(device) {
			return name, device, nil
		}
	}
	return "", nil, errors.New(`LXD's default profile has no root disk: set LXD up with "lxd init --auto"`)
}

func isRootDisk(device map[string]string) bool {
	return device["type"] == "disk" && device["path"] == "/"
}

// boot starts a container, and gives it the agent's programs while it gets its address.
func boot(ctx context.Context, lxd client.InstanceServer, name, binaries string) (address string, err error) {
	if err := await(ctx)(lxd.UpdateInstanceState(name, api.InstanceStatePut{Action: "start"}, "")); err != nil {
		return "", fmt.Errorf("cannot start the container %s: %w", name, err)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		address, err = awaitAddress(ctx, lxd, name)
		return err
	})
	group.Go(func() error {
		if err := pushBinaries(lxd, name, binaries); err != nil {
			return fmt.Errorf("cannot copy the agent to %s: %w", name, err)
		}
		return nil
	})
	err = group.Wait()
	return address, err
}

func awaitAddress(ctx context.Context, lxd client.InstanceServer, name string) (string, error) {
	timeout := time.After(addressTimeout)
	for delay := 50 * time.Millisecond; ; delay = min(delay*5/4, time.Second) {
		switch state, _, err := lxd.GetInstanceState(name); {
		case err != nil:
			return "", err
		case state.StatusCode == api.Stopped:
			return "", fmt.Errorf("the container %s stopped as it booted: check that its image can be launched", name)
		case addressIn(state) != "":
			return addressIn(state), nil
		}
		select {
		case <-time.After(delay):
		case <-timeout:
			return "", fmt.Errorf("the container %s has no address after %v: check that its image runs DHCP on %s, "+
				"and that the host's firewall allows traffic from the model's bridge", name, addressTimeout, nic)
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

func pushBinaries(lxd client.InstanceServer, name, from string) error {
	// LXD leaves a directory that exists as it is.
	for _, dir := range []string{"/var", "/var/lib", path.Dir(dataDir), dataDir, dataDir + "/bin"} {
		args := client.InstanceFileArgs{Type: "directory", Mode: 0o755}
		if dir == dataDir {
			args.Mode = 0o700
		}
		if err := lxd.CreateInstanceFile(name, dir, args); err != nil {
			return err
		}
	}
	for _, program := range []string{"plenumd", "plenum-hook"} {
		file, err := os.Open(filepath.Join(from, program))
		if err != nil {
			return err
		}
		args := client.InstanceFileArgs{Type: "file", Mode: 0o755, Content: file}
		err = lxd.CreateInstanceFile(name, dataDir+"/bin/"+program, args)
		_ = file.Close() // the request may have closed it
		if err != nil {
			return err
		}
	}
	return nil
}

// run runs a command in a container as root. If the command fails, the error has its error output.
func run(ctx context.Context, lxd client.InstanceServer, name string, input []byte, command ...string) error {
	var stderr bytes.Buffer
	drained := make(chan bool)
	op, err := lxd.ExecInstance(name, api.InstanceExecPost{Command: command, WaitForWS: true},
		&client.InstanceExecArgs{Stdin: bytes.NewReader(input), Stderr: &stderr, DataDone: drained})
	if err := await(ctx)(op, err); err != nil {
		return err
	}
	<-drained // at the latest when ctx closes the connections
	if status := op.Get().Metadata["return"]; status != 0.0 {
		return fmt.Errorf("exit status %v: %s", status, bytes.TrimSpace(stderr.Bytes()))
	}
	return nil
}
