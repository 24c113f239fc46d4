package state

import (
	"context"
	"errors"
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

// arrivals holds, by UUID, the models that are being imported. Until such a model is activated, it is frozen
// and is not in modelIndex, so no worker runs for it and nothing destroys its machines.
var arrivals = store.NewKind[arrivalDoc]("arrival")

type arrivalDoc struct {
	Name        string `json:"name"`
	MigrationID int    `json:"migration-id"`

	Source api.Controller `json:"source,omitzero"`
}

// Arrivals returns the models that are being imported.
func (c *Controller) Arrivals() (list []params.ArrivingModel, err error) {
	err = c.records.View(func(r *store.Reader) error {
		for uuid, doc := range arrivals.All(r) {
			list = append(list, params.ArrivingModel{
				Arrival: api.Arrival{ModelUUID: uuid, MigrationID: doc.MigrationID}, Name: doc.Name, Source: doc.Source,
			})
		}
		return nil
	})
	for i, arrival := range list {
		// The model's own record arrives last, so a model that can be read is whole.
		counts, err := Read(c.model(arrival.ModelUUID), func(v View) ([]params.ModelCount, error) {
			return v.Info(func(string) bool { return false }).Counts, nil
		})
		if err != nil && !errors.Is(err, rpc.ModelNotFound) {
			return nil, err
		}
		list[i].Whole, list[i].Counts = err == nil, counts
	}
	return list, err
}

// CheckCandidate returns an error if this controller cannot be the target of the model's migration.
func (c *Controller) CheckCandidate(ctx context.Context, model api.Candidate) error {
	cfg := model.Provider
	lacking := c.checkExtensionFormats(model.Extensions)
	own, err := c.ownModel(ctx)
	switch {
	case err != nil:
		return err
	case !names.IsValidModel(cfg.ModelUUID) || !names.IsValidModelName(cfg.ModelName):
		return invalid("invalid model name %q or UUID %q", cfg.ModelName, cfg.ModelUUID)
	case lacking != nil:
		return lacking
	case model.Version != version.Current:
		return invalid("the target controller is at version %s and the source at %s: upgrade the older one first",
			version.Current, model.Version)
	case cfg.Type != own.Provider:
		return invalid("the target controller's cloud is %q, and the model's cloud is %q", own.Provider, cfg.Type)
	}
	if err := c.records.View(func(r *store.Reader) error { return checkNameFree(r, cfg) }); err != nil {
		return err
	}
	if err := c.checkInstances(ctx, model); err != nil {
		return invalid("the target controller cannot take over the model's machines: %v", err)
	}
	return nil
}

func checkNameFree(r *store.Reader, cfg provider.Config) error {
	if modelIndex.Has(r, cfg.ModelUUID) {
		return invalid("the target controller still has this model")
	}
	for _, other := range modelIndex.All(r) {
		if other.Name == cfg.ModelName {
			return invalid("the target controller has a model called %q already", other.Name)
		}
	}
	return checkNoArrival(r, cfg.ModelName, cfg.ModelUUID)
}

// checkNoArrival returns an error if another model with this name is being imported.
func checkNoArrival(r *store.Reader, name, uuid string) error {
	for other, arrival := range arrivals.All(r) {
		if arrival.Name == name && other != uuid {
			return invalid(`another model called %q is being migrated to this controller; see "plenum models"`, name)
		}
	}
	return nil
}

// checkInstances checks that this controller sees the model's instances, and so uses the same cloud as the source.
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
			return fmt.Errorf("the instance %s is not in the target's cloud", id)
		}
	}
	return nil
}

// BeginImport reserves a model's name, and deletes any records that an earlier attempt imported.
func (c *Controller) BeginImport(ctx context.Context, a api.Arrival, model api.Candidate) error {
	if err := c.CheckCandidate(ctx, model); err != nil {
		return err
	}
	a.ModelUUID = model.Provider.ModelUUID
	return c.records.Update(ctx, func(r *store.Reader, w *store.Writer) error {
		if arrivals.Value(r, a.ModelUUID).MigrationID > a.MigrationID {
			return invalid("a later migration of the model has begun")
		}
		arrivals.Put(w, a.ModelUUID, arrivalDoc{
			Name: model.Provider.ModelName, MigrationID: a.MigrationID, Source: model.Source,
		})
		w.Drop(c.model(a.ModelUUID).records)
		return checkNameFree(r, model.Provider)
	})
}

// arriving reports whether this migration attempt is the one being imported. Calls from an old attempt can
// arrive late, and at any node.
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
		migrations.Put(w, singleton, migrationDoc{Migration: api.Migration{ID: a.MigrationID, Phase: api.PhaseImport}})
		return nil
	})
}

// DiscardImport deletes an imported model, unless it has been activated.
func (c *Controller) DiscardImport(ctx context.Context, a api.Arrival) error {
	return c.records.Update(ctx, func(r *store.Reader, w *store.Writer) error {
		if arriving(r, a) {
			arrivals.Delete(w, a.ModelUUID)
			w.Drop(c.model(a.ModelUUID).records)
		}
		return nil
	})
}

// Activate adds an imported model to this controller. A repeated call does nothing, even if the model has since
// been destroyed or migrated again.
func (c *Controller) Activate(ctx context.Context, a api.Arrival) error {
	m := c.model(a.ModelUUID)
	unfreezeErr := m.ChangeEvenIfFrozen(ctx, func(t *Txn) error {
		if arriving(t.Consult(c.records), a) {
			t.extendLeases()
			migrations.Put(t, singleton, migrationDoc{Migration: api.Migration{
				ID: a.MigrationID, Phase: api.PhaseNone,
			}})
		}
		return nil
	})
	return c.records.Update(ctx, func(r *store.Reader, w *store.Writer) error {
		switch v := (View{w.Consult(m.records)}); {
		case !arriving(r, a):
			return nil
		case unfreezeErr != nil:
			return unfreezeErr
		case v.checkModelExists() != nil || v.Migration().Phase != api.PhaseNone:
			return invalid("cannot activate the model: its import changed during the activation")
		}
		modelIndex.Put(w, a.ModelUUID, params.ModelSummary{
			Name: arrivals.Value(r, a.ModelUUID).Name, UUID: a.ModelUUID,
		})
		arrivals.Delete(w, a.ModelUUID)
		tombstones.Delete(w, a.ModelUUID) // left if the model once migrated away from here
		return nil
	})
}

// CheckNoMigration returns an error while any model is migrating to or from the controller.
func (c *Controller) CheckNoMigration() error {
	return c.records.View(func(r *store.Reader) error {
		for _, arrival := range arrivals.All(r) {
			return &rpc.Error{Code: rpc.Frozen, Message: fmt.Sprintf("the model %q is migrating to it", arrival.Name)}
		}
		for uuid, summary := range modelIndex.All(r) {
			if migration, err := c.model(uuid).Migration(); err == nil && !migration.Phase.Inactive() {
				return &rpc.Error{
					Code: rpc.Frozen, Message: fmt.Sprintf("the model %q is migrating from it", summary.Name),
				}
			}
		}
		return nil
	})
}
