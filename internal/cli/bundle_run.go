package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/charm/bundle"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// bundleRun carries out a bundle's plan.
type bundleRun struct {
	m        *session
	disk     *bundleDisk
	charms   map[string]bundle.Charm // the model's charms, by URL
	machines map[bundle.Host]string  // the IDs of the machines added so far
}

func (r *bundleRun) apply(ctx context.Context, step bundle.Change) (err error) {
	switch c := step.(type) {
	case bundle.Deploy:
		err = r.deploy(ctx, c)
	case bundle.Refresh:
		err = r.refresh(ctx, c)
	case bundle.Attach:
		err = attachResource(ctx, r.m, c.Application, resourceArg(c.Name, c.Resource))
	case bundle.AddMachine:
		err = r.addMachine(ctx, c)
	case bundle.AddUnit:
		args := params.AddUnitsArgs{Application: c.Application, Units: 1}
		if id := r.machine(c.Host); id != "" {
			args.Placement = []params.Placement{{Scope: params.MachineScope, Directive: id}}
		}
		_, err = client.Call(ctx, r.m, params.AddUnits, args)
	case bundle.Relate:
		_, err = client.Call(ctx, r.m, params.AddRelation, params.RelationArgs{Endpoints: c.Relation[:]})
	case bundle.Consume:
		err = consume(ctx, r.m, c.URL, c.Name)
	case bundle.Offer:
		err = addOffer(ctx, r.m, c.Name, c.Application, c.Endpoints)
	case bundle.Expose:
		_, err = client.Call(ctx, r.m, params.Expose, c.Args())
	case bundle.Configure:
		err = r.configure(ctx, c.Application, c.Options)
	case bundle.Trust:
		err = r.configure(ctx, c.Application, withTrust(nil))
	case bundle.Constrain:
		args := params.Constraints{Application: c.Application, Constraints: c.Constraints}
		_, err = client.Call(ctx, r.m, params.SetConstraints, args)
	case bundle.Annotate:
		err = r.annotate(ctx, c)
	default:
		err = fmt.Errorf("this client cannot apply a change of type %T", step)
	}
	return err
}

func (r *bundleRun) machine(h bundle.Host) string { return cmp.Or(h.ID, r.machines[h]) }

func (r *bundleRun) deploy(ctx context.Context, c bundle.Deploy) (err error) {
	app := params.DeployArg{
		Name: c.Name, Config: c.Options, Storage: params.StorageDirectives(c.Storage, c.StorageSizes),
		Origin: c.Origin(), Constraints: c.Constraints, Force: r.disk.force,
	}
	if c.Trust {
		app.Config = withTrust(app.Config)
	}
	if app.CharmURL, app.Resources, err = r.upload(ctx, c.Name, c.Charm, app.Origin, c.Resources); err != nil {
		return err
	}
	return client.Change(ctx, r.m, params.Deploy, params.DeployArgs{Applications: []params.DeployArg{app}})
}

func (r *bundleRun) refresh(ctx context.Context, c bundle.Refresh) (err error) {
	args := params.SetCharmArgs{Application: c.Application, Force: r.disk.force}
	args.Storage = params.StorageDirectives(c.Storage, c.StorageSizes)
	args.Origin, args.ForceBase = c.Origin, r.disk.force
	if args.CharmURL, args.Resources, err = r.upload(ctx, c.Application, c.Charm, c.Origin, c.Resources); err == nil {
		_, err = client.Call(ctx, r.m, params.SetCharm, args)
	}
	return err
}

// upload returns the charm's URL and the pending IDs of the resources. A charm that the
// model has already is not sent again.
func (r *bundleRun) upload(
	ctx context.Context, app string, c bundle.Charm, origin params.CharmOrigin, resources map[string]bundle.Resource,
) (url string, pending map[string]string, err error) {
	if params.IsHubURL(c.URL) {
		if err := addHubCharm(ctx, r.m, c.URL, origin); err != nil {
			return "", nil, err
		}
	}
	for _, known := range natural.Keys(r.charms) {
		if c.URL == "" && !params.IsHubURL(known) && r.charms[known].SHA256 == c.SHA256 {
			c.URL = known
		}
	}
	if c.URL == "" {
		if c.URL, err = r.disk.packed[c.Path].upload(ctx, r.m); err != nil {
			return "", nil, err
		}
		r.charms[c.URL] = c
	}
	files := resourceChoices{}
	for name, resource := range resources {
		if files[name], err = readResourceChoice(resourceArg(name, resource), resource.Revision != nil); err != nil {
			return "", nil, err
		}
	}
	pending, err = files.send(ctx, r.m, app, c.URL, origin)
	return c.URL, pending, err
}

// resourceArg returns a resource as --resource takes it.
func resourceArg(name string, resource bundle.Resource) string {
	if resource.Revision != nil {
		return fmt.Sprint(name, "=", *resource.Revision)
	}
	return name + "=" + resource.Path
}

func (r *bundleRun) addMachine(ctx context.Context, c bundle.AddMachine) error {
	machine := params.AddMachineArg{Base: params.ParseBase(c.Base), Constraints: c.Constraints}
	args := params.AddMachinesArgs{Machines: []params.AddMachineArg{machine}}
	// A later plan cannot tell that a machine with no units yet is the bundle's.
	once := client.Once(ctx, r.m.Session, []string{c.For, c.Base, c.Constraints.String()})
	added, err := client.Call(once, r.m, params.AddMachines, args)
	for _, result := range added.Machines {
		r.machines[c.Host], err = result.ID, errors.Join(err, result.Err())
	}
	return err
}

func (r *bundleRun) configure(ctx context.Context, app string, options map[string]string) error {
	args := params.ConfigChanges{Args: []params.ConfigChange{{Application: app, Set: options}}}
	return client.Change(ctx, r.m, params.SetConfigs, args)
}

func (r *bundleRun) annotate(ctx context.Context, c bundle.Annotate) error {
	var tag names.Tag = names.NewApplicationTag(c.Application)
	if c.Application == "" {
		tag = names.NewMachineTag(r.machine(c.Machine))
	}
	notes := params.Annotations{Tag: tag.String(), Annotations: c.Annotations}
	args := params.AnnotationsArgs{Annotations: []params.Annotations{notes}}
	return client.Change(ctx, r.m, params.SetAnnotations, args)
}
