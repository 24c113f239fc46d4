package state

import (
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/controller/store"
)

// A file for a deploy or a refresh is uploaded first, as a pending resource. It is attached to the application
// in the same change as the charm, so no hook runs without it.
var pendingResources = store.NewKind[pendingResource]("pending-resource") // by ID

// pendingLifetime is how long a client has to use a pending resource.
const pendingLifetime = 24 * time.Hour

type pendingResource struct {
	Application string       `json:"application"`
	Name        string       `json:"name"`
	Expires     time.Time    `json:"expires"`
	File        ResourceFile `json:"file,omitzero"`
	Fetched     bool         `json:"fetched,omitempty"` // from the hub, which may have had no file
}

// MaxResourceSize is the limit on a resource's file, whether it is uploaded or comes from a hub.
const MaxResourceSize = 16 << 30

// ResourceFile is a file in the blob store.
type ResourceFile struct {
	SHA256   string    `json:"sha256"`
	SHA384   []byte    `json:"sha384"` // the fingerprint that Juju's clients use
	Size     int64     `json:"size"`
	Uploaded time.Time `json:"uploaded"`

	Revision *int `json:"revision,omitempty"` // on the hub; nil for a file that the user gave
}

// ResourceTarget says what an uploaded file is for.
type ResourceTarget struct {
	Application, Name string
	PendingID         string // empty to attach the file to the application now
}

// AddPendingResources returns an ID for each of a charm's resources that is about to be uploaded. Without
// a charm's URL, the names are checked only when the resources are used.
func (t *Txn) AddPendingResources(app, charmURL string, names []string) (ids []string, err error) {
	c, err := t.charm(charmURL)
	if err != nil && charmURL != "" {
		return nil, err
	}
	t.forgetExpiredResources()
	for _, name := range names {
		if err := c.Meta.CheckResource(name); err != nil && charmURL != "" {
			return nil, invalid("%v", err)
		}
		id := rand.Text()
		pendingResources.Put(t, id, pendingResource{Application: app, Name: name, Expires: t.now.Add(pendingLifetime)})
		ids = append(ids, id)
	}
	return ids, nil
}

// AddFetchedResource returns the ID of a pending resource whose file is from the hub. The file is zero if the hub has
// none, and then using the ID changes nothing.
func (t *Txn) AddFetchedResource(app, name string, file ResourceFile) (id string) {
	t.forgetExpiredResources()
	id, file.Uploaded = rand.Text(), t.now
	pendingResources.Put(t, id, pendingResource{
		Application: app, Name: name, Expires: t.now.Add(pendingLifetime), File: file, Fetched: true,
	})
	return id
}

func (t *Txn) forgetExpiredResources() {
	for id, pending := range pendingResources.All(t) {
		if t.now.After(pending.Expires) {
			pendingResources.Delete(t, id)
		}
	}
}

// CheckResourceTarget refuses an upload that could not be used.
func (v View) CheckResourceTarget(target ResourceTarget) error {
	if target.PendingID != "" {
		p := pendingResources.Value(v, target.PendingID)
		if p.Application != target.Application || p.Name != target.Name {
			return invalid("%q is not the ID of a pending resource %q of %q",
				target.PendingID, target.Name, target.Application)
		}
		return nil
	}
	app, err := v.aliveApplication(target.Application)
	if err != nil {
		return err
	}
	if err := charms.Value(v, app.Charm).Meta.CheckResource(target.Name); err != nil {
		return invalid("%v", err)
	}
	return nil
}

// SetResource records an uploaded file.
func (t *Txn) SetResource(target ResourceTarget, file ResourceFile) error {
	if err := t.CheckResourceTarget(target); err != nil {
		return err
	}
	file.Uploaded = t.now
	if target.PendingID != "" {
		pendingResources.Edit(t, target.PendingID, func(p *pendingResource) { p.File = file })
	} else if t.attachResource(target, file) {
		// Clear the flag of an earlier forced refresh, so that this upgrade-charm is not forced on a unit in error.
		applications.Edit(t, target.Application, func(app *applicationDoc) { app.ForceCharm = false })
	}
	return nil
}

// attachResource sets a resource's file, and reports whether the file changed. If so, the units run upgrade-charm.
func (t *Txn) attachResource(target ResourceTarget, file ResourceFile) bool {
	app := applications.Value(t, target.Application)
	if old := app.Resources[target.Name]; old.SHA256 == file.SHA256 {
		// The same content may now come from elsewhere, which decides whether a refresh replaces it.
		old.Revision = file.Revision
		app.Resources[target.Name] = old
		applications.Put(t, app.Name, app)
		return false
	}
	if app.Resources == nil {
		app.Resources = map[string]ResourceFile{}
	}
	app.Resources[target.Name] = file
	app.Generation++
	blobs.Put(t, file.SHA256, blobDoc{})
	t.putApplication(app)
	return true
}

// reconcileResources runs when an application gets a new charm. It attaches the pending resources, which are
// given by name, and removes the resources that the charm does not declare.
func (t *Txn) reconcileResources(appName string, pendingIDs map[string]string) error {
	meta := charms.Value(t, applications.Value(t, appName).Charm).Meta
	applications.Edit(t, appName, func(app *applicationDoc) {
		maps.DeleteFunc(app.Resources, func(name string, _ ResourceFile) bool {
			return meta.CheckResource(name) != nil
		})
	})
	for _, name := range slices.Sorted(maps.Keys(pendingIDs)) {
		pending := pendingResources.Value(t, pendingIDs[name])
		// python-libjuju names the resources of a charm's default release, whichever revision it refreshes to.
		if err := meta.CheckResource(name); err != nil && (!pending.Fetched || pending.File.SHA256 != "") {
			return invalid("%v", err)
		}
		if pending.Application != appName || pending.Name != name || pending.File.SHA256 == "" && !pending.Fetched {
			return invalid("no file has been uploaded for resource %q under the ID %q", name, pendingIDs[name])
		}
		pendingResources.Delete(t, pendingIDs[name])
		if pending.File.SHA256 != "" {
			t.attachResource(ResourceTarget{Application: appName, Name: name}, pending.File)
		}
	}
	return nil
}

func (app applicationDoc) unitResources(meta charm.Meta) map[string]api.Resource {
	resources := map[string]api.Resource{}
	for name, declared := range meta.Resources {
		resources[name] = api.Resource{Filename: declared.Filename, SHA256: app.Resources[name].SHA256}
	}
	return resources
}
