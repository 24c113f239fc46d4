package facade

import (
	"context"
	"errors"
	"runtime"

	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func addNodes(t table) {
	handle(t, params.ListNodes, controllerUser|modelUser, func(ctx context.Context, s *Session, _ rpc.None) (params.Nodes, error) {
		nodes, err := s.State.ListNodes(ctx)
		return params.Nodes{Nodes: nodes}, err
	})
	handle(t, params.InviteNode, controllerUser, func(ctx context.Context, s *Session, args params.InviteArgs) (params.Invitation, error) {
		if err := publishEarlierBinaries(ctx, s); err != nil {
			return params.Invitation{}, err
		}
		return s.Node.Invite(ctx, args)
	})
	handle(t, params.AdmitNode, controllerUser, func(ctx context.Context, s *Session, a params.Applicant) (params.Admission, error) {
		return s.Node.AdmitNode(ctx, a)
	})
	handle(t, params.PromoteNode, controllerUser, func(ctx context.Context, s *Session, id rpc.Box[string]) (rpc.None, error) {
		return rpc.None{}, s.Node.Promote(ctx, id.Value)
	})
	handle(t, params.RemoveNode, controllerUser, func(ctx context.Context, s *Session, id rpc.Box[string]) (rpc.None, error) {
		return rpc.None{}, s.State.RemoveNode(ctx, id.Value)
	})
}

// publishEarlierBinaries puts those of the models that have not been upgraded in the blob
// store. A new node is installed with only the controller's version.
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
