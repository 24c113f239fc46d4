package facade

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/charm/bundle"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/hubrpc"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// defaultSeries is for a machine that has no base, because python-libjuju cannot add a machine without a series.
const defaultSeries = "noble"

func addBundle(t table) {
	handle(t, bundle.DescribeModel, modelUser, func(_ context.Context, s *Session, _ rpc.None) (bundle.Model, error) {
		return s.Model.Describe()
	})
	handle(t, params.ExportBundle, modelUser, exportBundle)
	handle(t, params.GetBundleChanges, modelUser, bundleChanges)
}

func exportBundle(_ context.Context, s *Session, args params.ExportArgs) (exported params.Result[string], err error) {
	model, err := s.Model.Describe()
	if err != nil {
		return exported, err
	}
	text, err := bundle.Export(model, args)
	return params.Result[string]{Result: string(text)}, err
}

func bundleChanges(ctx context.Context, s *Session, args params.BundleArgs) (params.BundleChanges, error) {
	plan := clientPlan{machines: map[bundle.Host]string{}}
	plan.Changes = []params.BundleChange{}
	model, err := s.Model.Describe()
	if err == nil {
		plan.units, err = state.Read(s.Model, func(v state.View) (map[string]int, error) { return v.UnitCounts(), nil })
	}
	if err != nil {
		return plan.BundleChanges, err
	}
	changes, err := bundle.Plan([]bundle.File{{Name: cmp.Or(args.Name, "bundle"), Data: []byte(args.YAML)}}, bundle.Env{
		Model: model, Trust: true, // the client checks trust itself, against its own flag
		Hub: func(q hubrpc.Query) (hubrpc.Found, error) {
			withHub, err := s.openHub()
			if err != nil {
				return hubrpc.Found{}, err
			}
			if q.Revision == nil {
				q.Channel = cmp.Or(q.Channel, "latest/stable") // python-libjuju's default
			}
			return withHub.hub.Find(ctx, q)
		},
		Offer: func(url params.OfferURL) ([]charm.Endpoint, error) {
			if url.Controller != "" {
				return nil, nil // only the client knows controllers by name
			}
			return bundle.FindOffer(url, func(f params.OfferFilters) (params.Results[params.Offer], error) {
				return listOffers(ctx, s, f)
			})
		},
	})
	if err != nil {
		plan.Errors = strings.Split(err.Error(), "\n")
	}
	for _, change := range changes {
		plan.translate(change)
	}
	if plan.Errors != nil {
		plan.Changes = plan.Changes[:0]
	}
	return plan.BundleChanges, nil
}

// clientPlan is a bundle's plan in the form that python-libjuju carries out.
type clientPlan struct {
	params.BundleChanges
	machines map[bundle.Host]string // the placeholder of each new machine
	units    map[string]int         // the number of units that each application already has
}

type arguments = map[string]any

// add appends a change that requires the previous change, because the client orders changes by that alone.
func (p *clientPlan) add(method string, args arguments) (placeholder string) {
	change := params.BundleChange{
		ID: fmt.Sprintf("%s-%d", method, len(p.Changes)), Method: method, Args: args, Requires: []string{},
	}
	if n := len(p.Changes); n > 0 {
		change.Requires = append(change.Requires, p.Changes[n-1].ID)
	}
	p.Changes = append(p.Changes, change)
	return "$" + change.ID
}

// translate adds a change to the plan. It drops changes to an existing application, which the client cannot carry out.
func (p *clientPlan) translate(change bundle.Change) {
	switch c := change.(type) {
	case bundle.Deploy:
		storage := map[string]string{}
		for name, directive := range params.StorageDirectives(c.Storage, c.StorageSizes) {
			storage[name] = directive.String()
		}
		args := arguments{
			"application": c.Name, "charm": c.Charm.URL, "series": bundle.Series(c.Base),
			"options": c.Options, "constraints": c.Constraints.String(), "storage": storage,
		}
		if c.Channel != "" {
			p.addHubCharm(c, args)
		}
		p.add("deploy", args)
	case bundle.AddMachine:
		series := bundle.Series(c.Base)
		if c.Base != "" && series == "" {
			p.Errors = append(p.Errors, fmt.Sprintf("cannot %s: the client knows no series for that base", c))
		}
		p.machines[c.Host] = p.add("addMachines", arguments{
			"series": cmp.Or(series, defaultSeries), "constraints": c.Constraints.String(),
		})
	case bundle.AddUnit:
		// The client skips one change for each unit that exists.
		for ; p.units[c.Application] > 0; p.units[c.Application]-- {
			p.add("addUnit", arguments{"application": c.Application})
		}
		args := arguments{"application": c.Application}
		if to := p.host(c.Host); to != "" {
			args["to"] = to
		}
		p.add("addUnit", args)
	case bundle.Relate:
		p.add("addRelation", arguments{"endpoint1": c.Relation[0], "endpoint2": c.Relation[1]})
	case bundle.Consume:
		p.add("consumeOffer", arguments{"url": c.URL.String(), "application-name": c.Name})
	case bundle.Offer:
		p.add("createOffer", arguments{"application": c.Application, "offer-name": c.Name, "endpoints": c.Endpoints})
	case bundle.Expose:
		p.add("expose", arguments{"application": c.Application, "exposed-endpoints": c.Args().Endpoints})
	case bundle.Annotate:
		kind, id := "application", c.Application
		if id == "" {
			kind, id = "machine", p.host(c.Machine)
		}
		p.add("setAnnotations", arguments{"entity-type": kind, "id": id, "annotations": c.Annotations})
	}
}

// addHubCharm adds the step that fetches a charm from the hub, and completes the arguments of its deploy.
func (p *clientPlan) addHubCharm(c bundle.Deploy, deploy arguments) {
	if c.Origin().Branch != "" {
		p.Errors = append(p.Errors, fmt.Sprintf("cannot %s: the client does not accept a channel with a branch", c))
	}
	url, _ := params.ParseHubURL(c.Charm.URL)
	resources := map[string]int{}
	for name, resource := range c.Resources {
		resources[name] = *resource.Revision // the plan has no files without a disk
	}
	deploy["channel"], deploy["resources"] = c.Channel, resources
	deploy["charm"] = p.add("addCharm", arguments{
		"charm": params.HubScheme + url.Name, "channel": c.Channel, "revision": url.Revision,
		"series": bundle.Series(c.Base), "architecture": url.Architecture,
	})
}

func (p *clientPlan) host(h bundle.Host) string { return cmp.Or(h.ID, p.machines[h]) }
