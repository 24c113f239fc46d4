package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/hosts"
	"github.com/plenum-agents/plenum/internal/host/binaries"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func upgradeControllerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "upgrade-controller",
		Short: "Upgrade a controller to a newer plenumd",
		Long: `Upload a newer plenumd and its plenum-hook, and wait until the controller and the model
"controller" run them. Other models stay at their version until upgrade-model.

Binaries for other architectures are taken from linux_ARCH beside plenumd. A plenumd that
cannot start is rolled back. After a failure, run this command again to retry.`,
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
		if err := upgradeController(ctx, c, build, *opts); err != nil || opts.dryRun {
			return c.withAdvice(ctx, err)
		}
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
	upgrade, err := client.Call(ctx, c, params.UpgradeController, args)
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

	for _, set := range args.Binaries {
		for _, program := range binaries.Programs {
			if set.Files[program], err = c.UploadBinary(ctx, b.Path(set.Arch, program)); err != nil {
				return fmt.Errorf("cannot upload %s for %s: %w", program, set.Arch, err)
			}
		}
	}
	args.DryRun = false
	if upgrade, err = client.Call(ctx, c, params.UpgradeController, args); errors.Is(err, rpc.ErrConnectionLost) {
		// The controller may restart before it has answered.
		upgrade = params.Upgrade{
			Version: b.Version, State: params.UpgradeRunning, Awaited: client.ControllerObstacle(err),
		}
	} else if err != nil {
		return err
	}
	if err := c.AwaitUpgrade(ctx, params.ControllerUpgrade, upgrade, opts.timeout); err != nil {
		return err
	}
	c.Infof("Controller %q runs version %s.", c.Controller.Name, b.Version)
	return nil
}
