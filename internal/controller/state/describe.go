package state

import (
	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/wire/params"
)

// ApplicationInfo describes an application.
func (v View) ApplicationInfo(name string) (*params.ApplicationInfo, error) {
	app, err := v.application(name)
	if err != nil {
		return nil, err
	}
	const space = "alpha"
	meta := charms.Value(v, app.Charm).Meta
	info := &params.ApplicationInfo{
		Tag: names.NewApplicationTag(name).String(), Charm: meta.Name, Base: params.ParseBase(app.Base),
		Channel: app.Following.Channel, Constraints: app.Constraints, Principal: !app.Subordinate,
		Life: string(app.Life), Exposed: len(app.Exposed) > 0, ExposedEndpoints: map[string]params.ExposedEndpoint{},
		Bindings: map[string]string{"": space},
	}
	for _, u := range units.Under(v, name) { // an application that was given no base has that of its machines
		if info.Base.Name != "" {
			break
		}
		info.Base = machines.Value(v, u.Machine).base()
	}
	for endpoint, cidrs := range app.Exposed {
		info.ExposedEndpoints[endpoint] = params.ExposedEndpoint{CIDRs: cidrs}
	}
	for _, endpoint := range meta.Endpoints {
		info.Bindings[endpoint.Name] = space
	}
	for _, binding := range meta.ExtraBindings {
		info.Bindings[binding] = space
	}
	return info, nil
}

// Overview says how much the model holds.
func (v View) Overview() (overview params.ModelOverview, err error) {
	m := models.Value(v, singleton)
	overview = params.ModelOverview{
		Tag: names.NewModelTag(m.UUID).String(), OwnerTag: names.NewUserTag(Admin).String(),
		Life: string(m.life()), Type: "iaas",
		MachineCount: machines.Count(v), ApplicationCount: applications.Count(v), UnitCount: units.Count(v),
	}
	overview.Machines, err = v.ModelMachines()
	return overview, err
}
