// Package upgrader checks that an agent runs the version that its model wants,
// and opens a gate once it has seen that it does.
package upgrader

import (
	"context"
	"fmt"
	"iter"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/flags/gate"
	"github.com/plenum-agents/plenum/internal/version"
)

// API is the part of the controller that the worker uses.
type API interface {
	SetVersion(ctx context.Context, version string) error
	WatchModel(ctx context.Context) iter.Seq2[api.Model, error]
}

// Config is what the worker needs.
type Config struct {
	API     API
	Agent   *agent.Agent
	Version string // the one that is running

	Steps gate.Waiter   // opens when the steps of the last upgrade have run
	Check gate.Unlocker // to open when no upgrade is due
}

// Run reports the running version, and then follows the wanted one. An older one
// is no reason to wait, since an agent is never downgraded.
func Run(ctx context.Context, cfg Config) error {
	if err := cfg.API.SetVersion(ctx, cfg.Version); err != nil {
		return fmt.Errorf("cannot report the agent's version: %w", err)
	}
	resume := engine.Park(ctx, "waiting for the upgrade steps")
	select {
	case <-cfg.Steps.Unlocked():
		resume()
	case <-ctx.Done():
		return nil
	}

	for model, err := range cfg.API.WatchModel(ctx) {
		if err != nil {
			return err
		}
		var problem error
		if version.Compare(model.AgentVersion, cfg.Version) > 0 {
			problem = fmt.Errorf("the model wants version %s, and %s runs %s: replacing an agent's binaries is not supported",
				model.AgentVersion, cfg.Agent.Config().Tag, cfg.Version)
		} else {
			cfg.Check.Unlock()
		}
		engine.SetHealth(ctx, problem)
	}
	return nil
}
