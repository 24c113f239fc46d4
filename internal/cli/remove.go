package cli

import (
	"context"
	"errors"
	"fmt"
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
				Tag: names.NewApplicationTag(name).String(), Force: *flags.force,
			})
		}
		return remove(ctx, m, flags, args, params.DestroyApplication, request)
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
			request.Units = append(request.Units, params.DestroyUnitArg{Tag: unit.Tag, Force: *flags.force})
		}
		return remove(ctx, m, flags, args, params.DestroyUnit, request)
	})
}

type removalFlags struct{ force, noPrompt *bool }

func addRemovalFlags(cmd *cobra.Command) removalFlags {
	return removalFlags{
		force:    cmd.Flags().Bool("force", false, "skip the remaining hooks; use this if a unit is in error or hangs"),
		noPrompt: noPromptFlag(cmd),
	}
}

func noPromptFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("no-prompt", false, "do not ask for confirmation")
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
