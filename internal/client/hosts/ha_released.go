package hosts

import (
	"context"
	"fmt"
	"strconv"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// A controller of the first release records no hosts, and does not promote or clean up its nodes. This file does
// that work for it, from the client's files.

// readOldCluster builds the record that the controller lacks.
func (ha *haChange) readOldCluster(ctx context.Context) (cluster params.Cluster, err error) {
	list, err := client.Call(ctx, ha, params.ListNodes, rpc.None{})
	cluster.Nodes = list.Nodes
	for _, n := range cluster.Nodes {
		number, _ := strconv.Atoi(n.ID) // the controller gives out only numbers
		cluster.LastID = max(cluster.LastID, number)
	}
	for _, n := range ha.Controller.Nodes() {
		cluster.Hosts = append(cluster.Hosts, describeHost(ha.Session, n))
	}
	return cluster, err
}

// removeAbandoned removes the nodes that failed to join.
func (ha *haChange) removeAbandoned(ctx context.Context, cluster params.Cluster) error {
	for _, n := range cluster.Nodes {
		if !n.Voter && !n.Up {
			if err := ha.remove(ctx, n.ID); err != nil {
				return err
			}
		}
	}
	return nil
}

// promoteAll gives each new node a vote.
func (ha *haChange) promoteAll(ctx context.Context, cluster params.Cluster) error {
	for _, n := range cluster.Nodes {
		if n.Voter {
			continue
		}
		if _, err := client.CallWithRetry(ctx, ha, params.PromoteNode, rpc.Box[string]{Value: n.ID}); err != nil {
			return fmt.Errorf("cannot give node %s a vote: %w\nTry again, or add --replace %[1]s", n.ID, err)
		}
	}
	return nil
}
