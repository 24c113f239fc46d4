// Package migrationminion does an agent's part in a model's migration. It locks the fortress that the agent's other
// workers run in, checks that the agent can log in to the target controller, and at the commit point switches the
// agent to that controller.
package migrationminion

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/flags/fortress"
	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/workers/apicaller"
	"github.com/plenum-agents/plenum/workers/internal/pendingmove"
)

// A login to the target is retried for about three seconds, so that one lost packet does not abort a migration.
const (
	firstRetry = 200 * time.Millisecond
	lastRetry  = 1600 * time.Millisecond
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

	// Validate is called with the agent's own connection to the target, where the model is not yet active. An error
	// aborts the migration.
	Validate func(ctx context.Context, target *api.Conn) error
}

// Run watches the model's migrations. A new phase interrupts the work of the previous phase, because after an abort
// the workers that a lockdown is waiting for may never stop.
func Run(ctx context.Context, cfg Config) error {
	ctx, fail := context.WithCancelCause(ctx)
	var working sync.WaitGroup
	defer working.Wait()
	defer fail(nil)

	interrupt := func() {}
	for migration, err := range cfg.API.WatchMigration(ctx) {
		interrupt()
		working.Wait()
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		phaseCtx, cancel := context.WithCancel(ctx)
		interrupt = cancel
		working.Go(func() {
			if err := handlePhase(phaseCtx, cfg, migration); err != nil && phaseCtx.Err() == nil {
				fail(fmt.Errorf("cannot follow the migration into %s: %w", migration.Phase, err))
			}
		})
	}
	return nil
}

func handlePhase(ctx context.Context, cfg Config, migration api.Migration) error {
	if !migration.Phase.LockedDown() {
		if err := pendingmove.Forget(cfg.Agent); err != nil {
			return err
		}
		return cfg.Guard.Unlock()
	}
	if err := cfg.Guard.Lockdown(ctx); err != nil {
		return err
	}
	report := api.MigrationReport{ID: migration.ID, Phase: migration.Phase}
	switch {
	case migration.Phase.HandedOver():
		return apicaller.MoveTo(ctx, cfg.Agent, migration.Target)
	case migration.Phase == api.PhaseImport:
		return nil
	case migration.Phase == api.PhaseValidation:
		if err := validate(ctx, cfg, migration.Target); err != nil {
			report.Failure = err.Error()
		}
	}
	if err := wrench.At(ctx, "migration-before-report-"+string(migration.Phase)); err != nil {
		return err
	}
	if err := cfg.API.ReportMigration(ctx, report); err != nil {
		return err
	}
	return wrench.At(ctx, "migration-after-report-"+string(migration.Phase))
}

func validate(ctx context.Context, cfg Config, target api.Controller) error {
	conn, err := apicaller.Visit(ctx, cfg.Agent, target)
	for delay := firstRetry; err != nil && delay <= lastRetry; delay *= 2 {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return ctx.Err()
		}
		conn, err = apicaller.Visit(ctx, cfg.Agent, target)
	}
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := pendingmove.Save(cfg.Agent, target); err != nil {
		return fmt.Errorf("cannot record the target: %w", err)
	}
	if err := wrench.At(ctx, "migration-validate"); err != nil {
		return err
	}
	return cfg.Validate(ctx, conn)
}
