package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client/hosts"
)

func enableHACommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "enable-ha",
		Short: "Grow a controller to three nodes, or replace one that is lost",
		Long: `Grow a controller to three nodes, so that it outlives any one of them. With -n 5 it
outlives any two. The new nodes are installed over SSH on the hosts of --to, or else are
processes on this host.

--replace first removes for good a node that is down; "plenum nodes" has its number.
If the command fails or is interrupted, run it again.`,
		Example: `  plenum enable-ha
  plenum enable-ha --to admin@server2,admin@server3
  plenum enable-ha --replace 1 --to admin@server4`,
		Args: takes(0, 0),
	}
	var opts hosts.HAOptions
	cmd.Flags().IntVarP(&opts.Size, "num-nodes", "n", 0,
		"how many nodes to have: 3 or 5 (default 3, unless there are more)")
	cmd.Flags().StringSliceVar(&opts.To, "to", nil, "a `[USER@]HOST[:PORT]` for each new node")
	cmd.Flags().StringSliceVar(&opts.Replace, "replace", nil, "the number of a `NODE` that is lost")
	cmd.Flags().StringVar(&opts.AgentBinary, "agent-binary", "",
		"`path` of the plenumd to run; the default is that of a node on this host, or else as for bootstrap")
	return controllerCommand(cmd, func(ctx context.Context, c *session, _ []string) error {
		return hosts.EnableHA(ctx, c.Session, opts)
	})
}
