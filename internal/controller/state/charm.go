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

	Hub *HubListing `json:"hub,omitempty"` // nil for a charm that was uploaded
}

func (v View) charm(url string) (charmDoc, error) {
	if parsed, err := params.ParseHubURL(url); err == nil && params.IsHubURL(url) {
		url = parsed.String()
	}
	return find(v, charms, "charm", url)
}

// AddCharm records an uploaded charm under the next revision of its name, and returns its URL.
func (t *Txn) AddCharm(c *charm.Charm, sha256 string) string {
	revision := t.next("charm/" + c.Meta.Name)
	url := fmt.Sprintf("local:%s-%d", c.Meta.Name, revision)
	charms.Put(t, url, charmDoc{URL: url, Revision: revision, SHA256: sha256, Charm: *c})
	blobs.Put(t, sha256, blobDoc{})
	return url
}

// CharmOrigin returns the URL and origin of an application's charm. The origin of a charm from the hub has no
// revision, because python-libjuju would refresh to that same revision instead of following the channel.
func (v View) CharmOrigin(application string) (params.CharmURLOrigin, error) {
	app, err := v.application(application)
	c := charms.Value(v, app.Charm)
	origin := params.CharmOrigin{
		Source: params.SourceLocal, Type: "charm", Revision: &c.Revision,
		Base: params.ParseBase(app.Base), Architecture: v.architecture(app),
	}.WithChannel(app.Following.Channel)
	if c.Hub != nil {
		origin.Source, origin.ID, origin.Hash, origin.Revision = params.SourceHub, c.Hub.ID, c.SHA256, nil
	}
	return params.CharmURLOrigin{URL: app.Charm, Origin: origin}, err
}

// CharmActions returns the actions that an application's charm defines.
func (v View) CharmActions(application string) (map[string]params.ActionSpec, error) {
	app, err := v.application(application)
	return charms.Value(v, app.Charm).actionSpecs(), err
}

func (c charmDoc) actionSpecs() map[string]params.ActionSpec {
	specs := map[string]params.ActionSpec{}
	for name, action := range c.Actions {
		specs[name] = params.ActionSpec{Description: action.Description, Params: action.Schema}
	}
	return specs
}

// usedCharms returns the URLs of the charms that an application or a unit has.
func (v View) usedCharms() map[string]bool {
	used := map[string]bool{}
	for _, app := range applications.All(v) {
		used[app.Charm] = true
	}
	for _, u := range units.All(v) {
		used[u.Charm] = true
	}
	return used
}
