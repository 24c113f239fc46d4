package state

import (
	"slices"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/store"
)

var migrations = store.NewKind[api.Migration]("migration")

// nextPhases says where a migration may go from each phase.
var nextPhases = map[api.Phase][]api.Phase{
	api.PhaseNone:        {api.PhaseQuiesce},
	api.PhaseQuiesce:     {api.PhaseImport, api.PhaseAbort},
	api.PhaseImport:      {api.PhaseValidation, api.PhaseAbort},
	api.PhaseValidation:  {api.PhaseSuccess, api.PhaseAbort},
	api.PhaseSuccess:     {api.PhaseLogTransfer},
	api.PhaseLogTransfer: {api.PhaseReap},
	api.PhaseReap:        {api.PhaseDone, api.PhaseReapFailed},
	api.PhaseAbort:       {api.PhaseAbortDone},
	api.PhaseAbortDone:   {api.PhaseQuiesce},
}

// Migration returns the model's latest migration.
func (v View) Migration() api.Migration {
	if migration, found := migrations.Get(v, only); found {
		return migration
	}
	return api.Migration{Phase: api.PhaseNone}
}

// frozen reports whether the model refuses changes. It still takes them during
// QUIESCE, so that the hooks in progress can commit.
func (v View) frozen() bool {
	phase := v.Migration().Phase
	return phase.LockedDown() && phase != api.PhaseQuiesce
}

// SetPhase moves the model's migration on. QUIESCE begins a new one.
func (t *Txn) SetPhase(phase api.Phase) error {
	migration := t.Migration()
	if !slices.Contains(nextPhases[migration.Phase], phase) {
		return invalid("a migration cannot go from %s to %s", migration.Phase, phase)
	}
	if migration.Phase = phase; phase == api.PhaseQuiesce {
		migration.ID++
	}
	migrations.Put(t, only, migration)
	return nil
}

// ReportMigration records that an agent has done its part in a phase.
func (t *Txn) ReportMigration(self string, report api.MigrationReport) error {
	return t.editAgent(self, func(a *agentDoc) { a.Migration = report.Migration })
}

// AwaitedByMigration names the agents that have yet to report in the current phase.
func (v View) AwaitedByMigration() (names []string) {
	current := v.Migration()
	for name, agent := range agents.All(v) {
		if name != ModelAgent && agent.Migration != current {
			names = append(names, name)
		}
	}
	return names
}
