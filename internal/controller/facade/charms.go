package facade

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/plenum-agents/plenum/internal/charm/bundle"
	"github.com/plenum-agents/plenum/internal/charmhub"
	"github.com/plenum-agents/plenum/internal/controller/hubcharms"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/hubrpc"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func addCharms(t table) {
	withHub(t, params.ResolveCharms, resolveCharms(addBases))
	withHub(t, params.AddCharm, addCharm)
	withHub(t, params.GetDownloadInfos, downloadInfos)
	withHub(t, params.ListCharmResources, listCharmResources)
	userRead(t, params.GetCharmInfo, func(v state.View, args params.CharmURL) (params.CharmInfo, error) {
		return v.CharmInfo(args.URL)
	})
	userRead(t, params.CheckCharmPlacement, func(v state.View, args params.CharmPlacements) (params.Outcomes, error) {
		return resultsOf(args.Placements, func(p params.CharmPlacement) params.Outcome {
			return params.OutcomeOf(v.CheckPlacement(p.Application, p.URL))
		}), nil
	})

	// Version 6 differs only in naming series instead of bases.
	for name, m := range t {
		if name.Facade == params.ResolveCharms.Facade {
			name.Version = 6
			t[name] = m
		}
	}
	resolveToSeries := params.ResolveCharms
	resolveToSeries.Version = 6
	withHub(t, resolveToSeries, resolveCharms(addSeries))

	withHub(t, params.DeployFromRepository, deployFromRepository)
	withHub(t, hubrpc.Find, func(ctx context.Context, s hubSession, q hubrpc.Query) (hubrpc.Found, error) {
		return s.hub.Find(ctx, q)
	})
	handle(t, params.GetDownloads, modelUser,
		func(_ context.Context, s *Session, _ rpc.None) (params.Results[params.Download], error) {
			return params.Results[params.Download]{Results: s.downloads.List()}, nil
		})
}

// hubSession is the user's session with a model, and that model's hub.
type hubSession struct {
	*Session
	hub *hubcharms.Source
}

func (s *Session) openHub() (hubSession, error) {
	hub, err := hubcharms.Open(hubcharms.Config{
		Model: s.Model, CacheDir: s.HubCache, Node: s.Node, Downloads: &s.downloads, ServedAt: s.HubURL,
	})
	return hubSession{s, hub}, err
}

// withHub adds a method that the user may call on a model's socket, and that needs the model's hub.
func withHub[P, R any](t table, m rpc.Method[P, R], call func(context.Context, hubSession, P) (R, error)) {
	handle(t, m, modelUser, func(ctx context.Context, s *Session, args P) (none R, _ error) {
		withHub, err := s.openHub()
		if err != nil {
			return none, err
		}
		return call(ctx, withHub, args)
	})
}

func parseHubURL(text string) (params.HubURL, error) {
	if strings.HasPrefix(text, "local:") {
		return params.HubURL{}, fmt.Errorf("the charm %q was uploaded, so looking it up on the hub is %w",
			text, rpc.NotValid)
	}
	url, err := params.ParseHubURL(text)
	if err != nil {
		return url, &rpc.Error{Code: rpc.NotValid, Message: err.Error()}
	}
	return url, nil
}

// checkChannel checks the channel that an application with a charm from the hub is to follow.
func checkChannel(url string, origin params.CharmOrigin) error {
	if !params.IsHubURL(url) || origin.Channel() == "" || slices.Contains(charmhub.Risks, origin.Risk) {
		return nil
	}
	return fmt.Errorf("the channel %q is %w: its risk must be one of %s",
		origin.Channel(), rpc.NotValid, strings.Join(charmhub.Risks, ", "))
}

// queryFor returns the query for a name with an origin's channel, revision and base.
func queryFor(url params.HubURL, origin params.CharmOrigin) hubrpc.Query {
	if origin.Revision != nil && *origin.Revision == -1 { // how Juju's programs write none
		origin.Revision = nil
	}
	return hubrpc.Query{
		Name: url.Name, Channel: origin.Channel(), Revision: origin.Revision,
		Base:         cmp.Or(origin.Base.String(), bundle.BaseOf(url.Series)),
		Architecture: cmp.Or(origin.Architecture, url.Architecture),
	}
}

// resolveURL looks up a URL that ResolveCharms has returned. It accepts any base, since the base is checked when the
// charm is deployed, and only that call says whether to force it.
func (s hubSession) resolveURL(ctx context.Context, text string, origin params.CharmOrigin) (charmhub.Release, error) {
	url, err := parseHubURL(text)
	if err != nil {
		return charmhub.Release{}, err
	}
	q := queryFor(url, origin)
	q.Revision, q.Architecture = cmp.Or(url.Revision, q.Revision), cmp.Or(url.Architecture, q.Architecture)
	q.Force = true
	if q.Channel == "" {
		listing, err := s.listing(text)
		if err != nil {
			return charmhub.Release{}, err
		}
		q.Channel = cmp.Or(listing.Channel, charmhub.Stable)
	}
	return s.hub.Resolve(ctx, q)
}

// listing returns what the hub said of a charm, or the zero value if the model does not have the charm from there.
func (s *Session) listing(url string) (state.HubListing, error) {
	return state.Read(s.Model, func(v state.View) (state.HubListing, error) { return v.HubListing(url), nil })
}

func resolveCharms(
	addSupported func(*params.ResolvedCharm, charmhub.Release),
) func(context.Context, hubSession, params.ResolveCharmsArgs) (params.ResolvedCharms, error) {
	return func(ctx context.Context, s hubSession, args params.ResolveCharmsArgs) (params.ResolvedCharms, error) {
		return params.ResolvedCharms(resultsOf(args.Resolve, func(arg params.ResolveCharmArg) params.ResolvedCharm {
			release, err := resolveCharm(ctx, s, arg)
			if err != nil {
				return params.ResolvedCharm{Outcome: params.OutcomeOf(err)}
			}
			resolved := params.ResolvedCharm{URL: hubcharms.URL(release).String(), Origin: hubcharms.Origin(release)}
			resolved.Origin.ID, resolved.Origin.Hash = arg.Origin.ID, arg.Origin.Hash // as in Juju
			addSupported(&resolved, release)
			return resolved
		})), nil
	}
}

func resolveCharm(ctx context.Context, s hubSession, arg params.ResolveCharmArg) (charmhub.Release, error) {
	url, err := parseHubURL(arg.Reference)
	if err != nil {
		return charmhub.Release{}, err
	}
	q := queryFor(url, arg.Origin)
	if arg.Switch {
		q.Revision = nil
	} else if arg.Origin.ID != "" {
		q.Revision, q.ID = nil, arg.Origin.ID
	}
	q.Channel = cmp.Or(q.Channel, charmhub.Stable)
	return s.hub.Resolve(ctx, q)
}

// supportedSystems returns the systems that a release runs on, with its own last. For one that runs on any, it
// returns all that clients know.
func supportedSystems(r charmhub.Release) []string {
	systems := r.Systems()
	if len(systems) == 0 {
		systems = bundle.KnownBases()
	}
	if own := r.Base.System(); own != "" {
		systems = append(slices.DeleteFunc(systems, func(system string) bool { return system == own }), own)
	}
	return systems
}

func addBases(resolved *params.ResolvedCharm, r charmhub.Release) {
	for _, system := range slices.Backward(supportedSystems(r)) { // Juju's client prefers the first
		resolved.Bases = append(resolved.Bases, params.ParseBase(system+"/stable"))
	}
}

// addSeries always gives a list, because python-libjuju needs one. That client deploys on the last series.
func addSeries(resolved *params.ResolvedCharm, r charmhub.Release) {
	resolved.Series = []string{}
	for _, system := range supportedSystems(r) {
		if series := bundle.Series(system); series != "" {
			resolved.Series = append(resolved.Series, series)
		}
	}
}

func addCharm(ctx context.Context, s hubSession, args params.AddCharmArgs) (added params.AddedCharm, err error) {
	release, err := s.resolveURL(ctx, args.URL, args.Origin)
	if err != nil {
		return added, err
	}
	if asked, _ := params.ParseHubURL(args.URL); asked.Revision != nil && *asked.Revision != release.Revision {
		return added, fmt.Errorf("%s %w: the hub now has %s in its place", asked, rpc.NotFound, hubcharms.URL(release))
	}
	add, err := s.hub.StoreCharm(ctx, release)
	if err != nil {
		return added, err
	}
	return params.AddedCharm{Origin: hubcharms.Origin(release)}, s.Model.Change(ctx, add)
}

func downloadInfos(
	ctx context.Context, s hubSession, args params.CharmsWithOrigins,
) (infos params.Results[params.CharmURLOrigin], _ error) {
	infos.Results = []params.CharmURLOrigin{}
	for _, entity := range args.Entities {
		release, err := s.resolveURL(ctx, entity.URL, entity.Origin)
		if err != nil {
			return infos, err // an item has no place for an error
		}
		infos.Results = append(infos.Results,
			params.CharmURLOrigin{URL: release.Download.URL, Origin: hubcharms.Origin(release)})
	}
	return infos, nil
}

func listCharmResources(
	ctx context.Context, s hubSession, args params.CharmsWithOrigins,
) (lists params.Results[[]params.CharmResource], err error) {
	lists.Results = [][]params.CharmResource{}
	for _, entity := range args.Entities {
		var release charmhub.Release // the hub has no resources for a local charm
		if !strings.HasPrefix(entity.URL, "local:") {
			if release, err = s.resolveURL(ctx, entity.URL, entity.Origin); err != nil {
				return lists, err
			}
		}
		list := []params.CharmResource{}
		for _, resource := range release.Resources {
			list = append(list, hubcharms.Describe(resource))
		}
		lists.Results = append(lists.Results, list)
	}
	return lists, nil
}
