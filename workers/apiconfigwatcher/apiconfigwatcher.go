// Package apiconfigwatcher restarts when the controller's addresses change in the agent's config, so that the
// workers which depend on it reconnect.
package apiconfigwatcher

import (
	"context"
	"slices"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/agent"
)

// Run reads the controller's addresses and calls ready. It returns dependency.ErrBounce when they change.
func Run(ctx context.Context, a *agent.Agent, ready func(struct{})) error {
	addresses := func() []string { return slices.Sorted(slices.Values(a.Config().APIAddresses)) }
	first := addresses()
	ready(struct{}{})
	for {
		changed := a.Changed()
		if !slices.Equal(addresses(), first) {
			return dependency.ErrBounce
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil
		}
	}
}
