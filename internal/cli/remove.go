package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/juju/names/v4"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func removeApplicationCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove-application APP...",
		Short: "Remove applications, with their units and relations",
		Long: `Start removing applications, with their units and relations. "plenum wait" returns
once they are gone.`,
		Example: `  plenum remove-application web db
  plenum remove-application web --force --no-prompt`,
		Args: argCount(1, unlimited),
	}
	flags := addRemovalFlags(cmd)
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		var request params.DestroyApplicationArgs
		for _, name := range args {
			if err := checkApplicationName(name); err != nil {
				return err
			}
			request.Applications = append(request.Applications, params.DestroyApplicationArg{
				Tag: names.NewApplicationTag(name).String(), Force: *flags.force, DryRun: *flags.dryRun,
			})
		}
		return removeOrPreview(ctx, m, flags, "application", args, params.DestroyApplication, request)
	})
}

func removeUnitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove-unit UNIT...",
		Short: "Remove units",
		Long:  `Start removing units. "plenum wait" returns once they are gone.`,
		Example: `  plenum remove-unit web/1 web/2
  plenum remove-unit web/1 --force --no-prompt`,
		Args: argCount(1, unlimited),
	}
	flags := addRemovalFlags(cmd)
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		tags, err := unitTags(args)
		if err != nil {
			return err
		}
		var request params.DestroyUnitArgs
		for _, unit := range tags.Entities {
			request.Units = append(request.Units, params.DestroyUnitArg{
				Tag: unit.Tag, Force: *flags.force, DryRun: *flags.dryRun,
			})
		}
		return removeOrPreview(ctx, m, flags, "unit", args, params.DestroyUnit, request)
	})
}

type removalFlags struct{ force, noPrompt, dryRun *bool }

func addRemovalFlags(cmd *cobra.Command) removalFlags {
	addNoWaitFlag(cmd)
	return removalFlags{
		force:    cmd.Flags().Bool("force", false, "skip the remaining hooks; use this if a unit is in error or hangs"),
		noPrompt: noPromptFlag(cmd),
		dryRun:   cmd.Flags().Bool("dry-run", false, "print what would be removed, and change nothing"),
	}
}

// addNoWaitFlag adds Juju's --no-wait to a command that has --force. A forced removal never waits, so there is only
// Juju's rule to check.
func addNoWaitFlag(cmd *cobra.Command) {
	noWait := cmd.Flags().Bool("no-wait", false, "with --force, do not wait between steps, which Plenum never does")
	checkArgs := cmd.Args
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if force, _ := cmd.Flags().GetBool("force"); *noWait && !force {
			return errors.New("--no-wait needs --force")
		}
		return checkArgs(cmd, args)
	}
}

func noPromptFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("no-prompt", false, "do not ask for confirmation")
}

// requireFeature fails unless the controller obeys a flag, which a released controller would ignore in silence.
func requireFeature(ctx context.Context, m *session, feature params.Feature, flag string) error {
	obeyed, err := client.Call(ctx, m, params.ListFeatures, rpc.None{})
	if err != nil && !errors.Is(err, rpc.NotImplemented) {
		return err
	}
	if !slices.Contains(obeyed.Results, feature) {
		return fmt.Errorf(`the controller is too old for %s; run "plenum upgrade-controller" first`, flag)
	}
	return nil
}

// removeOrPreview is remove, unless the request is a dry run. It then prints what would be removed, as Juju does.
func removeOrPreview[P any](
	ctx context.Context, m *session, flags removalFlags, kind string, named []string,
	method rpc.Method[P, params.Removals], args P,
) error {
	if !*flags.dryRun {
		if kind == names.MachineTagKind { // a bare number would not say what is removed
			named, _ = machineTags(named) // the caller has checked them
		}
		return remove(ctx, m, flags, named, params.OutcomesOnly(method), args)
	}
	if err := requireFeature(ctx, m, params.FeatureDryRun, "--dry-run"); err != nil {
		return err
	}
	previews, err := client.Call(ctx, m, method, args)
	for i, preview := range previews.Results[:min(len(previews.Results), len(named))] {
		if preview.Info == nil {
			err = errors.Join(err, preview.Err())
			continue
		}
		fmt.Fprintf(m.out, "will remove %s %s\n", kind, named[i])
		list := func(what string, entities []params.Entity) {
			for _, entity := range entities {
				fmt.Fprintf(m.out, "- will %s %s\n", what, idOf(entity.Tag))
			}
		}
		list("remove unit", preview.Info.Units)
		list("remove storage", preview.Info.DestroyedStorage)
		list("detach storage", preview.Info.DetachedStorage)
	}
	return err
}

// remove calls a method that removes the named things, and reports the outcome for each. At
// a terminal it asks for confirmation first.
func remove[P any](
	ctx context.Context, m *session, flags removalFlags, named []string, method rpc.Method[P, params.Outcomes], args P,
) error {
	if !*flags.noPrompt && isTerminal(m.in) {
		question := fmt.Sprintf("Remove %s from model %q? [y/N]", strings.Join(named, ", "), m.ModelName)
		if err := m.confirm(ctx, question, "y", "yes"); err != nil {
			return err
		}
	}
	outcomes, err := client.Call(ctx, m, method, args)
	for i, outcome := range outcomes.Results[:min(len(outcomes.Results), len(named))] {
		if outcome.Err() == nil {
			m.Infof("Removing %s.", named[i])
		}
		if !m.alreadyDone(outcome.Err(), rpc.NotFound) {
			err = errors.Join(err, outcome.Err())
		}
	}
	return err
}
