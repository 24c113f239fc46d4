package api

import (
	"context"
	"iter"

	"github.com/plenum-agents/plenum/internal/rpc"
)

// Phase is how far a model's move to another controller has got.
type Phase string

// The phases, in order. Any of the first three after NONE may go to ABORT.
const (
	PhaseNone        Phase = "NONE"
	PhaseQuiesce     Phase = "QUIESCE"
	PhaseImport      Phase = "IMPORT"
	PhaseValidation  Phase = "VALIDATION"
	PhaseSuccess     Phase = "SUCCESS"
	PhaseLogTransfer Phase = "LOGTRANSFER"
	PhaseReap        Phase = "REAP"
	PhaseReapFailed  Phase = "REAPFAILED"
	PhaseDone        Phase = "DONE"
	PhaseAbort       Phase = "ABORT"
	PhaseAbortDone   Phase = "ABORTDONE"
)

// Inactive reports whether no migration is under way.
func (p Phase) Inactive() bool {
	return p == PhaseNone || p == PhaseDone || p == PhaseReapFailed || p == PhaseAbortDone
}

// LockedDown reports whether the model's agents must keep their housed workers stopped.
func (p Phase) LockedDown() bool {
	return p == PhaseQuiesce || p == PhaseImport || p == PhaseValidation || p == PhaseSuccess
}

// Controller says where a controller is, and how to know it.
type Controller struct {
	UUID      string   `json:"uuid"`
	Name      string   `json:"name"`
	Addresses []string `json:"addresses"`
	CACert    string   `json:"ca-cert"`
}

// MovedError is what a controller answers, for good, to a login to a model that it
// has handed over. The same credentials work at the other controller.
type MovedError struct{ To Controller }

func (e *MovedError) Error() string { return (*rpc.Redirect)(&e.To).Error() }

// Migration is a model's latest move.
type Migration struct {
	ID    int   `json:"id"`
	Phase Phase `json:"phase"`
}

// WatchMigration follows the model's migration.
func (c *Conn) WatchMigration(ctx context.Context) iter.Seq2[Migration, error] {
	return watch[Migration](ctx, c, "Agent.WatchMigration")
}

// MigrationReport says that an agent has done its part in a phase.
type MigrationReport struct {
	Migration
}

// ReportMigration tells the controller of the agent's part in a phase.
func (c *Conn) ReportMigration(ctx context.Context, report MigrationReport) error {
	return c.call(ctx, "Agent.ReportMigration", report)
}
