// Package apiconfigwatcher bounces when the controller's addresses change in the
// agent's config, so that whatever depends on it connects afresh.
package apiconfigwatcher

import (
	"context"
	"slices"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/agent"
)

// Run notes the addresses and calls ready. It returns ErrBounce once they differ.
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
