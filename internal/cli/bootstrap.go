package cli

import (
	"fmt"
	"maps"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/client/hosts"
)

const agentBinaryHelp = "`path` of the plenumd to run; the default is beside this command, or else on PATH"

const agentBinarySource = "the plenumd that --agent-binary or its default names"

func bootstrapCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bootstrap CLOUD [NAME]",
		Short: "Start a controller",
		Long: `Start a controller with the models "controller" and "default", and make it current.
NAME defaults to the name of the cloud.

On the cloud "local" a machine is a directory and a process. There is no isolation:
hooks run as you. To bootstrap under sudo, add --config allow-root=true.

On "lxd" a machine is a container in this host's LXD. Set $LXD_DIR if LXD's socket is not in
the usual place. The controller listens on every interface, so that containers can reach it.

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
		Args: argCount(1, 2),
	}
	config := configFlag(cmd)
	binary := cmd.Flags().String("agent-binary", "", agentBinaryHelp)
	noSwitch := cmd.Flags().Bool("no-switch", false, "keep the current controller, if there is one")
	var extras bootstrapExtras
	extras.addTo(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, c := cmd.Context(), consoleOf(cmd)
		cloud, host, err := hosts.ParseCloud(args[0])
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
		if err := extras.check(ctx, c, *binary); err != nil {
			return err
		}
		settings, err := c.readModelSettings(hosts.DefaultModel, extras.defaults)
		if err != nil {
			return err
		}
		overrides, err := c.readModelSettings(hosts.DefaultModel, *config)
		if err != nil {
			return err
		}
		maps.Copy(settings, overrides)
		if err := addHubVariable(settings); err != nil {
			return err
		}
		controller, err := hosts.Bootstrap(ctx, h, c, hosts.BootstrapOptions{
			Name: name, Cloud: cloud, Host: host, Settings: settings, AgentBinary: *binary, MakeCurrent: !*noSwitch,
		})
		if err != nil {
			return err
		}
		if cloud == hosts.LocalCloud {
			c.Warnf("the local cloud has no isolation: hooks run as you, on this host")
		}
		c.Infof("Controller %q is running at %s, with the model %q.",
			name, strings.Join(controller.Addresses, ", "), hosts.DefaultModel)
		if err := extras.apply(ctx, c, name); err != nil {
			return fmt.Errorf("the controller is running, but %w", err)
		}
		return nil
	}
	return cmd
}
