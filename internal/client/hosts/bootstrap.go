package hosts

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/host/enrol"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/host/service"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// The clouds that the client treats specially.
const (
	LocalCloud  = "local"
	lxdCloud    = "lxd"
	manualCloud = "manual"
)

// DefaultModel is the model that is current after a bootstrap.
const DefaultModel = "default"

// ParseCloud parses a cloud's name, or manual/[USER@]HOST[:PORT].
func ParseCloud(text string) (cloud string, host remote.SSH, err error) {
	switch cloud, target, _ := strings.Cut(text, "/"); {
	case cloud != manualCloud:
		return text, host, nil
	case target == "":
		return cloud, host, errors.New("the manual cloud needs a host for the controller: manual/[USER@]HOST")
	default:
		host, err = remote.ParseSSH(target)
		return cloud, host, err
	}
}

// BootstrapOptions describe a new controller.
type BootstrapOptions struct {
	Name        string
	Cloud       string
	Host        remote.SSH // for the manual cloud
	Settings    map[string]string
	AgentBinary string // the plenumd to run, if not the default one
	MakeCurrent bool
}

// Bootstrap starts a new controller and records it in the client's files. A failure leaves nothing behind.
// If an earlier bootstrap of the same name was killed, Bootstrap first removes what that one made.
func Bootstrap(
	ctx context.Context, h home.Home, report client.Reporter, opts BootstrapOptions,
) (home.Controller, error) {
	settings, err := bootstrapSettings(h, opts)
	if err != nil {
		return home.Controller{}, err
	}
	c := home.Controller{
		Name: opts.Name, Cloud: opts.Cloud, Host: opts.Host,
		LocalDir: cmp.Or(settings["local-dir"], h.LocalDir()), LXDDir: settings["lxd-dir"],
		User: home.Admin, Password: rand.Text(),
	}
	d, err := findDaemon(opts.AgentBinary)
	if err != nil {
		return c, err
	}
	unlock, err := lockAndSettle(ctx, h, report, c.Name)
	if err != nil {
		return c, err
	}
	defer unlock()
	if earlier, err := h.Controller(c.Name); err == nil && earlier.IsReserved() {
		report.Infof("Removing what an interrupted bootstrap of %q has left.", c.Name)
		if err := undoBootstrap(ctx, h, report, earlier); err != nil {
			return c, fmt.Errorf(`%w; try again, or run "plenum destroy-controller %s --force"`, err, c.Name)
		}
	}
	start := d.localStarter(h.DataDir(c.Name))
	if c.IsRemote() {
		if start, err = d.remoteStarter(ctx, c.Host, settings); err != nil {
			return c, fmt.Errorf("cannot bootstrap %q: %w", c.Name, err)
		}
	}

	defer report.Progress("starting controller " + c.Name).Stop()
	if err := h.Reserve(c); err != nil {
		return c, err
	}
	reserved := c
	err = h.AddClientKey(settings)
	if err == nil {
		err = launch(ctx, &c, start, params.Bootstrap{Provider: c.Cloud, AdminPassword: c.Password, Settings: settings})
	}
	if err == nil {
		err = h.Save(c, opts.MakeCurrent)
	}
	if err != nil {
		cleanupErr := undoBootstrap(context.WithoutCancel(ctx), h, report, reserved)
		return c, errors.Join(fmt.Errorf("cannot bootstrap %q: %w", c.Name, err), cleanupErr)
	}
	return c, nil
}

// undoBootstrap removes a controller whose bootstrap did not finish, and then its reserved record.
func undoBootstrap(ctx context.Context, h home.Home, report client.Reporter, c home.Controller) error {
	if c.IsRemote() {
		if err := identifyOwn(ctx, h, report, &c); err != nil && !errors.Is(err, remote.ErrNotInstalled) {
			return remoteError{fmt.Errorf("cannot remove controller %q: %w", c.Name, err)}
		}
	}
	return removeController(ctx, h, c)
}

// bootstrapSettings checks the user's settings, and returns a copy in which the directories are absolute.
func bootstrapSettings(h home.Home, opts BootstrapOptions) (_ map[string]string, err error) {
	settings := map[string]string{}
	maps.Copy(settings, opts.Settings)
	allowRoot, _ := strconv.ParseBool(settings["allow-root"])
	underSudo := os.Geteuid() == 0 && os.Getenv("SUDO_USER") != ""
	if opts.Cloud == LocalCloud && underSudo && !allowRoot {
		return nil, errors.New("cannot bootstrap under sudo: the local cloud has no isolation, " +
			"so hooks would run as root on this host; bootstrap without sudo, or add --config allow-root=true")
	}
	// LXD_DIR is recorded, so that the controller finds the same LXD whichever shell starts it next.
	if dir := cmp.Or(settings["lxd-dir"], os.Getenv("LXD_DIR")); opts.Cloud == lxdCloud && dir != "" {
		if settings["lxd-dir"], err = filepath.Abs(dir); err != nil {
			return nil, err
		}
	}
	if opts.Cloud != manualCloud { // this host's paths mean nothing on another host
		settings["local-dir"], err = filepath.Abs(cmp.Or(settings["local-dir"], h.LocalDir()))
	}
	return settings, err
}

// starter starts a controller node. The request and the answer are those of `plenumd bootstrap`.
type starter func(ctx context.Context, request []byte) (answer []byte, err error)

func (d daemon) localStarter(dataDir string) starter {
	return func(ctx context.Context, request []byte) ([]byte, error) {
		return d.run(ctx, request, "bootstrap", "--data-dir", dataDir)
	}
}

// remoteStarter checks that a host has no agent, and returns the starter for it.
// If settings has no api-address, it sets the address at which SSH reaches the host.
func (d daemon) remoteStarter(ctx context.Context, host remote.SSH, settings map[string]string) (starter, error) {
	start, facts, err := d.probeHost(ctx, host, "")
	if err != nil {
		return nil, err
	}
	settings["api-address"] = cmp.Or(settings["api-address"], facts.Resolved.Host)
	return start, facts.CheckAbsent(service.Controller, service.Machine)
}

// probeHost inspects a host, and returns a starter that sends it the programs and any backup file.
func (d daemon) probeHost(ctx context.Context, host remote.SSH, backupFile string) (starter, enrol.Facts, error) {
	hook, err := d.findHook()
	if err != nil {
		return nil, enrol.Facts{}, err
	}
	facts, err := enrol.Probe(ctx, host)
	programs := enrol.Programs{Daemon: string(d), Hook: hook, Backup: backupFile}
	return func(ctx context.Context, request []byte) ([]byte, error) {
		return enrol.Controller(ctx, host, facts.Hardware.Arch, programs, request)
	}, facts, err
}

// launch starts a controller, and fills in how to reach it.
func launch(ctx context.Context, c *home.Controller, start starter, request params.Bootstrap) error {
	input, err := json.Marshal(request)
	if err != nil {
		return err
	}
	if err := wrench.Step(ctx, "before-launch"); err != nil {
		return err
	}
	output, err := start(ctx, input)
	if err != nil {
		return err
	}
	if err := wrench.Step(ctx, "after-launch"); err != nil {
		return err
	}
	var created params.Bootstrapped
	if err := json.Unmarshal(output, &created); err != nil || created.UUID == "" {
		return fmt.Errorf("the agent binary is not a plenumd: it answered %.100q", output)
	}
	setIdentity(c, created.UUID, created.Addresses, created.CACert)
	setModels(c, uuidsByName(created.Models))
	return nil
}

// setIdentity records how to reach and recognise a controller.
func setIdentity(c *home.Controller, uuid string, addresses []string, caCert string) {
	c.UUID, c.Addresses, c.CACert = uuid, addresses, caCert
	if c.IsRemote() && len(c.Addresses) > 1 {
		c.Addresses = c.Addresses[:1] // the second is a loopback address on its host
	}
}

func uuidsByName(models []params.ModelSummary) map[string]string {
	uuids := map[string]string{}
	for _, m := range models {
		uuids[m.Name] = m.UUID
	}
	return uuids
}

// setModels records a controller's models, and keeps the current one if it is among them.
func setModels(c *home.Controller, uuids map[string]string) {
	c.Models = uuids
	if c.Models[c.CurrentModel] == "" {
		c.CurrentModel = ""
	}
	if c.Models[DefaultModel] != "" {
		c.CurrentModel = cmp.Or(c.CurrentModel, DefaultModel)
	}
}
