package state

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// This file has the source's side of a migration. arrival.go has the target's side.

var migrations = store.NewKind[migrationDoc]("migration")

type migrationDoc struct {
	api.Migration
	Timeout  time.Duration `json:"timeout,omitempty"`
	Password []byte        `json:"password,omitempty"` // the target's, encrypted; kept only while needed
	Phases   []api.Phase   `json:"phases,omitempty"`   // the phases entered so far
	Failure  string        `json:"failure,omitempty"`
	Warnings []string      `json:"warnings,omitempty"`
}

const (
	passwordName = "migration-target" // the name that the vault encrypts it under
	maxWarnings  = 10

	// leaderGrace is how long the leaders have to renew their leases once a model resumes.
	leaderGrace = time.Minute
)

// nextPhases lists the phases that may follow each phase.
var nextPhases = map[api.Phase][]api.Phase{
	api.PhaseQuiesce:     {api.PhaseImport, api.PhaseAbort},
	api.PhaseImport:      {api.PhaseValidation, api.PhaseAbort},
	api.PhaseValidation:  {api.PhaseSuccess, api.PhaseAbort},
	api.PhaseSuccess:     {api.PhaseLogTransfer},
	api.PhaseLogTransfer: {api.PhaseReap},
	api.PhaseAbort:       {api.PhaseAbortDone},
}

// Migration returns the model's latest migration.
func (v View) Migration() api.Migration {
	if doc, found := migrations.Get(v, singleton); found {
		return doc.Migration
	}
	return api.Migration{Phase: api.PhaseNone}
}

// Migration is [View.Migration] for the model as it is now.
func (m *Model) Migration() (api.Migration, error) {
	return Read(m, func(v View) (api.Migration, error) { return v.Migration(), nil })
}

// frozen reports whether the model refuses changes. It still accepts them during QUIESCE, so that running hooks
// can commit.
func (v View) frozen() bool {
	phase := v.Migration().Phase
	return phase.LockedDown() && phase != api.PhaseQuiesce
}

// CheckMovable returns an error if the model cannot begin a migration.
func (v View) CheckMovable(connected Presence) error {
	m := models.Value(v, singleton)
	switch migration := v.Migration(); {
	case m.Name == ControllerModel:
		return invalid("the controller's own model cannot be migrated")
	case migration.Phase == api.PhaseAbort:
		return &rpc.Error{Code: rpc.TryAgain, Message: "an earlier migration is being aborted"}
	case !migration.Phase.Inactive():
		return invalid("the model is already migrating to %q", migration.Target.Name)
	case m.AgentVersion != version.Current:
		return invalid("the model is at version %s and its controller at %s: upgrade the model first",
			m.AgentVersion, version.Current)
	}
	var problems []error
	for _, name := range v.Minions() {
		if !connected(name) {
			problems = append(problems, invalid("the agent of %s is not connected", describe(name)))
		} else if runs := agents.Value(v, name).Version; runs != "" && runs != m.AgentVersion {
			problems = append(problems, invalid("the agent of %s is still at version %s", describe(name), runs))
		}
	}
	return errors.Join(append(problems, v.mustBeAlive())...)
}

// CheckNoHook returns rpc.TryAgain while any unit runs a hook, because QUIESCE would interrupt a long hook.
func (v View) CheckNoHook() error {
	for name := range units.All(v) {
		if status := v.status(unitAgentStatus, name); status.Code == api.StatusExecuting {
			return &rpc.Error{Code: rpc.TryAgain, Message: describe(name) + ": " + status.Message}
		}
	}
	return nil
}

// Candidate describes the model for the target controller's checks.
func (v View) Candidate() api.Candidate {
	c := api.Candidate{Version: version.Current, Provider: models.Value(v, singleton).providerConfig()}
	c.Extensions = v.extensionFormats()
	for _, m := range v.allMachines() {
		if m.Instance.ID != "" && m.Life != api.Dead && !m.Manual { // the cloud does not list enrolled hosts
			c.Instances = append(c.Instances, m.Instance.ID)
		}
	}
	return c
}

// StartMigration enters QUIESCE, and returns the migration's ID.
func (t *Txn) StartMigration(target api.Controller, password string, timeout time.Duration) (id int, err error) {
	doc := migrationDoc{
		Migration: api.Migration{ID: t.Migration().ID + 1, Phase: api.PhaseQuiesce, Target: target},
		Timeout:   timeout, Phases: []api.Phase{api.PhaseQuiesce},
	}
	doc.Password, err = t.controller.vault.Seal(passwordName, []byte(password))
	migrations.Put(t, singleton, doc)
	return doc.ID, err
}

// MigrationPlan returns what the migration-master worker needs to carry out the migration.
func (m *Model) MigrationPlan() (api.MigrationPlan, error) {
	return Read(m, func(v View) (api.MigrationPlan, error) {
		doc := migrations.Value(v, singleton)
		plan := api.MigrationPlan{Migration: v.Migration(), Model: v.Candidate(), Timeout: doc.Timeout}
		if doc.Password == nil {
			return plan, nil
		}
		password, err := m.controller.vault.Open(passwordName, doc.Password)
		plan.Password = string(password)
		return plan, err
	})
}

// SetPhase advances the model's migration. Except for ABORT, it refuses until every agent has reported success.
func (t *Txn) SetPhase(phase api.Phase) error {
	now := t.Migration().Phase
	if !slices.Contains(nextPhases[now], phase) {
		return invalid("a migration cannot go from %s to %s", now, phase)
	}
	if reports := t.Reports(); phase != api.PhaseAbort && len(reports.Awaited)+len(reports.Failures) > 0 {
		return invalid("not every agent has reported success in %s", now)
	}
	if phase == api.PhaseAbortDone {
		t.extendLeases()
	}
	migrations.Edit(t, singleton, func(doc *migrationDoc) { doc.Phase, doc.Phases = phase, append(doc.Phases, phase) })
	return nil
}

// extendLeases extends the leadership leases, which the leaders could not renew while the model was frozen.
func (t *Txn) extendLeases() {
	for app, lease := range leaders.All(t) {
		if lease.Expiry.Before(t.now.Add(leaderGrace)) {
			leaders.Put(t, app, newLease(lease.Unit, t.now, leaderGrace))
		}
	}
}

// AbortMigration enters ABORT, unless the commit point has passed.
func (t *Txn) AbortMigration(reason string) error {
	migrations.Edit(t, singleton, func(doc *migrationDoc) { doc.Failure = fmt.Sprintf("in %s: %s", doc.Phase, reason) })
	return t.SetPhase(api.PhaseAbort)
}

// WarnOfMigration records a warning for the user, unless the same warning is already recorded.
func (t *Txn) WarnOfMigration(warning string) error {
	migrations.Edit(t, singleton, func(doc *migrationDoc) {
		if !slices.Contains(doc.Warnings, warning) {
			doc.Warnings = append(doc.Warnings[max(0, len(doc.Warnings)+1-maxWarnings):], warning)
		}
	})
	return nil
}

// SetTargetPassword replaces the password with which a migration logs in to its target, if it still needs one.
func (t *Txn) SetTargetPassword(id int, password string) (err error) {
	doc := migrations.Value(t, singleton)
	if doc.ID != id || doc.Password == nil {
		return nil
	}
	doc.Password, err = t.controller.vault.Seal(passwordName, []byte(password))
	migrations.Put(t, singleton, doc)
	return err
}

// ForgetTarget drops the password that an aborted migration no longer needs.
func (t *Txn) ForgetTarget(id int) error {
	if now := t.Migration(); now.ID == id && !now.Phase.LockedDown() {
		migrations.Edit(t, singleton, func(doc *migrationDoc) { doc.Password = nil })
	}
	return nil
}

// ReportMigration records an agent's result for the current phase. It ignores a report for any other phase.
func (t *Txn) ReportMigration(self string, report api.MigrationReport) error {
	if now := t.Migration(); report.ID != now.ID || report.Phase != now.Phase {
		return nil
	}
	return t.editAgent(self, func(a *agentDoc) { a.Migration = report })
}

// Minions returns the names of the agents that take part in a migration, which are the agents that can log in.
func (v View) Minions() (names []string) {
	for name, agent := range agents.All(v) {
		if agent.PasswordHash != "" && v.checkCanLogIn(name) == nil {
			names = append(names, name)
		}
	}
	return names
}

// Reports returns the agents that have failed in the current phase, and the agents that have not yet reported.
func (v View) Reports() (reports api.Reports) {
	now := v.Migration()
	if now.Phase != api.PhaseQuiesce && now.Phase != api.PhaseValidation {
		return reports
	}
	for _, name := range v.Minions() {
		switch last := agents.Value(v, name).Migration; {
		case last.ID != now.ID || last.Phase != now.Phase:
			reports.Awaited = append(reports.Awaited, describe(name))
		case last.Failure != "":
			reports.Failures = append(reports.Failures, api.Failure{Name: describe(name), Message: last.Failure})
		}
	}
	return reports
}

// Absent describes the agents that can log in but are not connected.
func (v View) Absent(connected Presence) (absent []string) {
	for _, name := range v.Minions() {
		if !connected(name) {
			absent = append(absent, describe(name))
		}
	}
	return absent
}

// MigrationProgress returns the progress of the model's latest migration, for clients.
func (v View) MigrationProgress() (params.MigrationProgress, error) {
	doc := migrations.Value(v, singleton)
	return params.MigrationProgress{
		ID: doc.ID, Phases: doc.Phases, Awaited: v.Reports().Awaited,
		Failure: doc.Failure, Warnings: doc.Warnings, Leftover: doc.Phase == api.PhaseAbortDone && doc.Password != nil,
	}, nil
}

// departure is the permanent record of a model that has migrated to another controller.
type departure struct {
	To       api.Controller           `json:"to"`
	Progress params.MigrationProgress `json:"progress"`
}

// Reap deletes a model that has been handed over, and leaves a redirect to its new controller.
func (m *Model) Reap(ctx context.Context) error {
	var gone departure
	err := m.ChangeEvenIfFrozen(ctx, func(t *Txn) (err error) { // this also checks the caller's lease
		if phase := t.Migration().Phase; phase != api.PhaseReap {
			return invalid("a migration cannot go from %s to %s", phase, api.PhaseDone)
		}
		gone.To = t.Migration().Target
		gone.Progress, err = t.MigrationProgress()
		return err
	})
	if err != nil {
		return err
	}
	gone.Progress.Phases = append(gone.Progress.Phases, api.PhaseDone)
	return m.remove(ctx, &tombstone{Moved: &gone})
}

func (c *Controller) departure(uuid string) (gone *departure, err error) {
	err = c.records.View(func(r *store.Reader) error {
		gone = tombstones.Value(r, uuid).Moved
		return nil
	})
	if gone == nil && err == nil {
		err = rpc.ModelNotFound
	}
	return gone, err
}

// FinishedMigration returns the ID of the migration that took a model from here to the given controller.
func (c *Controller) FinishedMigration(modelUUID, targetUUID string) (id int, err error) {
	gone, err := c.departure(modelUUID)
	if err != nil {
		return 0, err
	}
	if gone.To.UUID != targetUUID {
		return 0, invalid("the model has moved to the controller %q", gone.To.Name)
	}
	return gone.Progress.ID, nil
}

// WatchMigrationProgress watches [View.MigrationProgress]. For a model that has migrated away, it returns the
// final progress immediately.
func (c *Controller) WatchMigrationProgress(
	ctx context.Context, uuid, digest string,
) (rpc.Box[params.MigrationProgress], error) {
	box, err := Watch(ctx, c.model(uuid), digest, View.MigrationProgress)
	if errors.Is(err, rpc.ModelNotFound) {
		var gone *departure
		if gone, err = c.departure(uuid); err == nil {
			box.Value = gone.Progress
		}
	}
	return box, err
}

// ModelToVisit returns the model that a login is for, even if the model is still being imported. If the model
// has been handed over to another controller, the error is an [*rpc.Redirect].
func (c *Controller) ModelToVisit(uuid string) (*Model, error) {
	m := c.model(uuid)
	migration, err := m.Migration()
	if err == nil && migration.Phase.HandedOver() {
		return nil, (*rpc.Redirect)(&migration.Target)
	}
	if errors.Is(err, rpc.ModelNotFound) {
		var gone *departure
		if gone, err = c.departure(uuid); err == nil {
			return nil, (*rpc.Redirect)(&gone.To)
		}
	}
	return m, err
}
