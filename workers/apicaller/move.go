package apicaller

import (
	"context"
	"fmt"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/base/wrench"
)

// Visit logs in to another controller with the agent's credentials, as the agent would after [MoveTo]. It does not
// change the agent's config.
func Visit(ctx context.Context, a *agent.Agent, other api.Controller) (*api.Conn, error) {
	cfg := a.Config()
	setController(&cfg, other)
	return api.Dial(ctx, dialInfo(cfg))
}

// MoveTo points the agent at another controller, in one write of the agent's config.
func MoveTo(ctx context.Context, a *agent.Agent, other api.Controller) error {
	if err := wrench.At(ctx, "migration-before-config"); err != nil {
		return err
	}
	if err := a.Change(func(cfg *agent.Config) { setController(cfg, other) }); err != nil {
		return fmt.Errorf("cannot follow the model to the controller %q: %w", other.Name, err)
	}
	return wrench.At(ctx, "migration-after-config")
}

func setController(cfg *agent.Config, c api.Controller) {
	cfg.ControllerUUID, cfg.APIAddresses, cfg.CACert = c.UUID, c.Addresses, c.CACert
}
