package state

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/constraints"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

var applications = store.NewKind[applicationDoc]("application")

type applicationDoc struct {
	Name        string   `json:"name"`
	Life        api.Life `json:"life"`
	Subordinate bool     `json:"subordinate,omitempty"`
	Trusted     bool     `json:"trusted,omitempty"`

	Charm      string `json:"charm"`
	Generation int    `json:"generation"`
	ForceCharm bool   `json:"force-charm,omitempty"`

	Following following `json:"following,omitzero"` // for a charm from the hub

	Config    map[string]string `json:"config,omitempty"` // what the user has set, as canonical text
	Relations []int             `json:"relations,omitempty"`
	Exposed   exposure          `json:"exposed,omitempty"`

	// Base and Constraints apply to the application's new machines.
	Base        string            `json:"base,omitempty"`
	Constraints constraints.Value `json:"constraints,omitzero"`

	Storage   map[string]int          `json:"storage,omitempty"` // instances per unit, if the user chose a number
	Resources map[string]ResourceFile `json:"resources,omitempty"`

	StorageSizes map[string]uint64 `json:"storage-sizes,omitempty"` // in MiB, if the user chose a size
}

func (v View) application(name string) (applicationDoc, error) {
	return find(v, applications, "application", name)
}

func (v View) aliveApplication(name string) (applicationDoc, error) {
	app, err := v.application(name)
	if err == nil && app.Life != api.Alive {
		err = invalid("application %q is being removed", name)
	}
	return app, err
}

// putApplication writes an application and stamps it, so that its units see the change.
func (t *Txn) putApplication(app applicationDoc) {
	applications.Put(t, app.Name, app)
	t.stamp(applicationScope(app.Name))
}

// Deployment is an application to add.
type Deployment struct {
	Name, Charm string
	Config      map[string]string
	Units       int
	Machines    []string // for the first units; the other units get new machines
	Base        string   // the default is the model's base, or else the charm's first
	Constraints constraints.Value
	Force       bool // accept any LXD profile, and any base

	Origin params.CharmOrigin // has the channel, for a charm from the hub

	Storage   map[string]params.StorageDirective
	Resources map[string]string // pending IDs, by name
}

// Deploy adds an application, its peer relations and its first units.
func (t *Txn) Deploy(d Deployment) error {
	t.MarkAddition()
	if !names.IsValidApplication(d.Name) {
		return invalid("invalid application name %q: "+
			"use lower-case letters, digits and hyphens, with a letter in each part", d.Name)
	}
	if err := t.mustBeAlive(); err != nil {
		return err
	}
	if _, taken := applications.Get(t, d.Name); taken {
		return fmt.Errorf("cannot add application %q: application %w", d.Name, rpc.AlreadyExists)
	}
	if _, taken := saases.Get(t, d.Name); taken {
		return fmt.Errorf("cannot add application %q: a saas of that name %w", d.Name, rpc.AlreadyExists)
	}
	c, err := t.charm(d.Charm)
	if err != nil {
		return err
	}
	set, _, trusted, err := splitTrust(c.Config, d.Config, nil, false)
	if err != nil {
		return err
	}
	config, err := c.Config.Check(set)
	if err != nil {
		return invalid("%v", err)
	}
	base := cmp.Or(d.Base, models.Value(t, singleton).setting("default-base"))
	systems := c.Manifest.Systems()
	if c.Hub != nil {
		if err := c.Hub.CheckBase(c.URL, base); err != nil && !d.Force {
			return fmt.Errorf("%w; use --force to accept it", err)
		}
		systems = c.Hub.Bases
	}
	if base == "" && len(systems) > 0 {
		base = systems[0]
	}
	app := applicationDoc{
		Name: d.Name, Life: api.Alive, Subordinate: c.Meta.Subordinate, Charm: c.URL, Trusted: trusted,
		Config: config, Base: base,
	}
	t.follow(&app, c, d.Origin)
	t.putApplication(app)
	if err := cmp.Or(checkBase(base), checkProfile(c, d.Force)); err != nil {
		return err
	}
	if err := t.SetConstraints(d.Name, d.Constraints); err != nil {
		return err
	}
	if err := t.setStorage(d.Name, d.Storage); err != nil {
		return err
	}
	if err := t.reconcileResources(d.Name, d.Resources); err != nil {
		return err
	}
	t.addPeerRelations(d.Name, c.Meta)
	if d.Units == 0 && len(d.Machines) == 0 {
		return nil
	}
	_, err = t.AddUnits(d.Name, d.Units, d.Machines)
	return err
}

// ChangeConfig sets some of an application's options and resets others.
func (t *Txn) ChangeConfig(name string, set map[string]string, reset []string) error {
	app, err := t.aliveApplication(name)
	if err != nil {
		return err
	}
	options := charms.Value(t, app.Charm).Config
	set, reset, trusted, err := splitTrust(options, set, reset, app.Trusted)
	if err != nil {
		return err
	}
	if set, err = options.Check(set); err != nil {
		return invalid("%v", err)
	}
	for _, key := range reset {
		if _, known := options[key]; !known {
			return invalid("unknown option %q: the charm's config.yaml has %q", key, slices.Sorted(maps.Keys(options)))
		}
	}
	if config := overlay(app.Config, set, reset); !maps.Equal(config, app.Config) || trusted != app.Trusted {
		app.Config, app.Trusted = config, trusted
		t.putApplication(app)
	}
	return nil
}

// Config returns an application's options.
func (v View) Config(name string) (params.ApplicationConfig, error) {
	app, err := v.application(name)
	c := charms.Value(v, app.Charm)
	config := params.ApplicationConfig{
		Application: name, Charm: c.Meta.Name, Base: params.ParseBase(app.Base), Constraints: app.Constraints,
		Config: map[string]params.Option{},
	}
	config.Settings = app.trustOption()
	for key, option := range c.Config {
		shown := params.Option{Type: option.Type, Description: option.Description, Source: "unset"}
		if option.Default != nil {
			shown.Default = option.Typed(*option.Default)
			shown.Value, shown.Source = shown.Default, "default"
		}
		if text, set := app.Config[key]; set {
			shown.Value, shown.Source = option.Typed(text), "user"
		}
		config.Config[key] = shown
	}
	return config, err
}

// SetCharm moves an application to another charm, which must have the same name unless it is from the hub.
func (t *Txn) SetCharm(args params.SetCharmArgs) error {
	app, err := t.application(args.Application)
	if err != nil {
		return err
	}
	c, err := t.charm(args.CharmURL)
	if err != nil {
		return err
	}
	err = cmp.Or(t.checkRefresh(app, c), t.checkHubRefresh(app, c, args), checkProfile(c, args.Force))
	if err != nil {
		return invalid("cannot refresh %q: %v", app.Name, err)
	}
	set, _, trusted, err := splitTrust(c.Config, args.Config, nil, app.Trusted)
	if err != nil {
		return err
	}
	if set, err = c.Config.Check(set); err != nil {
		return invalid("%v", err)
	}

	// Drop the values that the new charm does not accept.
	kept := map[string]string{}
	for key, text := range app.Config {
		if checked, err := c.Config.Check(map[string]string{key: text}); err == nil {
			kept[key] = checked[key]
		}
	}
	if app.Charm != c.URL {
		app.Generation++
	}
	t.follow(&app, c, args.Origin)
	app.Charm, app.ForceCharm, app.Config, app.Trusted = c.URL, args.ForceUnits, overlay(kept, set, nil), trusted
	t.putApplication(app)
	if err := t.setStorage(app.Name, args.Storage); err != nil {
		return fmt.Errorf("cannot refresh %q: %w", app.Name, err)
	}
	if err := t.reconcileResources(app.Name, args.Resources); err != nil {
		return fmt.Errorf("cannot refresh %q: %w", app.Name, err)
	}

	for _, r := range t.relationsOf(app) {
		if r.isPeer() && !r.fits(app.Name, c.Meta) {
			t.destroyRelation(r)
		}
	}
	if app.Life == api.Alive {
		t.addPeerRelations(app.Name, c.Meta)
	}
	return nil
}

func (v View) checkRefresh(app applicationDoc, next charmDoc) error {
	switch current := charms.Value(v, app.Charm); {
	case next.Meta.Name != current.Meta.Name && next.Hub == nil:
		return fmt.Errorf("it runs the charm %q, and the new charm is %q", current.Meta.Name, next.Meta.Name)
	case next.Meta.Subordinate != app.Subordinate:
		return fmt.Errorf("a charm cannot change whether it is a subordinate")
	}
	for _, r := range v.relationsOf(app) {
		if !r.isPeer() && !r.fits(app.Name, next.Meta) {
			return fmt.Errorf("the new charm would break the relation %q", r.key())
		}
	}
	return v.checkOffersFit(app.Name, next.Meta)
}

func (t *Txn) addPeerRelations(name string, meta charm.Meta) {
	existing := t.relationsOf(applications.Value(t, name))
	for _, e := range meta.Endpoints {
		has := func(r relationDoc) bool { return r.Life == api.Alive && r.isPeer() && r.Endpoints[0].Name == e.Name }
		if e.Role == charm.RolePeer && !slices.ContainsFunc(existing, has) {
			t.addRelation(endpoint{Application: name, Endpoint: e})
		}
	}
}

// IsEmpty reports whether the model has no applications, saas or machines.
func (v View) IsEmpty() bool {
	return isEmpty(applications.All(v)) && isEmpty(saases.All(v)) && isEmpty(machines.All(v))
}
