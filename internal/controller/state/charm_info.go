package state

import (
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// CharmInfo returns what one of the model's charms declares.
func (v View) CharmInfo(url string) (params.CharmInfo, error) {
	c, err := v.charm(url)
	info := params.CharmInfo{
		URL: c.URL, Revision: c.Revision, Meta: shownMeta(c.Meta), Config: map[string]params.CharmOption{},
	}
	for name, option := range c.Config {
		shown := params.CharmOption{Type: option.Type, Description: option.Description}
		if option.Default != nil {
			shown.Default = option.Typed(*option.Default)
		}
		info.Config[name] = shown
	}
	info.Actions.Specs, info.Manifest.Bases = c.actionSpecs(), []params.CharmBase{}
	for _, b := range c.Manifest.Bases {
		info.Manifest.Bases = append(info.Manifest.Bases, params.CharmBase{
			Base: params.Base{Name: b.Name, Channel: b.Channel}, Architectures: b.Architectures,
		})
	}
	if p := c.LXDProfile; p != nil {
		info.Profile = &params.LXDProfile{Description: p.Description, Config: p.Config, Devices: p.Devices}
	}
	return info, err
}

func shownMeta(m charm.Meta) params.CharmMeta {
	endpoints := map[charm.Role]map[string]params.CharmEndpoint{
		charm.RoleProvider: {}, charm.RoleRequirer: {}, charm.RolePeer: {},
	}
	for _, e := range m.Endpoints {
		endpoints[e.Role][e.Name] = params.CharmEndpoint{
			Endpoint: params.Endpoint{
				Name: e.Name, Role: string(e.Role), Interface: e.Interface, Scope: string(e.Scope),
			},
			Optional: e.Optional, Limit: e.Limit,
		}
	}
	shown := params.CharmMeta{
		Name: m.Name, Summary: m.Summary, Description: m.Description, Subordinate: m.Subordinate, MinVersion: "0.0.0",
		Provides: endpoints[charm.RoleProvider], Requires: endpoints[charm.RoleRequirer],
		Peers: endpoints[charm.RolePeer], ExtraBindings: map[string]string{},
		Storage: map[string]params.CharmStorage{}, Resources: map[string]params.ResourceMeta{},
	}
	for _, name := range m.ExtraBindings {
		shown.ExtraBindings[name] = name
	}
	for name, s := range m.Storage {
		kind := "filesystem"
		if s.Block {
			kind = "block"
		}
		shown.Storage[name] = params.CharmStorage{
			Name: name, Description: s.Description, Type: kind, Shared: s.Shared, ReadOnly: s.ReadOnly,
			CountMin: s.CountMin, CountMax: s.CountMax, MinimumSize: s.MinimumSize, Location: s.Location,
		}
	}
	for name, r := range m.Resources {
		shown.Resources[name] = shownResourceMeta(name, r)
	}
	return shown
}
