package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// A new node is abandoned once it is not running and the client that invited it has been gone for this long.
const (
	// invitedGrace is short, because a node writes no files until it is admitted.
	invitedGrace = 3 * time.Second
	// admittedGrace leaves time to start, because the program that installs a node can outlive its client.
	admittedGrace = 15 * time.Second
)

const (
	membershipPeriod = 100 * time.Millisecond
	membershipRetry  = 2 * time.Second
)

// inviters takes the place of a model's UUID in the presence of the clients that are adding nodes.
const inviters = "inviter"

// JoinAsInviter keeps a new node from being abandoned until leave is called.
func (n *Node) JoinAsInviter(id string) (leave func()) { return n.Join(inviters, id) }

// RunMembership finishes what enable-ha has begun, until ctx ends. It gives the new nodes their votes, and removes
// the new nodes that were abandoned. Only the oldest voter that is up acts, and every step is safe to repeat.
func RunMembership(ctx context.Context, n *Node) error {
	for {
		if err := n.cfg.State.AwaitCluster(ctx, n.hasMembershipWork); err != nil {
			return err
		}
		if err := n.settleMembership(ctx); err != nil {
			return err
		}
	}
}

func (n *Node) hasMembershipWork(c params.Cluster) bool {
	oldest := slices.IndexFunc(c.Nodes, func(node params.NodeStatus) bool { return node.Voter && node.Up })
	return oldest >= 0 && c.Nodes[oldest].ID == n.store.Node() && !c.Settled()
}

// settleMembership returns once this node has no more to do.
func (n *Node) settleMembership(ctx context.Context) error {
	defer engine.SetHealth(ctx, nil)
	planner := membershipPlanner{hasInviter: func(id string) bool { return n.Connected(inviters, id) }}
	for {
		c, err := n.cfg.State.Cluster()
		if err != nil || !n.hasMembershipWork(c) {
			return err
		}
		err = n.changeMembership(ctx, planner.next(c, time.Now()))
		engine.SetHealth(ctx, err)
		delay, failure := membershipPeriod, ""
		if err != nil {
			delay, failure = membershipRetry, err.Error()
		}
		if err != nil || c.Failure != "" {
			if err := n.cfg.State.SetClusterFailure(ctx, failure); err != nil {
				return err
			}
		}
		if sleep.For(ctx, delay) != nil {
			return ctx.Err()
		}
	}
}

// membershipChange names a node to remove or a node to promote. Its zero value means that nothing is due.
type membershipChange struct{ remove, promote string }

func (n *Node) changeMembership(ctx context.Context, change membershipChange) error {
	switch {
	case change.remove != "":
		n.cfg.Logger.Warningf("removing node %s, which is not running and which no client is adding", change.remove)
		if err := n.cfg.State.RemoveNode(ctx, change.remove); err != nil && !errors.Is(err, rpc.NotFound) {
			return fmt.Errorf("cannot remove the abandoned node %s: %w", change.remove, err)
		}
	case change.promote != "":
		err := wrench.At(ctx, "promote-node")
		if err == nil {
			err = n.Promote(ctx, change.promote)
		}
		if err != nil {
			return fmt.Errorf("cannot give node %s a vote: %w", change.promote, err)
		}
		n.cfg.Logger.Infof("node %s has a vote", change.promote)
	}
	return nil
}

// membershipPlanner chooses the next change. It measures time on this node only, so no other clock matters.
type membershipPlanner struct {
	hasInviter func(id string) bool
	abandonAt  map[startingNode]time.Time
}

// startingNode is a new node that is not running. Its admission makes it a different key, with a new deadline.
type startingNode struct {
	id    string
	grace time.Duration
}

func (p *membershipPlanner) next(c params.Cluster, now time.Time) membershipChange {
	var starting []startingNode
	var learners []string // those that are up
	voters := 0
	for _, id := range c.Invited {
		starting = append(starting, startingNode{id, invitedGrace})
	}
	for _, node := range c.Nodes {
		switch {
		case node.Voter:
			voters++
		case node.Up:
			learners = append(learners, node.ID)
		default:
			starting = append(starting, startingNode{node.ID, admittedGrace})
		}
	}
	if id := p.abandoned(starting, now); id != "" {
		return membershipChange{remove: id}
	}

	// An even number of voters survives no more failures than one fewer, and has more that can fail. So the first
	// promotion waits until all the new nodes are running, and the promotion that ends an even number never waits.
	allRunning := len(starting) == 0 && len(c.Nodes) >= c.Size && len(c.Nodes)%2 == 1
	if len(learners) > 0 && (allRunning || voters%2 == 0) {
		return membershipChange{promote: learners[0]}
	}
	return membershipChange{}
}

// abandoned returns the ID of a node whose grace has run out, or "".
func (p *membershipPlanner) abandoned(starting []startingNode, now time.Time) (id string) {
	deadlines := map[startingNode]time.Time{}
	for _, node := range starting {
		if p.hasInviter(node.id) {
			continue
		}
		deadline, known := p.abandonAt[node]
		if !known {
			deadline = now.Add(node.grace)
		}
		deadlines[node] = deadline
		if !now.Before(deadline) {
			id = node.id
		}
	}
	p.abandonAt = deadlines
	return id
}
