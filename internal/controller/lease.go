package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// cloudCheckPeriod is how often a node that has peers checks that it can reach a model's cloud.
const cloudCheckPeriod = 10 * time.Second

// runModel runs a model's workers whenever this node has its lease.
func runModel(ctx context.Context, cfg ModelsConfig, summary params.ModelSummary) error {
	m, err := cfg.State.Model(summary.UUID)
	if err != nil {
		return err
	}
	for {
		lease, err := takeLease(ctx, cfg, m, summary.Name)
		if err != nil {
			return err
		}
		held, lose := context.WithCancel(ctx)
		var watching sync.WaitGroup
		watching.Go(func() {
			defer lose()
			_ = m.Leased(lease).AwaitLeaseLost(held) // any failure ends the lease too
		})
		if !cfg.State.Store().Alone() {
			cfg.Logger.Infof("this node runs the workers of model %q", summary.Name)
			watching.Go(func() { offerLeaseIfCutOff(held, cfg, m.Leased(lease)) })
		}
		err = cfg.RunModel(held, summary, lease)
		lost := held.Err() != nil
		lose()
		watching.Wait()
		if !lost {
			return err
		}
	}
}

func takeLease(ctx context.Context, cfg ModelsConfig, m *state.Model, name string) (string, error) {
	for last := ""; ctx.Err() == nil; {
		err := m.AwaitLease(ctx)
		if errors.Is(err, rpc.ModelNotFound) || ctx.Err() != nil {
			return "", err
		} else if err != nil {
			if err.Error() != last {
				cfg.Logger.Warningf("this node cannot run the workers of model %q: %v", name, err)
			}
			last = err.Error()
			_ = sleep.For(ctx, cfg.CloudCheckPeriod)
			continue
		}
		switch lease, err := m.TakeLease(ctx); {
		case errors.Is(err, store.ErrUnavailable):
			_ = sleep.For(ctx, 100*time.Millisecond)
		case !errors.Is(err, rpc.LeaseLost):
			return lease, err
		}
	}
	return "", ctx.Err()
}

// offerLeaseIfCutOff lets another node take the lease while this node cannot reach the model's cloud. If no
// node can, the workers stay here and report the problem.
func offerLeaseIfCutOff(ctx context.Context, cfg ModelsConfig, m *state.Model) {
	for sleep.For(ctx, cfg.CloudCheckPeriod) == nil {
		_ = m.OfferLease(ctx, m.CheckCloud(ctx) != nil) // the next round tries again
	}
}

// awaitVote waits until this node is a voter. A node that may still fail to join must not run any model.
func awaitVote(ctx context.Context, c *state.Controller) error {
	err := c.AwaitNodes(ctx, func(nodes []params.NodeStatus) (bool, error) {
		return slices.ContainsFunc(nodes, func(n params.NodeStatus) bool {
			return n.ID == c.Store().Node() && n.Voter
		}), nil
	})
	if err != nil {
		return fmt.Errorf("cannot wait for the node's promotion: %w", err)
	}
	return nil
}
