package state

import (
	"context"

	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/host/binaries"
)

var binarySets = store.NewKind[binaries.Set]("binaries") // by VERSION/ARCH, for all models

// Binaries returns the agent binaries that have been published for a version.
func (c *Controller) Binaries(version string) (byArch map[string]binaries.Set, err error) {
	byArch = map[string]binaries.Set{}
	return byArch, c.records.View(func(r *store.Reader) error {
		for arch, set := range binarySets.Under(r, version) {
			byArch[arch] = set
		}
		return nil
	})
}

// PublishBinaries records agent binaries that are in the blob store.
func (c *Controller) PublishBinaries(ctx context.Context, set binaries.Set) error {
	return c.records.Update(ctx, func(_ *store.Reader, w *store.Writer) error {
		binarySets.Put(w, set.Version+"/"+set.Arch, set)
		return nil
	})
}
