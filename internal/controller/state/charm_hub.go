package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// HubListing is what the hub said of a revision of a charm, when it was last added to the model.
type HubListing struct {
	ID    string   `json:"id"`
	Bases []string `json:"bases,omitempty"` // none if it runs on any

	Channel string `json:"channel"` // in full
	Newest  int    `json:"newest"`  // the revision that the channel had
}

// CheckBase returns an error unless the revision was built for a base.
func (l HubListing) CheckBase(url, base string) error {
	if base == "" || len(l.Bases) == 0 || slices.Contains(l.Bases, base) {
		return nil
	}
	return invalid("%s was built for %s, not for %s", url, strings.Join(l.Bases, " and "), base)
}

// following is the channel that an application with a charm from the hub follows.
type following struct {
	Channel string    `json:"channel"` // in full, so that a new default track does not move the application
	Checked time.Time `json:"checked"`
	ChannelHead
}

// ChannelHead is what a channel has now.
type ChannelHead struct {
	Revision  int                             `json:"revision"`
	Resources map[string]params.CharmResource `json:"resources,omitempty"`
}

// AddHubCharm records a revision of a charm from the hub. It may be repeated.
func (t *Txn) AddHubCharm(url params.HubURL, c *charm.Charm, sha256 string, listing HubListing) error {
	t.MarkAddition()
	doc := charmDoc{URL: url.String(), Revision: *url.Revision, SHA256: sha256, Hub: &listing, Charm: *c}
	if old, found := charms.Get(t, doc.URL); found && old.SHA256 != sha256 && t.usedCharms()[doc.URL] {
		return invalid("cannot add %s: the model already runs different content under that revision; "+
			"give the new content a new revision", doc.URL)
	}
	charms.Put(t, doc.URL, doc)
	blobs.Put(t, sha256, blobDoc{})
	if !models.Value(t, singleton).HubFixed {
		models.Edit(t, singleton, func(m *modelDoc) { m.HubFixed = true })
	}
	return nil
}

// HubListing returns what the hub said of one of the model's charms, or the zero value if it said nothing.
func (v View) HubListing(url string) HubListing {
	c, _ := v.charm(url)
	return *cmp.Or(c.Hub, &HubListing{})
}

// follow sets the channel and the base of an application that is given the charm c. Without an origin's channel the
// application keeps its own, or else takes the one that the charm was added from.
func (t *Txn) follow(app *applicationDoc, c charmDoc, origin params.CharmOrigin) {
	if c.Hub == nil {
		app.Following = following{}
		return
	}
	if origin.Track == "" && origin.Risk != "" {
		origin.Track, _, _ = strings.Cut(c.Hub.Channel, "/")
	}
	channel := cmp.Or(origin.Channel(), app.Following.Channel, c.Hub.Channel)
	app.Following, app.Base = following{Channel: channel}, cmp.Or(origin.Base.String(), app.Base)
	if channel == c.Hub.Channel {
		app.Following.Checked, app.Following.Revision = t.now, c.Hub.Newest
	}
}

// hubURL returns the parts of the URL of an application's charm, or the zero value for a local charm.
func (app applicationDoc) hubURL() params.HubURL {
	url, _ := params.ParseHubURL(app.Charm)
	return url
}

// upgrade returns the URL of a higher revision in the application's channel, or "".
func (app applicationDoc) upgrade() string {
	url := app.hubURL()
	if url.Revision == nil || app.Following.Revision <= *url.Revision {
		return ""
	}
	url.Revision = &app.Following.Revision
	return url.String()
}

// Target is what an application's charm must run on. Either part is empty if nothing has decided it.
type Target struct{ Base, Architecture string }

// architecture returns what an application's charm, constraints or machines have decided.
func (v View) architecture(app applicationDoc) string {
	if arch := app.hubURL().Architecture; arch != "" {
		return arch
	}
	for _, u := range units.Under(v, app.Name) {
		if arch := machines.Value(v, u.Machine).Instance.Hardware.Arch; arch != "" {
			return arch
		}
	}
	if arch := app.Constraints.Or(v.ModelConstraints()).Arch; arch != nil {
		return *arch
	}
	return ""
}

// MachinesTarget returns the base and the architecture of some machines, which must agree.
func (v View) MachinesTarget(ids []string) (Target, error) {
	var all Target
	for _, id := range ids {
		m, err := v.machine(id)
		if err != nil {
			return all, err
		}
		own := Target{Base: m.base().String(), Architecture: m.Instance.Hardware.Arch}
		if own.Architecture == "" && m.Constraints.Arch != nil {
			own.Architecture = *m.Constraints.Arch
		}
		all = Target{cmp.Or(all.Base, own.Base), cmp.Or(all.Architecture, own.Architecture)}
		if cmp.Or(own.Base, all.Base) != all.Base || cmp.Or(own.Architecture, all.Architecture) != all.Architecture {
			return all, invalid("cannot choose one revision of a charm for the machines %s: "+
				"they differ in base or architecture", strings.Join(ids, ", "))
		}
	}
	return all, nil
}

// DefaultBase returns the model's base for new machines, or "".
func (v View) DefaultBase() string { return models.Value(v, singleton).setting("default-base") }

// CheckPlacement returns an error if a charm is for another architecture than an application's.
func (v View) CheckPlacement(application, charmURL string) error {
	app, err := v.application(application)
	if err != nil || strings.HasPrefix(charmURL, "local:") {
		return err
	}
	url, err := params.ParseHubURL(charmURL)
	if err != nil {
		return invalid("%v", err)
	}
	if arch := v.architecture(app); arch != "" && cmp.Or(url.Architecture, arch) != arch {
		return invalid("%s is for %s, but %q runs on %s", charmURL, url.Architecture, application, arch)
	}
	return nil
}

// checkHubRefresh checks that a charm from the hub runs on the base that the application is to have, and on the base
// of any units that it has.
func (v View) checkHubRefresh(app applicationDoc, next charmDoc, args params.SetCharmArgs) error {
	base := cmp.Or(args.Origin.Base.String(), app.Base)
	if next.Hub == nil || (next.URL == app.Charm && base == app.Base) {
		return nil
	}
	err := next.Hub.CheckBase(next.URL, base)
	if err == nil && !isEmpty(units.Under(v, app.Name)) {
		err = next.Hub.CheckBase(next.URL, app.Base)
	}
	if err != nil && !args.ForceBase {
		return fmt.Errorf("%w; use --force-base to accept it", err)
	}
	return cmp.Or(checkBase(base), v.CheckPlacement(app.Name, next.URL))
}

// Follower is an application that follows a channel.
type Follower struct {
	Application, Channel, Base string
	URL                        params.HubURL
}

// Followers returns the applications whose channels were last checked before the given time.
func (v View) Followers(checkedBefore time.Time) (due []Follower) {
	for name, app := range applications.All(v) {
		if app.Life == api.Alive && app.Following.Channel != "" && app.Following.Checked.Before(checkedBefore) {
			due = append(due, Follower{name, app.Following.Channel, app.Base, app.hubURL()})
		}
	}
	return due
}

// SetChannelHead records a check of an application's channel, unless the application has moved since. Agents see
// none of this, so nothing is stamped.
func (t *Txn) SetChannelHead(f Follower, head ChannelHead) {
	app, found := applications.Get(t, f.Application)
	if !found || app.Charm != f.URL.String() || app.Following.Channel != f.Channel {
		return
	}
	app.Following.Checked, app.Following.ChannelHead = t.now, head
	applications.Put(t, app.Name, app)
}
