package state

import (
	"context"
	"errors"
	"slices"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// unitsInABatch is small enough that one transaction also holds the units' relations, secrets and subordinates.
const unitsInABatch = 50

// DestroyApplication begins to remove an application of any size. If one change cannot hold it all, the
// application is marked as dying and its units follow in batches. If that is interrupted, a repeated call
// finishes it.
func (m *Model) DestroyApplication(ctx context.Context, name string, force bool) error {
	whole := func(t *Txn) error { return t.DestroyApplication(name, force) }
	if err := m.Change(ctx, whole); !errors.Is(err, rpc.NotValid) {
		return err
	}
	var all []unitDoc
	if err := m.Change(ctx, func(t *Txn) error {
		all = slices.Collect(values(units.Under(t, name)))
		return t.markApplicationDying(name)
	}); err != nil {
		return err
	}
	for batch := range slices.Chunk(all, unitsInABatch) {
		if err := m.Change(ctx, func(t *Txn) error {
			for _, u := range batch {
				t.destroyUnit(u.Name, force)
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// DestroyApplication begins to remove an application, with its relations and units.
// With force, no more of its hooks are run.
func (t *Txn) DestroyApplication(name string, force bool) error {
	if err := t.markApplicationDying(name); err != nil {
		return err
	}
	for _, u := range units.Under(t, name) {
		t.destroyUnit(u.Name, force)
	}
	t.reapApplication(name)
	return nil
}

// markApplicationDying begins to remove an application, its offers and its relations, but not its units.
func (t *Txn) markApplicationDying(name string) error {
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
	return nil
}

// reapApplication removes a dying application once it has no units or relations.
func (t *Txn) reapApplication(name string) {
	app, found := applications.Get(t, name)
	if !found || app.Life == api.Alive || len(app.Relations) > 0 || !isEmpty(units.Under(t, name)) {
		return
	}
	applications.Delete(t, name)
	t.releaseSecrets(name)
	leaders.Delete(t, name)
	leaderSettings.Delete(t, name)
	annotations.Delete(t, names.NewApplicationTag(name).String())
	stamps.Delete(t, string(applicationScope(name)))
	t.removeStatus(name, applicationStatus)
}
