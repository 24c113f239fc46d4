package state

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// Backup is all of a controller's records at one moment, and what they say of it.
type Backup struct {
	Records store.Dump

	UUID      string
	Addresses []string
	Cloud     string
	Settings  map[string]string // as given to bootstrap
	Models    []params.ModelSummary
	Blobs     []string // that the records refer to
}

// Backup returns the state as it is now.
func (c *Controller) Backup() (Backup, error) {
	b := Backup{Records: c.store.Dump()}
	err := b.Records.View(c.records, func(r *store.Reader) {
		doc := controllers.Value(r, only)
		b.UUID, b.Addresses, b.Settings, b.Models = doc.UUID, doc.Addresses, doc.ModelDefaults, slices.Collect(values(modelIndex.All(r)))
		for _, set := range binarySets.All(r) {
			for _, file := range set.Files {
				b.Blobs = append(b.Blobs, file.SHA256)
			}
		}
	})
	for _, m := range b.Models {
		err = errors.Join(err, b.Records.View(c.model(m.UUID).records, func(r *store.Reader) {
			if m.Name == "controller" {
				b.Cloud = models.Value(r, only).Provider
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

// Restore fills a new store with a backup's records, and gives the user a password.
func (c *Controller) Restore(ctx context.Context, records io.Reader, adminPassword string) error {
	hash, err := hashUserPassword(adminPassword)
	if err != nil {
		return err
	}
	if err := c.store.Load(ctx, records); err != nil {
		return err
	}
	return c.records.Update(ctx, func(r *store.Reader, w *store.Writer) error {
		if !controllers.Has(r, only) {
			return errors.New("there is no controller among the records")
		}
		controllers.Edit(w, only, func(doc *controllerDoc) { doc.AdminHash = hash })
		// A controller of several nodes comes back as the oldest, alone.
		if nodes := clusters.Value(r, only).Nodes; len(nodes) > 0 {
			controllers.Edit(w, only, func(doc *controllerDoc) { doc.Addresses = nodes[0].Addresses })
			clusters.Edit(w, only, func(doc *clusterDoc) { doc.Nodes = nil })
			controllerUpgrades.Edit(w, only, func(doc *controllerUpgradeDoc) {
				doc.Nodes = map[string]versionDoc{store.FirstNode: doc.Nodes[nodes[0].ID]}
			})
		}
		return nil
	})
}
