package state

import (
	"maps"
	"slices"
	"strconv"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/charm/bundle"
)

// Describe returns the parts of the model that a bundle can express.
func (m *Model) Describe() (bundle.Model, error) {
	return Read(m, func(v View) (bundle.Model, error) {
		described := v.describeModel()
		described.Manual = m.controller.providers.Traits(models.Value(v, singleton).Provider).Manual
		return described, nil
	})
}

func (v View) describeModel() bundle.Model {
	m := bundle.Model{
		Charms: map[string]bundle.Charm{}, Applications: map[string]bundle.Application{},
		Machines: map[string]bundle.Machine{}, Saas: map[string]bundle.Saas{},
		DefaultBase: models.Value(v, singleton).setting("default-base"),
	}
	for url, c := range charms.All(v) {
		m.Charms[url] = bundle.Charm{Charm: c.Charm, URL: url, SHA256: c.SHA256}
	}
	for id, machine := range machines.All(v) {
		if machine.Life == api.Alive {
			m.Machines[id] = bundle.Machine{
				Base: machine.Base, Constraints: machine.Constraints,
				Annotations: annotations.Value(v, names.NewMachineTag(id).String()),
			}
		}
	}
	for name, app := range applications.All(v) {
		if app.Life == api.Alive {
			m.Applications[name] = v.describeApplication(app, m.Charms[app.Charm])
		} else {
			m.Leaving = append(m.Leaving, name)
		}
	}
	for _, offer := range offers.All(v) {
		m.Applications[offer.Application].Offers[offer.Name] = offer.Endpoints
	}
	for name, doc := range saases.All(v) {
		if doc.Life != api.Alive {
			m.Leaving = append(m.Leaving, name)
			continue
		}
		saas := bundle.Saas{URL: doc.URL}
		for _, e := range doc.Endpoints {
			saas.Endpoints = append(saas.Endpoints, localEndpoint(e))
		}
		m.Saas[name] = saas
	}
	for _, r := range relations.All(v) {
		if r.Life == api.Alive && !r.isPeer() && !r.isInbound() {
			m.Relations = append(m.Relations, bundle.Relation{r.Endpoints[0].String(), r.Endpoints[1].String()})
		}
	}
	return m
}

// isInbound reports whether another model made the relation, to one of this model's offers.
func (r relationDoc) isInbound() bool {
	l, ok := r.linked()
	return ok && l.remote.Remote.Relation != nil
}

func (v View) describeApplication(app applicationDoc, c bundle.Charm) bundle.Application {
	described := bundle.Application{
		Charm: c, Base: app.Base, Constraints: app.Constraints, Options: app.Config, Trust: app.Trusted,
		Storage: app.Storage, StorageSizes: app.StorageSizes, Channel: app.Following.Channel,
		Annotations: annotations.Value(v, names.NewApplicationTag(app.Name).String()), Exposed: app.Exposed,
		Resources: map[string]bundle.Resource{}, Offers: map[string][]string{},
	}
	for name, file := range app.Resources {
		described.Resources[name] = bundle.Resource{SHA256: file.SHA256, Revision: file.Revision}
	}
	hosts := map[int]string{}
	for text, u := range units.Under(v, app.Name) {
		if number, err := strconv.Atoi(text); err == nil && u.Life == api.Alive && !app.Subordinate {
			hosts[number] = u.Machine
		}
	}
	for _, number := range slices.Sorted(maps.Keys(hosts)) {
		described.Units = append(described.Units, hosts[number])
	}
	return described
}

// UnitCounts returns how many units each application has, including units that are being removed.
func (v View) UnitCounts() map[string]int {
	counts := map[string]int{}
	for name := range units.All(v) {
		counts[applicationOf(name)]++
	}
	return counts
}
