package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/params"
)

func integrateCommand() *cobra.Command {
	return modelCommand(&cobra.Command{
		Use:     "integrate APP[:ENDPOINT] APP[:ENDPOINT]",
		Aliases: []string{"relate"},
		Short:   "Relate two applications",
		Long:    "Relate two applications. The endpoints can be left out if only one pair of them fits.",
		Example: `  plenum integrate web db
  plenum integrate web:reports db:replica`,
		Args: takes(2, 2),
	}, func(ctx context.Context, m *model, args []string) error {
		added, err := call(ctx, m, params.AddRelation, params.RelationArgs{Endpoints: args})
		if err != nil {
			return err
		}
		var sides []string
		for _, app := range inOrder(added.Endpoints) {
			sides = append(sides, app+":"+added.Endpoints[app].Name)
		}
		m.say("Integrated %s.", strings.Join(sides, " and "))
		return nil
	})
}

func removeRelationCommand() *cobra.Command {
	return modelCommand(&cobra.Command{
		Use:     "remove-relation APP[:ENDPOINT] APP[:ENDPOINT]",
		Short:   "Remove the relation between two applications",
		Long:    `Begin to remove the relation between two applications. "plenum wait" returns once it is gone.`,
		Example: "  plenum remove-relation web db",
		Args:    takes(2, 2),
	}, func(ctx context.Context, m *model, args []string) error {
		_, err := call(ctx, m, params.DestroyRelation, params.RelationArgs{Endpoints: args})
		return err
	})
}
