package state

import (
	"maps"
	"slices"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// Resources returns each resource that an application's charm declares, in order of name: as the application has it,
// as its channel has it, and as each unit has fetched it.
func (v View) Resources(appName string) (params.ApplicationResources, error) {
	app, err := v.application(appName)
	declared := charms.Value(v, app.Charm).Meta.Resources
	sorted := slices.Sorted(maps.Keys(declared))
	listed := params.ApplicationResources{
		Resources: []params.Resource{}, Hub: []params.CharmResource{}, Units: []params.UnitResources{},
	}
	for _, name := range sorted {
		own := app.Resources[name].shown(appName, name, declared[name])
		onHub, known := app.Following.Resources[name]
		if !known {
			onHub = own.CharmResource
		}
		listed.Resources, listed.Hub = append(listed.Resources, own), append(listed.Hub, onHub)
	}
	for _, u := range units.Under(v, appName) {
		unit := params.UnitResources{Tag: names.NewUnitTag(u.Name).String(), Resources: []params.Resource{}}
		for _, name := range sorted {
			if file, fetched := u.Resources[name]; fetched {
				unit.Resources = append(unit.Resources, file.shown(appName, name, declared[name]))
			}
		}
		listed.Units = append(listed.Units, unit)
	}
	return listed, err
}

func shownResourceMeta(name string, declared charm.Resource) params.ResourceMeta {
	return params.ResourceMeta{Name: name, Type: "file", Path: declared.Filename, Description: declared.Description}
}

func (f ResourceFile) shown(app, name string, declared charm.Resource) params.Resource {
	shown := params.Resource{ID: app + "/" + name, Application: app, Uploaded: f.Uploaded}
	shown.CharmResource = params.CharmResource{
		ResourceMeta: shownResourceMeta(name, declared), Origin: params.OriginUpload,
		Fingerprint: f.SHA384, Size: f.Size,
	}
	if f.Revision != nil {
		shown.Origin, shown.Revision = params.OriginHub, *f.Revision
	}
	return shown
}

// IsResource reports whether a blob is the file of one of a unit's resources.
func (v View) IsResource(unit, sha256 string) bool {
	for _, file := range applications.Value(v, applicationOf(unit)).Resources {
		if file.SHA256 == sha256 {
			return true
		}
	}
	return false
}

// SetFetched records that a unit has downloaded a blob, for the resources whose file it is.
func (t *Txn) SetFetched(unit, sha256 string) {
	u, found := units.Get(t, unit)
	if !found {
		return
	}
	fetched := map[string]ResourceFile{}
	for name, file := range applications.Value(t, applicationOf(unit)).Resources {
		if file.SHA256 == sha256 {
			fetched[name] = file
		} else if earlier, had := u.Resources[name]; had {
			fetched[name] = earlier
		}
	}
	u.Resources = fetched
	units.Put(t, unit, u)
}
