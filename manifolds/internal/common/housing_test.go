package common_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/manifolds/internal/common"
)

// An embedder's manifold is added after the graph is made, so only its housing can do this.
func TestHousedWorkerIsNotBlamedForTheConnection(t *testing.T) {
	own := engine.Run(common.APICaller.Need, func(context.Context, *api.Conn) error { return nil })
	for _, housed := range []dependency.Manifold{common.IfFullyUpgraded(own), common.IfNotMigrating(own)} {
		lost := fmt.Errorf("cannot report: %w", api.ErrConnectionLost)
		if got := housed.Filter(lost); !errors.Is(got, dependency.ErrMissing) {
			t.Errorf("a lost connection became %v", got)
		}
		if got := housed.Filter(api.ErrNotFound); !errors.Is(got, api.ErrNotFound) {
			t.Errorf("the worker's own error became %v", got)
		}
	}
}
