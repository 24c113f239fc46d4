package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

type upgradeOptions struct {
	dryRun  bool
	timeout time.Duration
	version string // if set, the upgrade must be to this version
}

func upgradeFlags(cmd *cobra.Command) *upgradeOptions {
	opts := &upgradeOptions{}
	cmd.Flags().BoolVar(&opts.dryRun, "dry-run", false, "only check that the upgrade is allowed")
	cmd.Flags().DurationVar(&opts.timeout, "timeout", 10*time.Minute,
		"how long to wait; the upgrade continues after a timeout")
	cmd.Flags().StringVar(&opts.version, "agent-version", "", "fail unless the upgrade is to this `version`")
	cmd.Flags().BoolP("yes", "y", false, "do not ask for confirmation, which this command never does")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if opts.timeout < 0 {
			return errors.New("--timeout cannot be negative")
		}
		return nil
	}
	return opts
}

func upgradeModelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "upgrade-model",
		Short: "Upgrade a model's agents to the controller's version",
		Long: `Upgrade a model's agents to the controller's version, and wait until they all run it.

Workloads keep running. An agent that is down upgrades when it comes back. After a failure,
run this command again to retry the agents that failed.`,
		Example: "  plenum upgrade-controller && plenum upgrade-model",
		Args:    argCount(0, 0),
	}
	opts := upgradeFlags(cmd)
	return modelCommand(cmd, func(ctx context.Context, m *session, _ []string) error {
		return upgradeModel(ctx, m, *opts)
	})
}

// checkAgentVersion refuses an --agent-version, if one is given, that is not the only version to be had.
func (c console) checkAgentVersion(wanted, available, source string) error {
	if wanted == "" || wanted == available || wanted == c.shownVersion(available) {
		return nil
	}
	return fmt.Errorf("cannot use --agent-version %s: %s has the version %s", wanted, source, available)
}

func upgradeModel(ctx context.Context, m *session, opts upgradeOptions) error {
	if opts.version != "" {
		target, err := client.CallWithRetry(ctx, m, params.UpgradeModel, params.UpgradeModelArgs{DryRun: true})
		if err != nil {
			return err
		}
		if err := m.checkAgentVersion(opts.version, target.Version, "the controller"); err != nil {
			return err
		}
	}
	progress := m.Progress("checking model " + m.ModelName)
	upgrade, err := client.CallWithRetry(ctx, m, params.UpgradeModel, params.UpgradeModelArgs{DryRun: opts.dryRun})
	progress.Stop()
	if err != nil {
		return err
	}
	if opts.dryRun {
		m.Infof("Model %q can be upgraded to %s.", m.ModelName, upgrade.Version)
		return nil
	}
	if err := m.AwaitUpgrade(ctx, params.ModelUpgrade, upgrade, opts.timeout); err != nil {
		return err
	}
	m.Infof("Model %q runs version %s.", m.ModelName, upgrade.Version)
	return nil
}

type shownUpgrades struct {
	Controller params.Upgrade `json:"controller"`
	Model      params.Upgrade `json:"model"`
}

func showUpgradeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show-upgrade",
		Short: "Show whether an upgrade is running, done or failed",
		Long: `Show whether the latest upgrades of the controller and of the model are running, done or
failed, and name the agents that have failed or are behind.`,
		Example: "  plenum show-upgrade --format json",
		Args:    argCount(0, 0),
	}
	format := formatFlag(cmd, "text", "json", "yaml")
	return modelCommand(cmd, func(ctx context.Context, m *session, _ []string) (err error) {
		var shown shownUpgrades
		if shown.Controller, err = client.Call(ctx, m, params.ControllerUpgrade, rpc.None{}); err != nil {
			return err
		}
		if shown.Model, err = client.Call(ctx, m, params.ModelUpgrade, rpc.None{}); err != nil {
			return err
		}
		if format.structured() {
			return format.write(m.out, shown)
		}
		text := describeUpgrade("Controller "+m.Controller.Name, shown.Controller) +
			describeUpgrade("Model "+m.ModelName, shown.Model)
		return writeText(m.out, text)
	})
}

func describeUpgrade(subject string, u params.Upgrade) string {
	text := fmt.Sprintf("%s, version %s: %s\n", subject, u.Version, u.State)
	if u.State != params.UpgradeDone {
		text += client.DescribeObstacles(append(u.Errors, u.Awaited...), "  ") + "\n"
	}
	return text
}
