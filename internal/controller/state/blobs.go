package state

import (
	"context"
	"errors"
	"time"

	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// unusedLifetime is how long a model keeps a charm or a resource that nothing uses.
const unusedLifetime = 24 * time.Hour

var blobs = store.NewKind[blobDoc]("blob") // by SHA-256; the model may download only these

type blobDoc struct {
	UnusedSince time.Time `json:"unused-since,omitzero"`
}

// CheckBlob returns an error unless a blob belongs to the model.
func (v View) CheckBlob(sha256 string) error {
	_, err := find(v, blobs, "blob", sha256)
	return err
}

// WantedBlobs returns the SHA-256 of every blob that a record refers to.
func (c *Controller) WantedBlobs() (map[string]bool, error) {
	wanted := map[string]bool{}
	var owners []string
	err := c.records.View(func(r *store.Reader) error {
		for _, set := range binarySets.All(r) {
			for _, file := range set.Files {
				wanted[file.SHA256] = true
			}
		}
		for uuid := range modelIndex.All(r) {
			owners = append(owners, uuid)
		}
		for uuid := range arrivals.All(r) {
			owners = append(owners, uuid)
		}
		return nil
	})
	for _, uuid := range owners {
		err = errors.Join(err, c.model(uuid).records.View(func(r *store.Reader) error {
			for sum := range blobs.All(r) {
				wanted[sum] = true
			}
			for _, pending := range pendingResources.All(r) {
				if pending.File.SHA256 != "" && time.Now().Before(pending.Expires) {
					wanted[pending.File.SHA256] = true
				}
			}
			return nil
		}))
	}
	return wanted, err
}

// ForgetUnusedBlobs deletes the records of charms and resources that have been unused for a day, and of agent
// binaries that are older than every model's version.
func (c *Controller) ForgetUnusedBlobs(ctx context.Context) error {
	oldest := version.Current
	err := c.eachModel(ctx, func(m *Model) error {
		err := m.Change(ctx, func(t *Txn) error {
			if running := t.WantedVersion().Version; version.Compare(running, oldest) < 0 {
				oldest = running
			}
			t.forgetUnusedBlobs()
			return nil
		})
		if errors.Is(err, rpc.Frozen) {
			oldest, err = "", nil // a migrating model's version is unknown, so keep all binaries
		}
		return err
	})
	if err != nil {
		return err
	}
	return c.records.Update(ctx, func(r *store.Reader, w *store.Writer) error {
		for id, set := range binarySets.All(r) {
			if oldest != "" && version.Compare(set.Version, oldest) < 0 {
				binarySets.Delete(w, id)
			}
		}
		return nil
	})
}

func (t *Txn) forgetUnusedBlobs() {
	t.MarkRemoval()
	usedCharms, used := t.usedCharms(), map[string]bool{}
	for _, app := range applications.All(t) {
		for _, file := range app.Resources {
			used[file.SHA256] = true
		}
	}
	urls := map[string][]string{}
	for url, c := range charms.All(t) {
		urls[c.SHA256] = append(urls[c.SHA256], url)
		used[c.SHA256] = used[c.SHA256] || usedCharms[url]
	}
	for sum, doc := range blobs.All(t) {
		switch {
		case used[sum]:
			blobs.Put(t, sum, blobDoc{})
		case doc.UnusedSince.IsZero():
			blobs.Put(t, sum, blobDoc{UnusedSince: t.now})
		case t.now.Sub(doc.UnusedSince) > unusedLifetime:
			blobs.Delete(t, sum)
			for _, url := range urls[sum] {
				charms.Delete(t, url)
			}
		}
	}
}
