package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

const (
	stockPeriod = 15 * time.Second
	prunePeriod = 10 * time.Minute

	// uploadGrace is how long after its upload a blob is kept with no record of it.
	uploadGrace = time.Hour
)

// Tend keeps the node's disk to what the records call for, until ctx ends: it fetches
// the blobs that are missing, and deletes the blobs and logs that nothing refers to.
func Tend(ctx context.Context, n *Node) error {
	for pruned := time.Now(); ; {
		err := n.Stock(ctx)
		if time.Since(pruned) > prunePeriod {
			pruned, err = time.Now(), errors.Join(err, n.Prune(ctx))
		}
		if engine.SetHealth(ctx, err); !pause(ctx, stockPeriod) {
			return nil
		}
	}
}

// Prune deletes the blobs and logs that nothing refers to.
func (n *Node) Prune(ctx context.Context) error {
	logged, err := n.cfg.Logs.Models() // first, so that the records below know of them all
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
	if err := n.cfg.State.ForgetUnusedBlobs(ctx); err != nil {
		return err
	}
	wanted, err := n.cfg.State.WantedBlobs()
	if err != nil {
		return err
	}
	return n.cfg.Blobs.Prune(wanted, time.Now().Add(-uploadGrace))
}
