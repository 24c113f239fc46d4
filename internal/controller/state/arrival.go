package state

import (
	"context"
	"fmt"
	"slices"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// arrivals has, by UUID, the models that are being imported. Until one is activated it is
// frozen and not in the index, so no worker runs for it and nothing destroys its cloud.
var arrivals = store.NewKind[arrivalDoc]("arrival")

type arrivalDoc struct {
	Name        string `json:"name"`
	MigrationID int    `json:"migration-id"`
}

// CheckCandidate returns why the controller would not take a model.
func (c *Controller) CheckCandidate(ctx context.Context, model api.Candidate) error {
	cfg := model.Provider
	own, err := c.ownModel(ctx)
	switch {
	case err != nil:
		return err
	case !names.IsValidModel(cfg.ModelUUID) || !names.IsValidModelName(cfg.ModelName):
		return invalid("%q (%s) is not a model", cfg.ModelName, cfg.ModelUUID)
	case model.Version != version.Current:
		return invalid("it is at version %s and the source at %s: upgrade the older one first", version.Current, model.Version)
	case cfg.Type != own.Provider:
		return invalid("its cloud is %q, and the model's is %q", own.Provider, cfg.Type)
	}
	if err := c.records.View(func(r *store.Reader) error { return checkVacant(r, cfg) }); err != nil {
		return err
	}
	if err := c.checkInstances(ctx, model); err != nil {
		return invalid("it cannot take over the model's machines: %v", err)
	}
	return nil
}

func checkVacant(r *store.Reader, cfg provider.Config) error {
	if modelIndex.Has(r, cfg.ModelUUID) {
		return invalid("it still has this model")
	}
	for _, other := range modelIndex.All(r) {
		if other.Name == cfg.ModelName {
			return invalid("it has a model called %q already", other.Name)
		}
	}
	return checkNoArrival(r, cfg.ModelName, cfg.ModelUUID)
}

// checkNoArrival keeps a model from taking the name of another that is being imported.
func checkNoArrival(r *store.Reader, name, uuid string) error {
	for other, arrival := range arrivals.All(r) {
		if arrival.Name == name && other != uuid {
			return invalid("another model called %q is being migrated to this controller", name)
		}
	}
	return nil
}

// checkInstances makes sure that the two controllers mean the same cloud.
func (c *Controller) checkInstances(ctx context.Context, model api.Candidate) error {
	if err := c.providers.Validate(model.Provider, nil); err != nil || c.providers.Traits(model.Provider.Type).Manual {
		return err
	}
	cloud, err := c.providers.Open(ctx, model.Provider)
	if err != nil {
		return err
	}
	found, err := cloud.Instances(ctx)
	if err != nil {
		return err
	}
	for _, id := range model.Instances {
		if !slices.ContainsFunc(found, func(i provider.Instance) bool { return i.ID == id }) {
			return fmt.Errorf("the instance %s is not in its cloud", id)
		}
	}
	return nil
}

// BeginImport reserves a model's name, and drops whatever an earlier try has left.
func (c *Controller) BeginImport(ctx context.Context, a api.Arrival, model api.Candidate) error {
	if err := c.CheckCandidate(ctx, model); err != nil {
		return err
	}
	a.ModelUUID = model.Provider.ModelUUID
	return c.records.Update(ctx, func(r *store.Reader, w *store.Writer) error {
		if arrivals.Value(r, a.ModelUUID).MigrationID > a.MigrationID {
			return invalid("a later migration of the model has begun")
		}
		arrivals.Put(w, a.ModelUUID, arrivalDoc{Name: model.Provider.ModelName, MigrationID: a.MigrationID})
		w.Drop(c.model(a.ModelUUID).records)
		return checkVacant(r, model.Provider)
	})
}

// arriving reports whether this very attempt is under way. Its calls may come late, and to any node.
func arriving(r *store.Reader, a api.Arrival) bool {
	doc, found := arrivals.Get(r, a.ModelUUID)
	return found && doc.MigrationID == a.MigrationID
}

// Import stores a batch of an arriving model's records.
func (c *Controller) Import(ctx context.Context, a api.Arrival, batch api.Batch) error {
	return c.model(a.ModelUUID).records.Update(ctx, func(_ *store.Reader, w *store.Writer) error {
		if !arriving(w.Consult(c.records), a) {
			return invalid("the import has not begun, or has been discarded")
		}
		if err := c.importBatch(w, batch); err != nil {
			return err
		}
		migrations.Put(w, only, migrationDoc{Migration: api.Migration{ID: a.MigrationID, Phase: api.PhaseImport}})
		return nil
	})
}

// DiscardImport drops a model, if it is still arriving.
func (c *Controller) DiscardImport(ctx context.Context, a api.Arrival) error {
	return c.records.Update(ctx, func(r *store.Reader, w *store.Writer) error {
		if arriving(r, a) {
			arrivals.Delete(w, a.ModelUUID)
			w.Drop(c.model(a.ModelUUID).records)
		}
		return nil
	})
}

// Activate makes an imported model the controller's own. A repeat does nothing, even if
// the model has since been destroyed or has moved on.
func (c *Controller) Activate(ctx context.Context, a api.Arrival) error {
	m := c.model(a.ModelUUID)
	thawed := m.ChangeEvenIfFrozen(ctx, func(t *Txn) error {
		if arriving(t.Consult(c.records), a) {
			t.extendLeases()
			migrations.Put(t, only, migrationDoc{Migration: api.Migration{ID: a.MigrationID, Phase: api.PhaseNone}})
		}
		return nil
	})
	return c.records.Update(ctx, func(r *store.Reader, w *store.Writer) error {
		switch v := (View{w.Consult(m.records)}); {
		case !arriving(r, a):
			return nil
		case thawed != nil:
			return thawed
		case v.present() != nil || v.Migration().Phase != api.PhaseNone:
			return invalid("the import has changed while it was activated")
		}
		modelIndex.Put(w, a.ModelUUID, params.ModelSummary{Name: arrivals.Value(r, a.ModelUUID).Name, UUID: a.ModelUUID})
		arrivals.Delete(w, a.ModelUUID)
		tombstones.Delete(w, a.ModelUUID) // from an earlier stay
		return nil
	})
}

// CheckNoMigration refuses while a model is on its way to or from the controller.
func (c *Controller) CheckNoMigration() error {
	return c.records.View(func(r *store.Reader) error {
		for _, arrival := range arrivals.All(r) {
			return &rpc.Error{Code: rpc.Frozen, Message: fmt.Sprintf("the model %q is migrating to it", arrival.Name)}
		}
		for uuid, summary := range modelIndex.All(r) {
			if migration, err := c.model(uuid).Migration(); err == nil && !migration.Phase.Inactive() {
				return &rpc.Error{Code: rpc.Frozen, Message: fmt.Sprintf("the model %q is migrating from it", summary.Name)}
			}
		}
		return nil
	})
}
