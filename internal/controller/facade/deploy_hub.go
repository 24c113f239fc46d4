package facade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/charm/bundle"
	"github.com/plenum-agents/plenum/internal/charmhub"
	"github.com/plenum-agents/plenum/internal/controller/hubcharms"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/hubrpc"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func deployFromRepository(
	ctx context.Context, s hubSession, args params.RepositoryDeployArgs,
) (params.RepositoryDeployResults, error) {
	results := resultsOf(args.Args, func(arg params.RepositoryDeployArg) params.RepositoryDeployResult {
		result, err := s.deployFromHub(ctx, arg)
		if err != nil {
			return params.RepositoryDeployResult{Errors: []*rpc.Error{rpc.ToError(err)}}
		}
		return result
	})
	return params.RepositoryDeployResults(results), nil
}

// deployFromHub downloads everything first, and then adds the charm, its resources and the application in one change.
func (s hubSession) deployFromHub(
	ctx context.Context, arg params.RepositoryDeployArg,
) (result params.RepositoryDeployResult, err error) {
	q, err := s.deployQuery(arg)
	if err != nil {
		return result, err
	}
	release, err := s.hub.Resolve(ctx, q)
	if err != nil {
		return result, err
	}
	c, err := s.hub.Read(ctx, release)
	if err != nil {
		return result, err
	}
	app := deployArgOf(arg, release, c)
	files, uploads, err := s.storeResources(ctx, arg, release, c.Meta)
	if err != nil {
		return result, err
	}
	addCharm, err := s.hub.StoreCharm(ctx, release) // only now, or it could be pruned during a long download
	if err != nil {
		return result, err
	}
	_, err = writeWithResult(ctx, s.Session, func(t *state.Txn) (none rpc.None, err error) {
		if err := addCharm(t); err != nil {
			return none, err
		}
		for name, file := range files {
			app.Resources[name] = t.AddFetchedResource(app.Name, name, file)
		}
		return none, discardIf(arg.DryRun, deploy(t, app))
	})
	if err != nil && !errors.Is(err, errDryRun) {
		return result, err
	}
	return params.RepositoryDeployResult{Uploads: uploads, Info: params.DeployedCharm{
		Application: app.Name, Revision: release.Revision, Channel: app.Origin.Channel(),
		Architecture: app.Origin.Architecture, Base: cmp.Or(app.Origin.Base, anyBase),
	}}, nil
}

// anyBase is reported for a charm that names no base, because Juju's client must be able to parse one.
var anyBase = params.ParseBase(bundle.BaseOf(defaultSeries) + "/stable")

func (s hubSession) deployQuery(arg params.RepositoryDeployArg) (q hubrpc.Query, err error) {
	url, err := parseHubURL(arg.Charm)
	if err != nil {
		return q, err
	}
	q = queryFor(url, params.CharmOrigin{Base: arg.Base, Revision: cmp.Or(arg.Revision, url.Revision)})
	if arg.Constraints.Arch != nil {
		q.Architecture = cmp.Or(*arg.Constraints.Arch, q.Architecture)
	}
	if q.Machines, err = machinesOf(arg.Placement); err != nil {
		return q, err
	}

	// python-libjuju has added the charm already, and does not repeat a channel that was its own default.
	listing, err := s.listing(arg.Charm)
	q.Channel, q.Force = cmp.Or(arg.Channel, listing.Channel, charmhub.Stable), arg.Force
	if url.Series != "" && q.Base == bundle.BaseOf(url.Series) {
		// That client chose the base itself, without knowing the machines', and from only the series that it knows.
		hasSeries := func(base string) bool { return bundle.Series(base) != "" }
		if len(q.Machines) > 0 || !slices.ContainsFunc(listing.Bases, hasSeries) && len(listing.Bases) > 0 {
			q.Base = ""
		}
	}
	return q, err
}

func deployArgOf(arg params.RepositoryDeployArg, release charmhub.Release, c *charm.Charm) params.DeployArg {
	app := params.DeployArg{
		Name: cmp.Or(arg.Name, c.Meta.Name), CharmURL: hubcharms.URL(release).String(),
		Origin: hubcharms.Origin(release), ConfigYAML: arg.ConfigYAML, Units: 1, Placement: arg.Placement,
		Constraints: arg.Constraints, Force: arg.Force, Storage: arg.Storage, Resources: map[string]string{},
	}
	if arg.Units != nil {
		app.Units = *arg.Units
	}
	if c.Meta.Subordinate && app.Units == 1 { // a client's default, since it may not know what kind the charm is
		app.Units = 0
	}
	if arg.Trust {
		app.Config = map[string]string{params.Trust: "true"}
	}
	return app
}

// storeResources fetches the resources that come from the hub, and lists those that the client is to upload.
func (s hubSession) storeResources(
	ctx context.Context, arg params.RepositoryDeployArg, release charmhub.Release, meta charm.Meta,
) (files map[string]state.ResourceFile, uploads []params.ResourceUpload, err error) {
	for name := range arg.Resources {
		if err := meta.CheckResource(name); err != nil {
			return nil, nil, &rpc.Error{Code: rpc.NotValid, Message: err.Error()}
		}
	}
	revisions := map[string]int{}
	for _, name := range slices.Sorted(maps.Keys(meta.Resources)) {
		choice := cmp.Or(string(arg.Resources[name]), fmt.Sprint(params.ChannelRevision))
		switch revision, notNumber := strconv.Atoi(choice); {
		case notNumber != nil:
			uploads = append(uploads, params.ResourceUpload{Name: name, Filename: choice, Type: "file"})
		case arg.DryRun:
			_, err = s.hub.FindResource(ctx, release, name, revision)
		default:
			revisions[name] = revision
		}
		if err != nil {
			return nil, nil, err
		}
	}
	files, err = s.hub.StoreResources(ctx, release, revisions)
	return files, uploads, err
}
