package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

const (
	localProvider  = "local"
	lxdProvider    = "lxd"
	manualProvider = "manual"
	defaultModel   = "default"
)

func bootstrapCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bootstrap CLOUD [NAME]",
		Short: "Start a controller",
		Long: `Start a controller with the models "controller" and "default", and make it current.
NAME defaults to the cloud's.

On the cloud "local" a machine is a directory and a process. There is no isolation:
hooks run as you. Under sudo that takes --config allow-root=true.

On "lxd" a machine is a container of this host's LXD, which $LXD_DIR may point to. The
controller listens on every interface, for the containers to reach it.

On manual/[USER@]HOST[:PORT] the controller is installed on that host, over SSH, and
machines are enrolled with "add-machine ssh:".

--config takes the settings of model-config, and these:

  api-address  the name or IP address by which other hosts reach the controller, which
               then listens on every interface
  api-port     the controller's port; 0 is any free one (default 17070, if it is free)
  image        the LXD image for every machine (default: the one for its base)
  local-dir    where local machines are kept (default $PLENUM_HOME/machines)`,
		Example: `  plenum bootstrap local
  plenum bootstrap local ci --config update-status-hook-interval=10s
  plenum bootstrap lxd --config image=my-alias
  plenum bootstrap manual/admin@server1 prod
  plenum bootstrap mycloud --agent-binary ./my-plenumd`,
		Args: takes(1, 2),
	}
	config := configFlag(cmd)
	binary := cmd.Flags().String("agent-binary", "", "`path` of the plenumd to run; the default is beside this command, or else on PATH")
	noSwitch := cmd.Flags().Bool("no-switch", false, "keep the current controller, if there is one")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, c := cmd.Context(), consoleOf(cmd)
		cloud, host, err := parseCloud(args[0])
		if err != nil {
			return err
		}
		name, _, _ := strings.Cut(cloud, "/")
		if len(args) > 1 {
			name = args[1]
		}
		h, err := home.Find()
		if err != nil {
			return err
		}
		request, err := bootstrapRequest(c, h, cloud, *config)
		if err != nil {
			return err
		}
		daemon, err := findDaemon(*binary)
		if err != nil {
			return err
		}

		controller := home.Controller{
			Name: name, Cloud: cloud, Host: host,
			LocalDir: cmp.Or(request.Settings["local-dir"], h.LocalDir()), LXDDir: request.Settings["lxd-dir"],
		}
		start := daemon.starter(h.DataDir(name))
		if controller.IsRemote() {
			if start, err = daemon.remoteStarter(ctx, host, request.Settings); err != nil {
				return fmt.Errorf("cannot bootstrap %q: %w", name, err)
			}
		}

		progress := c.progress("starting controller " + name)
		err = bootstrap(ctx, h, &controller, start, request, !*noSwitch)
		progress.stop()
		if err != nil {
			return err
		}
		if cloud == localProvider {
			c.warn("the local cloud has no isolation: hooks run as you, on this host")
		}
		c.say("Controller %q is running at %s, with the model %q.", name, strings.Join(controller.Addresses, ", "), defaultModel)
		return nil
	}
	return cmd
}

func bootstrapRequest(c console, h home.Home, cloud string, config []string) (params.Bootstrap, error) {
	settings, err := c.readSettings(defaultModel, config)
	if err != nil {
		return params.Bootstrap{}, err
	}
	allowRoot, _ := strconv.ParseBool(settings["allow-root"])
	if underSudo := os.Geteuid() == 0 && os.Getenv("SUDO_USER") != ""; cloud == localProvider && underSudo && !allowRoot {
		return params.Bootstrap{}, errors.New("cannot bootstrap under sudo: the local cloud has no isolation, so hooks would run as root " +
			"on this host; run it without sudo, or add --config allow-root=true")
	}
	// Recorded, so that the controller finds the same LXD from whichever shell it is next run.
	if dir := cmp.Or(settings["lxd-dir"], os.Getenv("LXD_DIR")); cloud == lxdProvider && dir != "" {
		if settings["lxd-dir"], err = filepath.Abs(dir); err != nil {
			return params.Bootstrap{}, err
		}
	}
	if cloud != manualProvider { // whose controller has other paths
		settings["local-dir"], err = filepath.Abs(cmp.Or(settings["local-dir"], h.LocalDir()))
	}
	return params.Bootstrap{Provider: cloud, AdminPassword: rand.Text(), Settings: settings}, err
}

// starter starts a controller, as `plenumd bootstrap` does.
type starter func(ctx context.Context, request []byte) (answer []byte, err error)

func (d daemon) starter(dataDir string) starter {
	return func(ctx context.Context, request []byte) ([]byte, error) {
		return d.run(ctx, request, "bootstrap", "--data-dir", dataDir)
	}
}

// bootstrap starts a controller and completes its record, or else leaves nothing.
func bootstrap(ctx context.Context, h home.Home, c *home.Controller, start starter, request params.Bootstrap, makeCurrent bool) (err error) {
	if err := h.Reserve(*c); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("cannot bootstrap %q: %w", c.Name, err), removeController(context.WithoutCancel(ctx), h, *c))
		}
	}()

	if err := launch(ctx, c, start, request); err != nil {
		return err
	}
	return h.Save(*c, makeCurrent)
}

// launch starts a controller, and fills in how to reach it.
func launch(ctx context.Context, c *home.Controller, start starter, request params.Bootstrap) error {
	input, err := json.Marshal(request)
	if err != nil {
		return err
	}
	output, err := start(ctx, input)
	if err != nil {
		return err
	}
	var made params.Bootstrapped
	if err := json.Unmarshal(output, &made); err != nil || made.UUID == "" {
		return fmt.Errorf("the agent binary is not a plenumd: it answered %.100q", output)
	}

	c.UUID, c.Addresses, c.CACert = made.UUID, made.Addresses, made.CACert
	if c.IsRemote() && len(c.Addresses) > 1 {
		c.Addresses = c.Addresses[:1] // the other is its own loopback address
	}
	c.User, c.Password = home.Admin, request.AdminPassword
	c.Models = map[string]string{}
	for _, m := range made.Models {
		c.Models[m.Name] = m.UUID
	}
	if c.Models[c.CurrentModel] == "" {
		c.CurrentModel = ""
	}
	if c.Models[defaultModel] != "" {
		c.CurrentModel = cmp.Or(c.CurrentModel, defaultModel)
	}
	return nil
}
