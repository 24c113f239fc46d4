package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func integrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "integrate APP[:ENDPOINT] APP[:ENDPOINT]",
		Aliases: []string{"relate"},
		Short:   "Relate two applications",
		Long: `Relate two applications. The endpoints can be left out if only one pair of them matches.

One APP may be a consumed offer, or the URL of an offer, which is then consumed.`,
		Example: `  plenum integrate web db
  plenum integrate web:reports db:replica
  plenum integrate web admin/shared.db`,
		Args: argCount(2, 2),
	}
	via := cmd.Flags().StringSlice("via", nil,
		"the `CIDRs` that this model's traffic to an offer comes from (default: the units' addresses)")
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		added, err := integrate(ctx, m, params.RelationArgs{Endpoints: args, Via: *via})
		if m.alreadyDone(err, rpc.AlreadyExists) {
			return nil
		} else if err != nil {
			return err
		}
		var sides []string
		for _, app := range natural.Keys(added.Endpoints) {
			sides = append(sides, app+":"+added.Endpoints[app].Name)
		}
		m.Infof("Integrated %s.", strings.Join(sides, " and "))
		return nil
	})
}

func removeRelationCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "remove-relation APP[:ENDPOINT] APP[:ENDPOINT]",
		Short:   "Remove the relation between two applications",
		Long:    `Start removing the relation between two applications. "plenum wait" returns once it is gone.`,
		Example: "  plenum remove-relation web db",
		Args:    argCount(2, 2),
	}
	force := cmd.Flags().Bool("force", false,
		"do not wait for units to leave the relation; use this if a unit is in error")
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		_, err := client.Call(ctx, m, params.DestroyRelation, params.RelationArgs{Endpoints: args, Force: *force})
		if m.alreadyDone(err, rpc.NotFound) {
			return nil
		}
		return err
	})
}
