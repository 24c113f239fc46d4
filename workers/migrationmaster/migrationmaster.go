// Package migrationmaster moves a model to another controller. It runs on the source,
// and guards the fortress that the model's other workers run in.
//
// The phase is kept in the source's store, and the work of each phase can be repeated, so the worker may be killed
// at any point. Before the commit point, a failure aborts the migration. After it, a failed phase is retried until
// it succeeds.
package migrationmaster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/flags/fortress"
	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/workers/internal/reconcile"
)

// API is the part of the source controller that the worker uses.
type API interface {
	WatchMigration(ctx context.Context) iter.Seq2[api.Migration, error]
	WatchReports(ctx context.Context) iter.Seq2[api.Reports, error]
	Plan(ctx context.Context) (api.MigrationPlan, error)
	SetPhase(ctx context.Context, phase api.Phase) error
	Abort(ctx context.Context, reason string) error
	Warn(ctx context.Context, warning string) error
	ForgetTarget(ctx context.Context, id int) error

	Export(ctx context.Context, from string) (api.Batch, error)
	OpenBlob(ctx context.Context, sha256 string) (io.ReadCloser, error)
	OpenLog(ctx context.Context) (io.ReadCloser, error)
}

// Config is what the worker needs.
type Config struct {
	API    API
	Guard  fortress.Guard
	Logger loggo.Logger
}

// steps has the work of each phase, and the phase that follows it.
var steps = map[api.Phase]struct {
	work func(migration, context.Context) error
	next api.Phase
}{
	api.PhaseQuiesce:     {migration.awaitReports, api.PhaseImport},
	api.PhaseImport:      {migration.copyModel, api.PhaseValidation},
	api.PhaseValidation:  {migration.awaitReports, api.PhaseSuccess},
	api.PhaseSuccess:     {migration.handOver, api.PhaseLogTransfer},
	api.PhaseLogTransfer: {migration.copyLog, api.PhaseReap},
	api.PhaseReap:        {func(migration, context.Context) error { return nil }, api.PhaseDone},
	api.PhaseAbort:       {migration.tryToDiscard, api.PhaseAbortDone},
}

// Run carries out the model's migrations. It returns nil once the model has gone.
func Run(ctx context.Context, cfg Config) error {
	changes := reconcile.Follow(ctx, cfg.API.WatchMigration)
	defer changes.Close()
	for retryAt, failures := (time.Time{}), 0; ; {
		if err := changes.Wait(ctx, retryAt); err != nil {
			return err
		}
		plan, err := cfg.API.Plan(ctx)
		if err != nil {
			return err
		}
		switch err := (migration{cfg, plan}).advance(ctx); {
		case err == nil && plan.Phase == api.PhaseReap:
			return nil
		case err == nil:
			retryAt, failures = time.Time{}, 0
		case ctx.Err() != nil, errors.Is(err, api.ErrConnectionLost):
			return err
		default:
			failures++
			retryAt = time.Now().Add(reconcile.Delay(failures))
			if err := (migration{cfg, plan}).fail(ctx, err); err != nil {
				return err
			}
		}
	}
}

type migration struct {
	Config
	api.MigrationPlan
}

// advance does the work of the current phase, and then enters the next.
func (m migration) advance(ctx context.Context) error {
	if err := m.updateFortress(ctx); err != nil {
		return err
	}
	step, underWay := steps[m.Phase]
	if !underWay {
		return m.discard(ctx)
	}
	m.Logger.Infof("migration %d to %q is in %s", m.ID, m.Target.Name, m.Phase)
	if err := wrench.At(ctx, "migration-before-"+string(m.Phase)); err != nil {
		return err
	}
	if err := step.work(m, ctx); err != nil {
		return err
	}
	if err := wrench.At(ctx, "migration-after-"+string(m.Phase)); err != nil {
		return err
	}
	return m.API.SetPhase(ctx, step.next)
}

// updateFortress stops the model's other workers in the phases that need a lockdown, and otherwise lets them run.
func (m migration) updateFortress(ctx context.Context) error {
	if !m.Phase.LockedDown() {
		return m.Guard.Unlock()
	}
	ctx, cancel := context.WithTimeout(ctx, m.Timeout)
	defer cancel()
	if err := m.Guard.Lockdown(ctx); err != nil {
		return fmt.Errorf("the model's own workers have not stopped: %w", err)
	}
	return nil
}

// fail aborts the migration if it is before the commit point. After that point it records a warning.
func (m migration) fail(ctx context.Context, cause error) error {
	m.Logger.Errorf("migration %d to %q, in %s: %v", m.ID, m.Target.Name, m.Phase, cause)
	switch {
	case m.Phase.HandedOver():
		return m.API.Warn(ctx, fmt.Sprintf("%s will be tried again: %v", m.Phase, cause))
	case m.Phase.LockedDown():
		return m.API.Abort(ctx, cause.Error())
	}
	return nil
}
