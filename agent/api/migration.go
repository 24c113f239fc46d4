package api

import (
	"context"
	"iter"

	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// Phase is how far a model's move to another controller has got.
type Phase string

// The phases, in order. Any of the first three after NONE may go to ABORT. SUCCESS is
// the commit point: from there on the model is the target's.
const (
	PhaseNone        Phase = "NONE"
	PhaseQuiesce     Phase = "QUIESCE"
	PhaseImport      Phase = "IMPORT"
	PhaseValidation  Phase = "VALIDATION"
	PhaseSuccess     Phase = "SUCCESS"
	PhaseLogTransfer Phase = "LOGTRANSFER"
	PhaseReap        Phase = "REAP"
	PhaseDone        Phase = "DONE"
	PhaseAbort       Phase = "ABORT"
	PhaseAbortDone   Phase = "ABORTDONE"
)

// Inactive reports whether the model is at home on the controller that was asked.
func (p Phase) Inactive() bool { return p == PhaseNone || p == PhaseAbortDone }

// LockedDown reports whether the model's agents must keep their housed workers stopped.
func (p Phase) LockedDown() bool { return !p.Inactive() && p != PhaseAbort }

// HandedOver reports whether the commit point has passed.
func (p Phase) HandedOver() bool {
	return p == PhaseSuccess || p == PhaseLogTransfer || p == PhaseReap || p == PhaseDone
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

// Migration is a model's latest move. IDs count up over the model's whole life.
type Migration struct {
	ID     int        `json:"id"`
	Phase  Phase      `json:"phase"`
	Target Controller `json:"target,omitzero"`
}

// WatchMigration follows the model's migration.
func (c *Conn) WatchMigration(ctx context.Context) iter.Seq2[Migration, error] {
	return watch(ctx, c, agentWatchMigration)
}

// MigrationReport says that an agent has done its part in a phase, or why it could not.
type MigrationReport struct {
	ID      int    `json:"id"`
	Phase   Phase  `json:"phase"`
	Failure string `json:"failure,omitempty"`
}

// ReportMigration tells the controller of the agent's part in a phase.
func (c *Conn) ReportMigration(ctx context.Context, report MigrationReport) error {
	return send(ctx, c, agentReportMigration, report)
}
