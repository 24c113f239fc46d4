package bundle

import (
	"maps"
	"slices"
)

// plan lists the changes. It only adds and updates: whatever the model has beyond the bundle stays.
func (p *planner) plan() {
	for _, name := range sortedKeys(p.saas) {
		if _, consumed := p.Model.Saas[name]; !consumed {
			p.add(Consume{Name: name, URL: p.saas[name].url})
		}
	}
	for _, name := range sortedKeys(p.applications) {
		wanted := p.applications[name].Application
		old, exists := p.Model.Applications[name]
		if exists {
			p.planUpdate(name, wanted, old)
		} else {
			p.add(Deploy{Name: name, Application: wanted})
		}
		p.planAccess(name, wanted, old)
	}
	p.planUnits()
	for _, r := range p.relations {
		if !slices.ContainsFunc(p.Model.Relations, r.matches) {
			p.add(Relate{r})
		}
	}
}

func (p *planner) add(c Change) { p.changes = append(p.changes, c) }

func (p *planner) planUpdate(name string, wanted, old Application) {
	resources := maps.Clone(wanted.Resources)
	maps.DeleteFunc(resources, func(name string, r Resource) bool { return r.isSatisfiedBy(old.Resources[name]) })
	movesOnHub := wanted.Channel != "" && (wanted.Channel != old.Channel || wanted.Charm.URL != old.Charm.URL)
	if wanted.Charm.SHA256 != old.Charm.SHA256 || movesOnHub {
		storage := maps.Clone(wanted.Storage)
		maps.DeleteFunc(storage, func(name string, _ int) bool { _, had := old.Charm.Meta.Storage[name]; return had })
		p.add(Refresh{
			Application: name, Charm: wanted.Charm, Origin: wanted.Origin(), Resources: resources,
			Storage: storage, StorageSizes: wanted.StorageSizes,
		})
	} else {
		for _, resource := range sortedKeys(resources) {
			p.add(Attach{Application: name, Name: resource, Resource: resources[resource]})
		}
	}
	if options := changed(wanted.Options, old.Options); len(options) > 0 {
		p.add(Configure{Application: name, Options: options})
	}
	if text := wanted.Constraints.String(); text != "" && text != old.Constraints.String() {
		p.add(Constrain{Application: name, Constraints: wanted.Constraints})
	}
	if wanted.Trust && !old.Trust {
		p.add(Trust{Application: name})
	}
}

func (r Resource) isSatisfiedBy(had Resource) bool {
	if r.Revision != nil {
		return had.Revision != nil && *had.Revision == *r.Revision
	}
	return r.SHA256 == had.SHA256
}

// planAccess plans exposure, offers and annotations, which work the same for new and existing applications.
func (p *planner) planAccess(name string, wanted, old Application) {
	exposed := maps.Clone(wanted.Exposed)
	maps.DeleteFunc(exposed, func(endpoint string, cidrs []string) bool {
		return slices.Equal(cidrs, old.Exposed[endpoint])
	})
	if len(exposed) > 0 {
		p.add(Expose{Application: name, Sources: exposed})
	}
	for _, offer := range sortedKeys(wanted.Offers) {
		isNew := func(e string) bool { return !slices.Contains(old.Offers[offer], e) }
		if slices.ContainsFunc(wanted.Offers[offer], isNew) {
			p.add(Offer{Name: offer, Application: name, Endpoints: wanted.Offers[offer]})
		}
	}
	if annotations := changedAnnotations(wanted.Annotations, old.Annotations); len(annotations) > 0 {
		p.add(Annotate{Application: name, Annotations: annotations})
	}
}

// changed returns the wanted values that the model does not have.
func changed(wanted, old map[string]string) map[string]string {
	differing := maps.Clone(wanted)
	maps.DeleteFunc(differing, func(key, value string) bool {
		was, set := old[key]
		return set && was == value
	})
	return differing
}

// changedAnnotations is like changed, but an empty annotation is the same as none.
func changedAnnotations(wanted, old map[string]string) map[string]string {
	differing := maps.Clone(wanted)
	maps.DeleteFunc(differing, func(key, value string) bool { return old[key] == value })
	return differing
}
