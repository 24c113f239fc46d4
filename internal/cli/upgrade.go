package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// upgradeQuery asks how the upgrade of a controller or a model stands.
type upgradeQuery = rpc.Method[rpc.None, params.Upgrade]

type upgradeOptions struct {
	dryRun  bool
	timeout time.Duration
}

func upgradeFlags(cmd *cobra.Command) *upgradeOptions {
	opts := &upgradeOptions{}
	cmd.Flags().BoolVar(&opts.dryRun, "dry-run", false, "only check that the upgrade is allowed")
	cmd.Flags().DurationVar(&opts.timeout, "timeout", 10*time.Minute, "how long to wait; the upgrade itself goes on")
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
		Long: `Upgrade a model's agents to the controller's version, and wait until they all have.

Workloads keep running. An agent that is down upgrades when it comes back. After a failure,
running this again makes the agents that failed try again.`,
		Example: "  plenum upgrade-controller && plenum upgrade-model",
		Args:    takes(0, 0),
	}
	opts := upgradeFlags(cmd)
	return modelCommand(cmd, func(ctx context.Context, m *model, _ []string) error { return upgradeModel(ctx, m, *opts) })
}

func upgradeModel(ctx context.Context, m *model, opts upgradeOptions) error {
	upgrade, err := call(ctx, m, params.UpgradeModel, params.UpgradeModelArgs{DryRun: opts.dryRun})
	if err != nil {
		return err
	}
	if opts.dryRun {
		m.say("Model %q can be upgraded to %s.", m.name, upgrade.Version)
		return nil
	}
	if err := awaitUpgrade(ctx, m, params.ModelUpgrade, upgrade, opts.timeout); err != nil {
		return err
	}
	m.say("Model %q runs version %s.", m.name, upgrade.Version)
	return nil
}

// awaitUpgrade follows an upgrade to its end, through any restart of the controller.
func awaitUpgrade(ctx context.Context, m *model, query upgradeQuery, upgrade params.Upgrade, timeout time.Duration) error {
	progress := m.progress("upgrading to " + upgrade.Version)
	defer progress.stop()
	for deadline := time.Now().Add(timeout); upgrade.State == params.UpgradeRunning; {
		if !time.Now().Before(deadline) {
			return fmt.Errorf("timed out after %v; the upgrade goes on, and waits for:\n%s", timeout, describeObstacles(upgrade.Awaited, "  "))
		}
		progress.set(fmt.Sprintf("%d to go; %s: %s", len(upgrade.Awaited), upgrade.Awaited[0].Entity, upgrade.Awaited[0].Message))
		if err := sleep(ctx, redialDelay); err != nil {
			return err
		}
		switch latest, err := call(ctx, m, query, rpc.None{}); {
		case isOutage(err):
			upgrade.Awaited = unanswered(err)
		case err != nil:
			return err
		case latest.Version != upgrade.Version:
			return fmt.Errorf("the version that is wanted is now %s, and not %s", latest.Version, upgrade.Version)
		default:
			upgrade = latest
		}
	}
	if upgrade.State == params.UpgradeFailed {
		return errors.New(describeObstacles(upgrade.Errors, ""))
	}
	return nil
}

func unanswered(err error) []params.Obstacle {
	return []params.Obstacle{{Entity: "controller", Message: err.Error()}}
}

type shownUpgrades struct {
	Controller params.Upgrade `json:"controller"`
	Model      params.Upgrade `json:"model"`
}

func showUpgradeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show-upgrade",
		Short: "Say whether an upgrade is running, done or failed",
		Long: `Say whether the latest upgrades of the controller and of the model are running, done or
failed, and name the agents that have failed or are behind.`,
		Example: "  plenum show-upgrade --format json",
		Args:    takes(0, 0),
	}
	format := formatFlag(cmd, "text", "json", "yaml")
	return modelCommand(cmd, func(ctx context.Context, m *model, _ []string) (err error) {
		var shown shownUpgrades
		if shown.Controller, err = call(ctx, m, params.ControllerUpgrade, rpc.None{}); err != nil {
			return err
		}
		if shown.Model, err = call(ctx, m, params.ModelUpgrade, rpc.None{}); err != nil {
			return err
		}
		if format.structured() {
			return format.write(m.out, shown)
		}
		return writeText(m.out, describeUpgrade("Controller "+m.controller.Name, shown.Controller)+describeUpgrade("Model "+m.name, shown.Model))
	})
}

func describeUpgrade(subject string, u params.Upgrade) string {
	text := fmt.Sprintf("%s, version %s: %s\n", subject, u.Version, u.State)
	if u.State != params.UpgradeDone {
		text += describeObstacles(append(u.Errors, u.Awaited...), "  ") + "\n"
	}
	return text
}
