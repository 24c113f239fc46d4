package apicaller

import (
	"context"
	"fmt"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/base/wrench"
)

// Visit logs in to another controller as the agent would after MoveTo, and saves nothing.
func Visit(ctx context.Context, a *agent.Agent, other api.Controller) (*api.Conn, error) {
	cfg := a.Config()
	pointAt(&cfg, other)
	return api.Dial(ctx, infoOf(cfg))
}

// MoveTo makes another controller the agent's own, in one write of its config.
func MoveTo(ctx context.Context, a *agent.Agent, other api.Controller) error {
	if err := wrench.At(ctx, "migration-before-config"); err != nil {
		return err
	}
	if err := a.Change(func(cfg *agent.Config) { pointAt(cfg, other) }); err != nil {
		return fmt.Errorf("cannot follow the model to the controller %q: %w", other.Name, err)
	}
	return wrench.At(ctx, "migration-after-config")
}

func pointAt(cfg *agent.Config, c api.Controller) {
	cfg.ControllerUUID, cfg.APIAddresses, cfg.CACert = c.UUID, c.Addresses, c.CACert
}
