package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/hosts"
	"github.com/plenum-agents/plenum/internal/host/binaries"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

func upgradeControllerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "upgrade-controller",
		Short: "Upgrade a controller to a newer plenumd",
		Long: `Upload a newer plenumd and its plenum-hook, and wait until the controller and the model
"controller" run them. Other models stay at their version until upgrade-model.

Binaries for other architectures are taken from linux_ARCH beside plenumd. A plenumd that
cannot start is rolled back. If this command is interrupted, the upgrade continues. Run the
command again to follow the upgrade, or to retry after a failure.`,
		Example: `  plenum upgrade-controller
  plenum upgrade-controller --agent-binary ./my-plenumd --dry-run`,
		Args: argCount(0, 0),
	}
	name := cmd.Flags().StringP("controller", "c", "", "the `CONTROLLER` to act on, if not the current one")
	binary := cmd.Flags().String("agent-binary", "", agentBinaryHelp)
	opts := upgradeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		c, err := consoleOf(cmd).findController(*name)
		if err != nil {
			return err
		}
		defer c.Disconnect()
		build, err := hosts.FindBuild(ctx, *binary)
		if err != nil {
			return err
		}
		if err := c.checkAgentVersion(opts.version, build.Version, agentBinarySource); err != nil {
			return err
		}
		if err := upgradeController(ctx, c, build, *opts); err != nil || opts.dryRun {
			return c.withAdvice(ctx, err)
		}
		if err := syncNodes(ctx, c); err != nil {
			return err
		}
		// The controller upgrades its model by itself. Asking again retries the agents that have failed.
		own, err := c.findModel(ctx, c.Controller.Name+":controller")
		if err != nil {
			return err
		}
		defer own.Disconnect()
		return upgradeModel(ctx, own, *opts)
	}
	return cmd
}

func upgradeController(ctx context.Context, c *session, b hosts.Build, opts upgradeOptions) error {
	// A dry run comes first, so that nothing is uploaded only to be refused.
	args := params.UpgradeControllerArgs{Version: b.Version, DryRun: true}
	for _, arch := range b.Architectures() {
		args.Binaries = append(args.Binaries, binaries.Set{Arch: arch, Files: map[string]binaries.File{}})
	}
	// The controller may be restarting for an upgrade that an earlier run began.
	progress := c.Progress("checking the controller")
	upgrade, err := client.CallWithRetry(ctx, c, params.UpgradeController, args)
	progress.Stop()
	switch {
	case err != nil:
		return err
	case upgrade.State == params.UpgradeDone && upgrade.Version == b.Version:
		c.Infof("Controller %q already runs version %s. To upgrade, build plenumd with a higher version.",
			c.Controller.Name, b.Version)
		return nil
	case opts.dryRun:
		c.Infof("Controller %q can be upgraded to %s.", c.Controller.Name, b.Version)
		return nil
	}
	if upgrade.State != params.UpgradeRunning {
		if upgrade, err = beginUpgrade(ctx, c, b, args); err != nil {
			return err
		}
	}
	if err := c.AwaitUpgrade(ctx, params.ControllerUpgrade, upgrade, opts.timeout); err != nil {
		return err
	}
	c.Infof("Controller %q runs version %s.", c.Controller.Name, b.Version)
	return nil
}

// beginUpgrade uploads the build's programs, and asks the controller to run them.
func beginUpgrade(
	ctx context.Context, c *session, b hosts.Build, args params.UpgradeControllerArgs,
) (upgrade params.Upgrade, err error) {
	for _, set := range args.Binaries {
		for _, program := range binaries.Programs {
			if set.Files[program], err = c.UploadBinary(ctx, b.Path(set.Arch, program)); err != nil {
				return upgrade, fmt.Errorf("cannot upload %s for %s: %w", program, set.Arch, err)
			}
		}
	}
	args.DryRun = false
	return client.CallWithRetry(ctx, c, params.UpgradeController, args) // it may restart before it has answered
}

// syncNodes hands the hosts of the nodes to a controller whose earlier version did not record them.
func syncNodes(ctx context.Context, c *session) error {
	_, err := client.Retry(ctx, func() (struct{}, error) { return struct{}{}, hosts.SyncNodes(ctx, c.Session) })
	return err
}
