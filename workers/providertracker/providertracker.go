// Package providertracker opens a model's cloud, and opens it again when its config changes.
package providertracker

import (
	"context"
	"fmt"
	"iter"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/agent/provider"
)

// API is the part of the controller that the worker uses.
type API interface {
	WatchProvider(ctx context.Context) iter.Seq2[provider.Config, error]
}

// Config is what the worker needs.
type Config struct {
	API       API
	Providers provider.Registry
}

// Run offers the model's cloud. It returns ErrBounce when the config changes.
func Run(ctx context.Context, cfg Config, ready func(provider.Cloud)) error {
	opened := false
	for config, err := range cfg.API.WatchProvider(ctx) {
		if err != nil {
			return err
		}
		if opened {
			return dependency.ErrBounce
		}
		cloud, err := cfg.Providers.Open(ctx, config)
		if err != nil {
			return fmt.Errorf("cannot open the %s cloud: %w", config.Type, err)
		}
		ready(cloud)
		opened = true
	}
	return nil
}
