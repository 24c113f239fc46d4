// Package local is the provider whose machines are a directory, a process and a
// loopback address on the controller's own host. They are not isolated: hooks run
// as the user who ran the controller.
package local

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/juju/names/v4"
	"golang.org/x/sync/errgroup"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/host/supervisor"
)

// dirSetting is where machines live. Each is at DIR/MODEL-UUID/machine-N.
const dirSetting = "local-dir"

// Provider is the local provider.
type Provider struct{}

// Validate is part of provider.Provider.
func (Provider) Validate(cfg provider.Config, old *provider.Config) error {
	dir := cfg.Settings[dirSetting]
	switch _, port, _ := net.SplitHostPort(cfg.Settings["metrics-address"]); {
	case !filepath.IsAbs(dir):
		return fmt.Errorf("%s must be an absolute path, but is %q", dirSetting, dir)
	case strings.Contains(dir, ":"):
		return fmt.Errorf("%s %q contains a colon, which would break the PATH of hooks; "+
			"choose another directory or another PLENUM_HOME", dirSetting, dir)
	case old != nil && old.Settings[dirSetting] != dir:
		return fmt.Errorf("%s cannot be changed", dirSetting)
	case port != "" && port != "0":
		return errors.New("local machines share one host, so metrics-address must use port 0, which picks a free port")
	}
	// A model whose machines cannot be listed could never be destroyed.
	if _, err := os.ReadDir(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot use %s: %w", dirSetting, err)
	}
	return nil
}

// Traits is part of provider.Provider.
func (Provider) Traits() provider.Traits {
	return provider.Traits{
		SharesHost: true,
		UnsupportedConstraints: []string{
			"cores", "cpu-power", "instance-type", "mem", "root-disk", "tags", "virt-type",
		},
	}
}

// Open is part of provider.Provider.
func (p Provider) Open(_ context.Context, cfg provider.Config) (provider.Cloud, error) {
	return cloud{uuid: cfg.ModelUUID, dir: filepath.Join(cfg.Settings[dirSetting], cfg.ModelUUID)}, p.Validate(cfg, nil)
}

type cloud struct{ uuid, dir string }

func (c cloud) Instances(context.Context) (instances []provider.Instance, err error) {
	entries, err := os.ReadDir(c.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if tag, err := names.ParseMachineTag(entry.Name()); err == nil {
			instances = append(instances, c.instance(tag.Id()))
		}
	}
	return instances, nil
}

func (c cloud) instance(machine string) provider.Instance {
	hostname, _ := os.Hostname()
	return provider.Instance{
		ID: names.NewMachineTag(machine).String(), Machine: machine,
		Addresses: []string{c.address(machine).String()}, Hostname: hostname, Base: hostBase(),
	}
}

// address gives each machine its own loopback address, so that two units can serve on the
// same port. The model's UUID picks the range within 127.0.0.0/8.
func (c cloud) address(machine string) netip.Addr {
	n, _ := strconv.Atoi(machine)
	sum := sha256.Sum256([]byte(c.uuid))
	return netip.AddrFrom4([4]byte{127, 1 + sum[0]%254, sum[1] + byte(n/250), 1 + byte(n%250)})
}

func (c cloud) StartInstance(ctx context.Context, params provider.StartParams) (provider.Instance, error) {
	instance := c.instance(params.Machine)
	dir := filepath.Join(c.dir, instance.ID)
	if err := files.MkdirAll(filepath.Join(c.dir, "cache"), 0o700); err != nil {
		return instance, err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return instance, err
	}
	// The machines share one cache, so a charm's dependencies are installed once for the model.
	if err := errors.Join(
		files.Symlink(filepath.Join("..", "cache"), filepath.Join(dir, "cache")),
		files.WritePrivate(filepath.Join(dir, agent.ConfigFile), params.AgentConfig),
		files.SyncDir(c.dir),
	); err != nil {
		return instance, err
	}
	plenumd := filepath.Join(params.Binaries, "plenumd")
	output, err := exec.CommandContext(ctx, plenumd, "start", "machine", "--data-dir", dir).CombinedOutput()
	if err != nil {
		return instance, fmt.Errorf("cannot start the agent: %w: %s", err, bytes.TrimSpace(output))
	}
	return instance, nil
}

func (c cloud) StopInstance(ctx context.Context, id string) error {
	if _, err := names.ParseMachineTag(id); err != nil {
		return fmt.Errorf("%q is not a local instance", id)
	}
	return supervisor.Remove(ctx, filepath.Join(c.dir, id), nil)
}

func (c cloud) Destroy(ctx context.Context) error {
	instances, err := c.Instances(ctx)
	if err != nil {
		return err
	}
	var group errgroup.Group
	for _, instance := range instances {
		group.Go(func() error { return c.StopInstance(ctx, instance.ID) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return files.RemoveAll(c.dir)
}

// hostBase returns this host's operating system, as os-release(5) gives it.
func hostBase() string {
	text, _ := os.ReadFile("/etc/os-release")
	fields := map[string]string{"ID": "linux"}
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		fields[key] = strings.Trim(value, `"'`)
	}
	return fields["ID"] + "@" + fields["VERSION_ID"]
}
