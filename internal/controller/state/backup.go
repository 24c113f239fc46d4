package state

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// Backup is a snapshot of all of a controller's records, with the facts that a backup's manifest needs.
type Backup struct {
	Records store.Dump

	UUID      string
	Addresses []string
	Cloud     string
	Settings  map[string]string // as given to bootstrap
	Models    []params.ModelSummary
	Blobs     []string // the SHA-256 of each blob that the records refer to
}

// Backup returns a snapshot of the current state.
func (c *Controller) Backup() (Backup, error) {
	b := Backup{Records: c.store.Dump()}
	err := b.Records.View(c.records, func(r *store.Reader) {
		doc := controllers.Value(r, singleton)
		b.UUID, b.Addresses, b.Settings = doc.UUID, doc.Addresses, doc.ModelDefaults
		b.Models = slices.Collect(values(modelIndex.All(r)))
		for _, set := range binarySets.All(r) {
			for _, file := range set.Files {
				b.Blobs = append(b.Blobs, file.SHA256)
			}
		}
	})
	for _, m := range b.Models {
		err = errors.Join(err, b.Records.View(c.model(m.UUID).records, func(r *store.Reader) {
			if m.Name == "controller" {
				b.Cloud = models.Value(r, singleton).Provider
			}
			for sum := range blobs.All(r) {
				b.Blobs = append(b.Blobs, sum)
			}
		}))
	}
	slices.Sort(b.Blobs)
	b.Blobs = slices.Compact(b.Blobs)
	return b, err
}

// Restore fills a new store with a backup's records, and sets the admin's password.
func (c *Controller) Restore(ctx context.Context, records io.Reader, adminPassword string) error {
	hash, err := hashUserPassword(adminPassword)
	if err != nil {
		return err
	}
	if err := c.store.Load(ctx, records); err != nil {
		return err
	}
	return c.records.Update(ctx, func(r *store.Reader, w *store.Writer) error {
		if !controllers.Has(r, singleton) {
			return errors.New("there is no controller among the records")
		}
		controllers.Edit(w, singleton, func(doc *controllerDoc) { doc.AdminHash = hash })
		// A controller that had several nodes is restored as one node, with the addresses of the oldest.
		if nodes := clusters.Value(r, singleton).Nodes; len(nodes) > 0 {
			controllers.Edit(w, singleton, func(doc *controllerDoc) { doc.Addresses = nodes[0].Addresses })
			clusters.Edit(w, singleton, func(doc *clusterDoc) {
				*doc = clusterDoc{LastID: doc.LastID, Cloud: doc.Cloud}
			})
			controllerUpgrades.Edit(w, singleton, func(doc *controllerUpgradeDoc) {
				doc.Nodes = map[string]versionDoc{store.FirstNode: doc.Nodes[nodes[0].ID]}
			})
		}
		return nil
	})
}

// ResetAdminPassword replaces a password that the user has lost.
func (c *Controller) ResetAdminPassword(ctx context.Context, password string) error {
	hash, err := hashUserPassword(password)
	if err != nil {
		return err
	}
	return c.records.Update(ctx, func(_ *store.Reader, w *store.Writer) error {
		controllers.Edit(w, singleton, func(doc *controllerDoc) { doc.AdminHash = hash })
		return nil
	})
}
