package state

import (
	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/extend"
)

// DestroyApplication begins to remove an application, with its offers, relations and units.
// With force, no more of its hooks are run.
func (t *Txn) DestroyApplication(name string, force bool) error {
	t.MarkRemoval()
	app, err := t.application(name)
	if err != nil {
		return err
	}
	app.Life = api.Dying
	t.putApplication(app)
	t.destroyOffersOf(name)
	for _, r := range t.relationsOf(app) {
		t.destroyRelation(r)
	}
	for _, u := range units.Under(t, name) {
		t.destroyUnit(u.Name, force)
	}
	t.reapApplication(name)
	return nil
}

// reapApplication removes a dying application once it has no units or relations.
func (t *Txn) reapApplication(name string) {
	app, found := applications.Get(t, name)
	if !found || app.Life == api.Alive || len(app.Relations) > 0 || units.AnyUnder(t, name) {
		return
	}
	applications.Delete(t, name)
	t.releaseSecrets(name)
	t.removeExtensionRecords(extend.Application, name)
	leaders.Delete(t, name)
	leaderSettings.Delete(t, name)
	annotations.Delete(t, names.NewApplicationTag(name).String())
	stamps.Delete(t, string(applicationScope(name)))
	t.removeStatus(name, applicationStatus)
}
