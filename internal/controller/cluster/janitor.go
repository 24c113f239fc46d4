package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

const (
	fetchPeriod = 15 * time.Second
	prunePeriod = 10 * time.Minute

	// uploadGrace is how long a new blob is kept even though no record refers to it.
	uploadGrace = time.Hour
)

// RunJanitor keeps the node's files in step with the records until ctx ends. It fetches missing blobs, and
// deletes the blobs and logs that nothing refers to, and the actions that take too much of the store.
func RunJanitor(ctx context.Context, n *Node) error {
	for pruned := time.Now(); ; {
		err := errors.Join(n.cfg.State.ForgetOldActions(ctx), n.FetchMissingBlobs(ctx))
		if time.Since(pruned) > prunePeriod {
			pruned, err = time.Now(), errors.Join(err, n.Prune(ctx))
		}
		engine.SetHealth(ctx, err)
		if sleep.For(ctx, fetchPeriod) != nil {
			return nil
		}
	}
}

// Prune deletes the blobs and logs that nothing refers to.
func (n *Node) Prune(ctx context.Context) error {
	logged, err := n.cfg.Logs.Models() // before Sync, so that the records cover all these models
	if err != nil {
		return err
	}
	if err := n.store.Sync(ctx); err != nil {
		return err
	}
	for _, uuid := range logged {
		if _, err := n.cfg.State.Model(uuid); errors.Is(err, rpc.ModelNotFound) {
			if err := n.cfg.Logs.Remove(uuid); err != nil {
				return err
			}
		}
	}
	if err := n.cfg.State.ForgetReceipts(ctx, time.Now()); err != nil {
		return err
	}
	if err := n.cfg.State.ForgetUnusedBlobs(ctx); err != nil {
		return err
	}
	wanted, err := n.cfg.State.WantedBlobs()
	if err != nil {
		return err
	}
	return n.cfg.Blobs.Prune(wanted, time.Now().Add(-uploadGrace))
}
