package cluster

import (
	"context"
	"fmt"
	"net"
	"net/http"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// Invite reserves an ID for a new node. A single-node controller must first restart its store with a listener
// for peers, so it does that and returns rpc.TryAgain.
func (n *Node) Invite(ctx context.Context, args params.InviteArgs) (i params.Invitation, err error) {
	own := n.cfg.Agent.Config()
	if err := n.cfg.State.CheckCanAddNode(ctx, args.Remote); err != nil {
		return i, err
	}
	if host, _, _ := net.SplitHostPort(own.APIAddresses[0]); args.Remote && net.ParseIP(host).IsLoopback() {
		return i, &rpc.Error{
			Code: rpc.NotValid,
			Message: "other hosts cannot reach this controller: " +
				"it must be bootstrapped with --config api-address=ADDRESS",
		}
	}
	if args.DryRun {
		return i, nil
	}
	if n.store.Alone() {
		n.opening.Lock()
		defer n.opening.Unlock()
		if err := n.cfg.State.PrepareForPeers(ctx); err != nil {
			return i, err
		}
		if err := n.cfg.Dir.OpenToPeers(own.APIAddresses[0], own.CACert); err != nil {
			return i, err
		}
		n.store.Stop(dependency.ErrBounce)
		return i, &rpc.Error{
			Code: rpc.TryAgain, Message: "the controller is restarting its store, to let other nodes join",
		}
	}
	i = params.Invitation{InviteArgs: args, ID: args.Host.ID, Addresses: own.APIAddresses, CACert: own.CACert}
	if args.Host == (params.NodeHost{}) {
		i.ID, err = n.cfg.State.NewNodeID(ctx)
		return i, err
	}
	return i, n.cfg.State.InviteNode(ctx, args.Host)
}

// AdmitNode adds an invited node as a learner, and shares the controller's keys with it.
func (n *Node) AdmitNode(ctx context.Context, applicant params.Applicant) (a params.Admission, err error) {
	own := n.cfg.Agent.Config()
	a = params.Admission{
		UUID: own.ControllerUUID, Password: own.Password, LoggingConfig: own.LoggingConfig,
		MetricsAddress: own.MetricsAddress,
	}
	if a.Members, err = n.cfg.State.AdmitNode(ctx, applicant); err == nil {
		a.Keys, err = n.cfg.Dir.Keys()
	}
	return a, err
}

// Promote makes a learner fetch every blob, and then gives it a vote. The request to fetch also proves that the
// learner can be reached.
func (n *Node) Promote(ctx context.Context, id string) error {
	node, err := n.cfg.State.Node(id)
	if err != nil || node.Voter {
		return err
	}
	if err := n.call(ctx, node.Node, http.MethodPost, "/stock", nil, nil); err != nil {
		return fmt.Errorf("cannot copy the blobs to %w", err)
	}
	return n.cfg.State.PromoteNode(ctx, node.Node)
}
