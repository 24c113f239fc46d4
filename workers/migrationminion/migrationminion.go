// Package migrationminion does an agent's part in a model's migration: it guards
// the fortress that the agent's other workers run in.
package migrationminion

import (
	"context"
	"fmt"
	"iter"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/flags/fortress"
)

// API is the part of the controller that the worker uses.
type API interface {
	WatchMigration(ctx context.Context) iter.Seq2[api.Migration, error]
	ReportMigration(ctx context.Context, report api.MigrationReport) error
}

// Config is what the worker needs.
type Config struct {
	API   API
	Agent *agent.Agent
	Guard fortress.Guard
}

// Run opens and locks the fortress by the model's phase. In QUIESCE it tells the
// controller once every guest has left.
func Run(ctx context.Context, cfg Config) error {
	for migration, err := range cfg.API.WatchMigration(ctx) {
		if err != nil {
			return err
		}
		if err := follow(ctx, cfg, migration); err != nil {
			return fmt.Errorf("%s cannot follow the migration into %s: %w", cfg.Agent.Config().Tag, migration.Phase, err)
		}
	}
	return nil
}

func follow(ctx context.Context, cfg Config, migration api.Migration) error {
	if !migration.Phase.LockedDown() {
		return cfg.Guard.Unlock()
	}
	if err := cfg.Guard.Lockdown(ctx); err != nil || migration.Phase != api.PhaseQuiesce {
		return err
	}
	return cfg.API.ReportMigration(ctx, api.MigrationReport{Migration: migration})
}
