package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client/hosts"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

func nodesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "nodes",
		Short: "List a controller's nodes",
		Long: `List a controller's nodes, and the models whose workers each node runs. The command also
records the hosts and addresses of any nodes that were added from another client.`,
		Example: "  plenum nodes --format json",
		Args:    argCount(0, 0),
	}
	format := formatFlag(cmd, "tabular", "json", "yaml")
	return controllerCommand(cmd, func(ctx context.Context, c *session, _ []string) error {
		nodes, err := hosts.ListNodes(ctx, c.Session)
		if err != nil {
			return err
		}
		if format.structured() {
			return format.write(c.out, nodes)
		}
		t := newTable("Node", "Agent", "Status", "Version", "Address", "Host", "Models")
		for _, n := range nodes {
			status := "up"
			if !n.Up {
				status = "down"
			} else if !n.Voter {
				status = "joining"
			}
			t.add(n.ID, params.NodeName(n.ID), status, n.Version, n.Addresses[0], n.Host, strings.Join(n.Models, ", "))
		}
		return writeTables(c.out, t)
	})
}
