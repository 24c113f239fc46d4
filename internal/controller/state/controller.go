package state

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/controller/vault"
	"github.com/plenum-agents/plenum/internal/extend"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// singleton is the ID of a record that is the only one of its kind.
const singleton = "-"

var (
	controllers = store.NewKind[controllerDoc]("controller")
	modelIndex  = store.NewKind[params.ModelSummary]("model-index") // by UUID
)

type controllerDoc struct {
	UUID      string   `json:"uuid"`
	Addresses []string `json:"addresses"`
	AdminHash string   `json:"admin-hash"`
	AgentHash string   `json:"agent-hash"`

	ModelDefaults map[string]string `json:"model-defaults,omitempty"` // the settings given at bootstrap
}

// Controller is the state that belongs to no model.
type Controller struct {
	store     *store.Store
	records   *store.Partition
	providers provider.Registry
	admin     adminCache
	vault     *vault.Vault

	checksStamps atomic.Bool
	extensions   atomic.Pointer[extend.Set]
}

// NewController returns the state that a store holds. keyFile holds the key that encrypts secrets.
func NewController(s *store.Store, providers provider.Registry, keyFile string) *Controller {
	c := &Controller{store: s, records: s.Partition("controller"), providers: providers}
	c.vault = &vault.Vault{KeyFile: keyFile, InUse: func() (bool, error) {
		if !s.Alone() {
			return true, nil // the other nodes have the key
		}
		return c.hasSecrets()
	}}
	return c
}

// CheckSecretsKey returns an error if the key that encrypts secrets is damaged.
func (c *Controller) CheckSecretsKey() error { return c.vault.CheckKey() }

// Seed is what a new controller starts with.
type Seed struct {
	UUID      string                `json:"uuid"`
	Addresses []string              `json:"addresses"`
	AdminHash string                `json:"admin-hash"`
	AgentHash string                `json:"agent-hash"` // see HashAgentPassword
	Models    []params.ModelSummary `json:"models"`
	Provider  string                `json:"provider"`
	Version   string                `json:"version"`
	Settings  map[string]string     `json:"settings"`

	// AdminLogin fills adminCache, so that the first login skips bcrypt. It is never written to the store.
	AdminLogin string `json:"admin-login,omitempty"`
}

// SetAdminPassword sets AdminHash and AdminLogin from the admin's password.
func (s *Seed) SetAdminPassword(password string) (err error) {
	s.AdminHash, err = hashUserPassword(password)
	s.AdminLogin = HashAgentPassword(s.AdminHash + password)
	return err
}

// Validate returns an error if the seed's models could not be created.
func (s Seed) Validate(providers provider.Registry) error {
	for _, summary := range s.Models {
		if err := s.model(summary).validate(providers, nil); err != nil {
			return err
		}
	}
	return nil
}

func (s Seed) model(summary params.ModelSummary) modelDoc {
	return modelDoc{
		UUID: summary.UUID, Name: summary.Name, Provider: s.Provider, AgentVersion: s.Version,
		Settings: withCleanHub(s.Settings), HubFixed: true,
	}
}

// Initialise fills an empty store. It does nothing if the store has been initialised.
func (c *Controller) Initialise(ctx context.Context, seed Seed) error {
	if doc, err := c.doc(); err != nil || doc.UUID != "" {
		return err
	}
	c.admin.Store(&seed.AdminLogin)
	return c.records.Update(ctx, func(_ *store.Reader, w *store.Writer) error {
		controllers.Put(w, singleton, controllerDoc{
			UUID: seed.UUID, Addresses: seed.Addresses, AdminHash: seed.AdminHash, AgentHash: seed.AgentHash,
			ModelDefaults: seed.Settings,
		})
		for _, summary := range seed.Models {
			c.putModel(w, seed.model(summary))
		}
		return nil
	})
}

func (c *Controller) doc() (doc controllerDoc, err error) {
	err = c.records.View(func(r *store.Reader) error {
		doc = controllers.Value(r, singleton)
		return nil
	})
	return doc, err
}

// UUID returns the controller's UUID. It is empty until Initialise.
func (c *Controller) UUID() (string, error) {
	doc, err := c.doc()
	return doc.UUID, err
}

// Addresses returns the API addresses.
func (c *Controller) Addresses() ([]string, error) {
	doc, err := c.doc()
	return doc.Addresses, err
}

// WatchAddresses returns the API addresses, or an [rpc.Later] while they have the given digest.
func (c *Controller) WatchAddresses(ctx context.Context, digest string) (rpc.Box[[]string], error) {
	return watch(ctx, polling(c.records), digest, func(r *store.Reader) ([]string, error) {
		return controllers.Value(r, singleton).Addresses, nil
	})
}

// WatchModels waits until the list of models has a digest other than the given one, and returns the list.
func (c *Controller) WatchModels(ctx context.Context, digest string) (rpc.Box[[]params.ModelSummary], error) {
	return watch(ctx, c.records.Await, digest, func(r *store.Reader) ([]params.ModelSummary, error) {
		return slices.Collect(values(modelIndex.All(r))), nil
	})
}

// Models returns the models.
func (c *Controller) Models(ctx context.Context) ([]params.ModelSummary, error) {
	box, err := c.WatchModels(ctx, "")
	return box.Value, err
}

// Model returns the model with the given UUID.
func (c *Controller) Model(uuid string) (*Model, error) {
	err := c.records.View(func(r *store.Reader) error {
		if _, found := modelIndex.Get(r, uuid); !found {
			return rpc.ModelNotFound
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return c.model(uuid), nil
}

func (c *Controller) model(uuid string) *Model {
	return &Model{UUID: uuid, controller: c, records: c.store.Partition("model/" + uuid)}
}
