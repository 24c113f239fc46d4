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
		Long: `Grow a controller to three nodes, so that it survives the loss of any one node. With -n 5 it
survives the loss of any two. The new nodes are installed over SSH on the hosts given by --to.
Without --to, they run as processes on this host.

--replace first removes a node that is down, permanently. "plenum nodes" lists the node numbers.
If the command fails or is interrupted, run it again, from any client.`,
		Example: `  plenum enable-ha
  plenum enable-ha --to admin@server2,admin@server3
  plenum enable-ha --replace 1 --to admin@server4`,
		Args: argCount(0, 0),
	}
	var opts hosts.HAOptions
	cmd.Flags().IntVarP(&opts.Size, "num-nodes", "n", 0,
		"how many nodes to have: 3 or 5 (default 3, or as many as were last asked for)")
	cmd.Flags().StringSliceVar(&opts.To, "to", nil, "a `[USER@]HOST[:PORT]` for each new node")
	cmd.Flags().StringSliceVar(&opts.Replace, "replace", nil, "the number of a `NODE` that is lost")
	cmd.Flags().StringVar(&opts.AgentBinary, "agent-binary", "",
		"`path` of the plenumd to run; the default is a local node's plenumd, or else the same as for bootstrap")
	return controllerCommand(cmd, func(ctx context.Context, c *session, _ []string) error {
		return hosts.EnableHA(ctx, c.Session, opts)
	})
}
