package cluster

import (
	"context"
	"time"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/sleep"
)

const escalationPeriod = 500 * time.Millisecond

// RunEscalator uses force on the models that hold up the teardown of the controller, so that the teardown ends even
// if the client that began it has gone. Every node runs it, because forcing a model twice does no harm.
func RunEscalator(ctx context.Context, n *Node) error {
	for {
		if err := n.cfg.State.AwaitForceAllowed(ctx); err != nil {
			return err
		}
		engine.SetHealth(ctx, n.cfg.State.EscalateTeardown(ctx, time.Now(), n.Connected))
		if sleep.For(ctx, escalationPeriod) != nil {
			return nil
		}
	}
}
