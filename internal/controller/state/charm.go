package state

import (
	"fmt"

	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/controller/store"
)

var (
	charms = store.NewKind[charmDoc]("charm") // by URL
	blobs  = store.NewKind[struct{}]("blob")  // by SHA-256: those that the model may download
)

type charmDoc struct {
	URL      string `json:"url"`
	Revision int    `json:"revision"`
	SHA256   string `json:"sha256"`
	charm.Charm
}

func (v View) charm(url string) (charmDoc, error) { return find(v, charms, "charm", url) }

// AddCharm records an uploaded charm under the next revision of its name, and returns its URL.
func (t *Txn) AddCharm(c *charm.Charm, sha256 string) string {
	revision := t.next("charm/" + c.Meta.Name)
	url := fmt.Sprintf("local:%s-%d", c.Meta.Name, revision)
	charms.Put(t, url, charmDoc{URL: url, Revision: revision, SHA256: sha256, Charm: *c})
	blobs.Put(t, sha256, struct{}{})
	return url
}

// CheckBlob returns an error unless a blob belongs to the model.
func (v View) CheckBlob(sha256 string) error {
	_, err := find(v, blobs, "blob", sha256)
	return err
}
