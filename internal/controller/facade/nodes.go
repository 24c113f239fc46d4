package facade

import (
	"context"
	"errors"
	"runtime"

	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func addNodes(t table) {
	handle(t, params.ListNodes, controllerUser|modelUser, listNodes)
	handle(t, params.InviteNode, controllerUser, inviteNode)
	handle(t, params.AdmitNode, controllerUser, admitNode)
	handle(t, params.PromoteNode, controllerUser, promoteNode)
	handle(t, params.RemoveNode, controllerUser, removeNode)
	handle(t, params.GetCluster, controllerUser, getCluster)
	handle(t, params.ResizeCluster, controllerUser, resizeCluster)
	handle(t, params.RecordNodeHosts, controllerUser, recordNodeHosts)
	handle(t, params.ForgetNodeHost, controllerUser, forgetNodeHost)
}

func getCluster(_ context.Context, s *Session, _ rpc.None) (params.Cluster, error) {
	return s.State.Cluster()
}

func resizeCluster(ctx context.Context, s *Session, size rpc.Box[int]) (rpc.None, error) {
	return rpc.None{}, s.State.ResizeCluster(ctx, size.Value)
}

func recordNodeHosts(ctx context.Context, s *Session, args params.NodeHosts) (params.Cluster, error) {
	if err := s.State.RecordNodeHosts(ctx, args.Hosts); err != nil {
		return params.Cluster{}, err
	}
	return s.State.Cluster()
}

func forgetNodeHost(ctx context.Context, s *Session, id rpc.Box[string]) (rpc.None, error) {
	return rpc.None{}, s.State.ForgetNodeHost(ctx, id.Value)
}

func listNodes(ctx context.Context, s *Session, _ rpc.None) (params.Nodes, error) {
	nodes, err := s.State.ListNodes(ctx)
	return params.Nodes{Nodes: nodes}, err
}

func inviteNode(ctx context.Context, s *Session, args params.InviteArgs) (params.Invitation, error) {
	if err := publishEarlierBinaries(ctx, s); err != nil {
		return params.Invitation{}, err
	}
	invitation, err := s.Node.Invite(ctx, args)
	if err != nil || args.DryRun {
		return invitation, err
	}
	s.invitations.add(s.Node.JoinAsInviter(invitation.ID))
	return invitation, wrench.At(ctx, "node-invited")
}

func admitNode(ctx context.Context, s *Session, a params.Applicant) (params.Admission, error) {
	admission, err := s.Node.AdmitNode(ctx, a)
	if err != nil {
		return admission, err
	}
	return admission, wrench.At(ctx, "node-admitted")
}

func promoteNode(ctx context.Context, s *Session, id rpc.Box[string]) (rpc.None, error) {
	return rpc.None{}, s.Node.Promote(ctx, id.Value)
}

func removeNode(ctx context.Context, s *Session, id rpc.Box[string]) (rpc.None, error) {
	return rpc.None{}, s.State.RemoveNode(ctx, id.Value)
}

// publishEarlierBinaries stores, as blobs, the agent binaries of models that have not been upgraded. A new node needs
// them, because it is installed with only the controller's version.
func publishEarlierBinaries(ctx context.Context, s *Session) error {
	models, err := s.State.Models(ctx)
	for _, summary := range models {
		m, err := s.State.Model(summary.UUID)
		if err != nil {
			return err
		}
		wanted, err := state.Read(m, func(v state.View) (string, error) { return v.WantedVersion().Version, nil })
		if err == nil && wanted != version.Current {
			_, err = s.FindBinaries(ctx, wanted, runtime.GOARCH)
		}
		if err != nil && !errors.Is(err, rpc.NotFound) {
			return err
		}
	}
	return err
}
