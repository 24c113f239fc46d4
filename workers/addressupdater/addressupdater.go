// Package addressupdater keeps the controller's addresses current in an agent's config.
package addressupdater

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/agent"
)

// API is what the worker needs of the controller.
type API interface {
	WatchAddresses(ctx context.Context) iter.Seq2[[]string, error]
}

// Config is what [Run] needs.
type Config struct {
	API    API
	Agent  *agent.Agent
	Logger loggo.Logger
}

// Run writes the controller's addresses to the agent's config whenever they change. It ignores an empty list,
// because an agent with no addresses could never connect to get new ones.
func Run(ctx context.Context, cfg Config) error {
	for addresses, err := range cfg.API.WatchAddresses(ctx) {
		if err != nil {
			return fmt.Errorf("cannot watch the controller's addresses: %w", err)
		}
		switch known := cfg.Agent.Config().APIAddresses; {
		case len(addresses) == 0:
			cfg.Logger.Warningf("the controller lists no addresses; keeping %v", known)
		case !slices.Equal(addresses, known):
			if err := cfg.Agent.Change(func(c *agent.Config) { c.APIAddresses = addresses }); err != nil {
				return fmt.Errorf("cannot save the controller's addresses: %w", err)
			}
			cfg.Logger.Infof("the controller's addresses are now %v", addresses)
		}
	}
	return nil
}
