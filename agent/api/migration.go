package api

import (
	"context"
	"iter"

	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// Phase is a stage of a model's migration to another controller.
type Phase string

// The phases, in order. QUIESCE, IMPORT and VALIDATION may each go to ABORT. SUCCESS is the commit point: from then on,
// the model belongs to the target.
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

// Inactive reports whether no migration is under way, so that the model belongs to this controller.
func (p Phase) Inactive() bool { return p == PhaseNone || p == PhaseAbortDone }

// LockedDown reports whether the model's agents must keep their housed workers stopped.
func (p Phase) LockedDown() bool { return !p.Inactive() && p != PhaseAbort }

// HandedOver reports whether the commit point has passed.
func (p Phase) HandedOver() bool {
	return p == PhaseSuccess || p == PhaseLogTransfer || p == PhaseReap || p == PhaseDone
}

// Controller says where a controller is, and how to verify its identity.
type Controller struct {
	UUID      string   `json:"uuid"`
	Name      string   `json:"name"`
	Addresses []string `json:"addresses"`
	CACert    string   `json:"ca-cert"`
}

// MovedError is the error of every login to a model that has moved to another controller. The same credentials work at
// the new controller.
type MovedError struct{ To Controller }

func (e *MovedError) Error() string { return (*rpc.Redirect)(&e.To).Error() }

// Migration is a model's latest migration. IDs increase over the model's whole life, across controllers.
type Migration struct {
	ID     int        `json:"id"`
	Phase  Phase      `json:"phase"`
	Target Controller `json:"target,omitzero"`
}

// WatchMigration watches the model's migration.
func (c *Conn) WatchMigration(ctx context.Context) iter.Seq2[Migration, error] {
	return watch(ctx, c, agentWatchMigration)
}

// MigrationReport says that an agent has done its part in a phase, or why it could not.
type MigrationReport struct {
	ID      int    `json:"id"`
	Phase   Phase  `json:"phase"`
	Failure string `json:"failure,omitempty"`
}

// ReportMigration tells the controller how the agent's part in a phase ended.
func (c *Conn) ReportMigration(ctx context.Context, report MigrationReport) error {
	return send(ctx, c, agentReportMigration, report)
}
