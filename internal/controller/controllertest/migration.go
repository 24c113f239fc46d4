package controllertest

import (
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/state"
)

// Location returns the controller as the target of a migration.
func (c *Controller) Location() api.Controller {
	return api.Controller{
		UUID: c.Agent.Config().ControllerUUID, Name: "target", Addresses: []string{c.Address}, CACert: c.CACert,
	}
}

// StartMigration begins to move the model, and returns the migration's ID.
func (c *Controller) StartMigration(target *Controller, timeout time.Duration) (id int) {
	c.t.Helper()
	c.Change(func(t *state.Txn) (err error) {
		id, err = t.StartMigration(target.Location(), target.AdminPassword, timeout)
		return err
	})
	return id
}

// SetPhase advances a migration, after reporting success for every agent. QUIESCE begins a new migration whose
// target is this same controller.
func (c *Controller) SetPhase(phase api.Phase) {
	c.t.Helper()
	if phase == api.PhaseQuiesce {
		c.StartMigration(c, time.Minute)
		return
	}
	c.Change(func(t *state.Txn) error {
		now := t.Migration()
		for _, name := range t.Minions() {
			if err := t.ReportMigration(name, api.MigrationReport{ID: now.ID, Phase: now.Phase}); err != nil {
				return err
			}
		}
		return t.SetPhase(phase)
	})
}
