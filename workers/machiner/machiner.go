// Package machiner reports that a machine's agent has started, and terminates the agent when the machine is
// removed.
package machiner

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
)

// API is the part of the controller that the worker uses.
type API interface {
	Watch(ctx context.Context) iter.Seq2[api.Machine, error]
	SetHandled(ctx context.Context, handled api.Handled) error
	EnsureDead(ctx context.Context) error
}

// Config is what the worker needs.
type Config struct {
	API API

	// UpdatesKeys says that the agent also runs the worker keyupdater.
	UpdatesKeys bool
}

// Run watches the machine's life, and returns agent.ErrTerminate once the machine is dead or gone.
func Run(ctx context.Context, cfg Config) error {
	for machine, err := range cfg.API.Watch(ctx) {
		if errors.Is(err, api.ErrNotFound) {
			return agent.ErrTerminate // the machine is an enrolled host that was removed by force
		}
		if err != nil {
			return err
		}
		if machine.Life == api.Dead {
			return agent.ErrTerminate // the machine's records may be gone already
		}
		if machine.Life != api.Alive && len(machine.Units) == 0 {
			if err := cfg.API.EnsureDead(ctx); err != nil {
				return fmt.Errorf("cannot mark the machine as dead: %w", err)
			}
			return agent.ErrTerminate
		}
		started := &api.Status{Code: api.StatusStarted}
		handled := api.Handled{
			By: api.ByMachiner, Revision: machine.Revision, Status: started, UpdatesKeys: cfg.UpdatesKeys,
		}
		if err := cfg.API.SetHandled(ctx, handled); err != nil {
			return err
		}
	}
	return nil
}
