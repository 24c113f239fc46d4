package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/hosts"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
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
	format := formatFlag(cmd, "simple", "json", "yaml")
	return controllerCommand(cmd, func(ctx context.Context, c *session, _ []string) error {
		if !format.structured() {
			return hosts.EnableHA(ctx, c.Session, opts)
		}
		before, err := client.CallWithRetry(ctx, c, params.ListNodes, rpc.None{})
		if err != nil {
			return err
		}
		if err := hosts.EnableHA(ctx, c.Session, opts); err != nil {
			return err
		}
		after, err := client.CallWithRetry(ctx, c, params.ListNodes, rpc.None{})
		if err != nil {
			return err
		}
		return format.write(c.out, nodeChanges(before.Nodes, after.Nodes))
	})
}

// shownNodeChanges is the shape of "juju enable-ha --format json". It has the IDs of nodes.
type shownNodeChanges struct {
	Maintained []string `json:"maintained,omitempty"`
	Added      []string `json:"added,omitempty"`
	Removed    []string `json:"removed,omitempty"`
}

func nodeChanges(before, after []params.NodeStatus) (changes shownNodeChanges) {
	for _, node := range before {
		changes.Removed = append(changes.Removed, node.ID)
	}
	for _, node := range after {
		if i := slices.Index(changes.Removed, node.ID); i >= 0 {
			changes.Maintained = append(changes.Maintained, node.ID)
			changes.Removed = slices.Delete(changes.Removed, i, i+1)
		} else {
			changes.Added = append(changes.Added, node.ID)
		}
	}
	return changes
}
