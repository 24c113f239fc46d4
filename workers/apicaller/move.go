package apicaller

import (
	"context"
	"fmt"
	"time"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/workers/internal/pendingmove"
)

// visitTimeout keeps a target that hangs from delaying the next attempt to reach the agent's own controller.
const visitTimeout = 10 * time.Second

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

// findMovedModel is for an agent that cannot log in. If it had validated a migration's target, and the target now
// runs the model, then the source was lost before it could tell the agent to move.
func findMovedModel(ctx context.Context, a *agent.Agent) error {
	target, found, err := pendingmove.Load(a)
	if !found || target.UUID == a.Config().ControllerUUID {
		return err
	}
	if !runsModel(ctx, a, target) {
		return nil
	}
	return MoveTo(ctx, a, target)
}

// runsModel returns true only if another controller says that it has activated the agent's model.
func runsModel(ctx context.Context, a *agent.Agent, other api.Controller) bool {
	ctx, cancel := context.WithTimeout(ctx, visitTimeout)
	defer cancel()
	conn, err := Visit(ctx, a, other)
	if err != nil {
		return false
	}
	defer conn.Close()
	for migration, err := range conn.WatchMigration(ctx) {
		return err == nil && migration.Phase.Inactive()
	}
	return false
}

func setController(cfg *agent.Config, c api.Controller) {
	cfg.ControllerUUID, cfg.APIAddresses, cfg.CACert = c.UUID, c.Addresses, c.CACert
}
