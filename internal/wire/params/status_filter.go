package params

import (
	"maps"
	"slices"
	"strings"
)

// Filter keeps the applications, machines and units that match the patterns, and the units of those applications and
// machines. It also keeps the application, principal and machine of each unit that it keeps.
func (full FullStatus) Filter(patterns []string) (FullStatus, error) {
	if len(patterns) == 0 {
		return full, nil
	}
	selected, err := parseSelectors(patterns)
	if err != nil {
		return full, err
	}
	f := statusFilter{matched: map[string]bool{}, needed: map[string]bool{}, selectors: selected}
	for name, app := range full.Applications {
		f.matched[name] = selected.matchApplication(name, app)
	}
	for id, machine := range full.Machines {
		f.matched[id] = selected.matchMachine(id, machine)
	}
	units := map[string]map[string]UnitStatus{}
	for name, app := range full.Applications {
		units[name] = f.units(app.Units, false)
	}

	kept := full
	kept.Applications, kept.Machines = map[string]ApplicationStatus{}, map[string]MachineStatus{}
	kept.Relations = []RelationStatus{}
	for name, app := range full.Applications {
		if f.keeps(name) {
			app.Units = units[name]
			kept.Applications[name] = app
		}
	}
	for id, machine := range full.Machines {
		if f.keeps(id) {
			kept.Machines[id] = machine
		}
	}
	for _, r := range full.Relations {
		if slices.ContainsFunc(r.Endpoints, func(e EndpointStatus) bool { return f.keeps(e.Application) }) {
			kept.Relations = append(kept.Relations, r)
		}
	}
	kept.Saas, kept.Offers = maps.Clone(full.Saas), maps.Clone(full.Offers)
	maps.DeleteFunc(kept.Saas, func(name string, _ SaasStatus) bool { return !f.keeps(name) })
	maps.DeleteFunc(kept.Offers, func(_ string, offer OfferStatus) bool { return !f.keeps(offer.Application) })
	return kept, nil
}

type statusFilter struct {
	selectors
	matched map[string]bool // the applications and machines that the selectors match
	needed  map[string]bool // the applications and machines of the units that are kept
}

func (f statusFilter) keeps(name string) bool {
	return f.needed[name] || f.matched[name] || f.matchName(name)
}

func (f statusFilter) units(units map[string]UnitStatus, keepAll bool) map[string]UnitStatus {
	kept := map[string]UnitStatus{}
	for name, unit := range units {
		app, _, _ := strings.Cut(name, "/")
		matched := keepAll || f.matched[app] || f.matched[unit.Machine] || f.matchUnit(name, unit)
		unit.Subordinates = f.units(unit.Subordinates, matched)
		if matched || len(unit.Subordinates) > 0 {
			kept[name] = unit
			f.needed[app], f.needed[unit.Machine] = true, true
		}
	}
	return kept
}
