package state

import (
	"fmt"

	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

var charms = store.NewKind[charmDoc]("charm") // by URL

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
	blobs.Put(t, sha256, blobDoc{})
	return url
}

// CharmOrigin returns the URL and origin of an application's charm. Every charm is local, because it was uploaded.
func (v View) CharmOrigin(application string) (origin params.CharmURLOrigin, err error) {
	app, err := v.application(application)
	origin.URL, origin.Origin.Revision = app.Charm, charms.Value(v, app.Charm).Revision
	origin.Origin.Source, origin.Origin.Type = "local", "charm"
	return origin, err
}

// CharmActions returns the actions that an application's charm defines.
func (v View) CharmActions(application string) (map[string]params.ActionSpec, error) {
	app, err := v.application(application)
	specs := map[string]params.ActionSpec{}
	for name, action := range charms.Value(v, app.Charm).Actions {
		specs[name] = params.ActionSpec{Description: action.Description, Params: action.Schema}
	}
	return specs, err
}
