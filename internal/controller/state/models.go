package state

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/base/sshkey"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

const (
	// ControllerModel is the name of the model that lasts as long as its controller.
	ControllerModel = "controller"

	// Admin is the one user, who owns every model.
	Admin = "admin"

	maxModelName = 63
)

// tombstones holds, by UUID, the removed models that migrated away or left something behind.
var tombstones = store.NewKind[tombstone]("model-tombstone")

type tombstone struct {
	LeftBehind []string   `json:"left-behind,omitempty"`
	Moved      *departure `json:"moved,omitempty"`
}

// ModelNamed returns the model with the given name.
func (c *Controller) ModelNamed(ctx context.Context, name string) (*Model, error) {
	all, err := c.Models(ctx)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(all, func(m params.ModelSummary) bool { return m.Name == name }); i >= 0 {
		return c.model(all[i].UUID), nil
	}
	return nil, fmt.Errorf("%w: %q", rpc.ModelNotFound, name)
}

// AddModel adds an empty model on the controller's cloud. cloud may be empty. The given settings override the
// settings that were given at bootstrap.
func (c *Controller) AddModel(ctx context.Context, name, cloud string, settings map[string]string) (*Model, error) {
	if !names.IsValidModelName(name) || len(name) > maxModelName {
		return nil, invalid("invalid model name %q: "+
			"use up to %d lower-case letters, digits and hyphens, with no hyphen first", name, maxModelName)
	}
	own, err := c.ownModel(ctx)
	if err != nil {
		return nil, err
	}
	if cloud != "" && cloud != own.Provider {
		return nil, fmt.Errorf("cloud %q %w: this controller has only %q", cloud, rpc.NotFound, own.Provider)
	}
	doc, err := c.doc()
	if err != nil {
		return nil, err
	}
	summary := params.ModelSummary{Name: name, UUID: uuid.NewString()}
	merged := overlay(doc.ModelDefaults, settings, nil)
	if keys, given := settings[sshkey.Setting]; given {
		merged[sshkey.Setting] = newModelKeys(doc.ModelDefaults[sshkey.Setting], keys)
	}
	record := Seed{Provider: own.Provider, Version: own.AgentVersion, Settings: merged}.model(summary)
	// Clients repeat fixed settings, such as the name, among the others.
	maps.DeleteFunc(record.Settings, func(key, value string) bool {
		return value != "" && record.fixedSettings()[key] == value
	})
	if err := record.validate(c.providers, nil); err != nil {
		return nil, err
	}

	m := c.model(summary.UUID)
	return m, c.records.Update(ctx, func(r *store.Reader, w *store.Writer) error {
		for _, other := range modelIndex.All(r) {
			if other.Name == name {
				return fmt.Errorf("model %q %w", name, rpc.AlreadyExists)
			}
		}
		w.MarkAddition()
		c.putModel(w, record)
		return checkNoArrival(r, name, record.UUID)
	})
}

func (c *Controller) putModel(w *store.Writer, m modelDoc) {
	modelIndex.Put(w, m.UUID, params.ModelSummary{Name: m.Name, UUID: m.UUID})
	w.Create(c.model(m.UUID).records, func(w *store.Writer) { models.Put(w, singleton, m) })
}

// Cloud returns the name of the cloud that the controller's models are on.
func (c *Controller) Cloud(ctx context.Context) (string, error) {
	own, err := c.ownModel(ctx)
	return own.Provider, err
}

// ownModel returns the record of the controller's model, or an error if that model is being removed.
func (c *Controller) ownModel(ctx context.Context) (doc modelDoc, err error) {
	m, err := c.ModelNamed(ctx, ControllerModel)
	if err == nil {
		doc, err = Read(m, func(v View) (modelDoc, error) { return models.Value(v, singleton), nil })
	}
	if errors.Is(err, rpc.ModelNotFound) || doc.life() != api.Alive {
		err = invalid("the controller is being destroyed")
	}
	return doc, err
}

// remove deletes all of a model's records at once.
func (m *Model) remove(ctx context.Context, marker *tombstone) error {
	return m.controller.records.Update(ctx, func(_ *store.Reader, w *store.Writer) error {
		modelIndex.Delete(w, m.UUID)
		w.Drop(m.records)
		if marker != nil {
			tombstones.Put(w, m.UUID, *marker)
		}
		return nil
	})
}

// LeftBehind returns what the forced removal of a model could not delete.
func (c *Controller) LeftBehind(uuid string) (left []string, err error) {
	err = c.records.View(func(r *store.Reader) error {
		left = tombstones.Value(r, uuid).LeftBehind
		return nil
	})
	return left, err
}

// checkModelExists stops a caller from mistaking a removed model for an empty one.
func (v View) checkModelExists() error {
	if !models.Has(v, singleton) {
		return rpc.ModelNotFound
	}
	return nil
}

// Info describes the model. It leaves the controller's UUID empty.
func (v View) Info(connected Presence) params.ModelInfo {
	m := models.Value(v, singleton)
	return params.ModelInfo{
		Name: m.Name, UUID: m.UUID, Type: "iaas", IsController: m.Name == ControllerModel,
		ProviderType: m.Provider, CloudTag: "cloud-" + m.Provider, OwnerTag: names.NewUserTag(Admin).String(),
		Life: string(m.life()), Status: v.modelStatus(connected), JujuVersion: version.Juju,
		AgentVersion: m.AgentVersion,
		Counts: []params.ModelCount{
			{Entity: "machines", Count: machines.Count(v)}, {Entity: "units", Count: units.Count(v)},
		},
	}
}

func (v View) modelStatus(connected Presence) params.Status {
	status := v.ownStatus(connected)
	if problem := v.Usage().Problem(); problem != nil {
		status.Info = strings.TrimPrefix(status.Info+"; "+problem.Error(), "; ")
	}
	return status
}

// ownStatus returns the model's status without the controller's problems.
func (v View) ownStatus(connected Presence) params.Status {
	if models.Value(v, singleton).life() != api.Alive {
		return params.Status{Status: "destroying", Info: summarise(v.Removal(connected))}
	}
	if phase := v.Migration().Phase; !phase.Inactive() {
		return params.Status{Status: "busy", Info: "migrating: " + string(phase)}
	}
	return params.Status{Status: "available", Info: v.upgradeNote()}
}
