package bundle

import (
	"fmt"
	"slices"
	"strings"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/base/yamldoc"
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// saas is a validated consumed offer of the bundle.
type saas struct {
	url       params.OfferURL
	endpoints []charm.Endpoint // none if they are unknown
}

func (p *planner) readSaas(name string, body yamldoc.Value) (s saas) {
	p.checkName(name, body)
	allowOnly(body, "url")
	if _, deployed := p.Model.Applications[name]; deployed || p.applications[name] != nil {
		body.Failf("an application has this name too")
	}
	v := body.Get("url")
	url, err := params.ParseOfferURL(v.Text())
	old, consumed := p.Model.Saas[name]
	switch {
	case err != nil:
	case url.Endpoint != "":
		err = fmt.Errorf("cannot consume a single endpoint of an offer; use %s", url)
	case consumed && old.URL != url.String():
		err = fmt.Errorf("the model already has a saas with this name, for the offer %s", old.URL)
	case consumed:
		s.endpoints = old.Endpoints
	default:
		s.endpoints, err = p.Offer(url)
	}
	s.url = url
	if err != nil {
		v.Failf("%v", err)
	}
	return s
}

// FindOffer implements Env.Offer, given a function that lists the offers of the URL's controller.
func FindOffer(
	url params.OfferURL, list func(params.OfferFilters) (params.Results[params.Offer], error),
) (endpoints []charm.Endpoint, err error) {
	found, err := list(params.OfferFilters{Filters: []params.OfferFilter{{Model: url.Model, Name: url.Name}}})
	if err != nil {
		return nil, fmt.Errorf("cannot look up %s: %w", url, err)
	}
	if len(found.Results) == 0 {
		return nil, fmt.Errorf("there is no offer at %s", url)
	}
	for _, e := range found.Results[0].Endpoints {
		endpoints = append(endpoints, charm.Endpoint{
			Name: e.Name, Role: charm.Role(e.Role), Interface: e.Interface, Scope: charm.ScopeGlobal,
		})
	}
	return endpoints, nil
}

func (a *application) readOffers() {
	a.Offers = map[string][]string{}
	for _, name := range sortedKeys(a.maps["offers"]) {
		offer := a.maps["offers"][name]
		allowOnly(offer, "endpoints", "acl")
		if !names.IsValidApplication(name) {
			offer.Failf("invalid name: use lower-case letters, digits and hyphens; " +
				"start with a letter, and put a letter in each hyphenated part")
		}
		v := offer.Get("endpoints")
		a.Offers[name] = asSet(v.Texts())
		if a.Offers[name] == nil {
			v.Failf("an offer needs at least one endpoint")
		}
		for _, endpoint := range a.Offers[name] {
			if err := a.Charm.Meta.CheckOffer(endpoint); err != nil {
				v.Failf("%v", err)
			}
		}
		for user, access := range offer.Get("acl").Fields() {
			if user != "admin" {
				access.Failf("the only user is admin")
			}
		}
	}
}

// checkOffers rejects an offer name that two applications use.
func (p *planner) checkOffers() {
	owners := map[string]string{}
	for name, app := range p.Model.Applications {
		for offer := range app.Offers {
			owners[offer] = name
		}
	}
	for _, name := range sortedKeys(p.applications) {
		for offer := range p.applications[name].Offers {
			if owner, taken := owners[offer]; taken && owner != name {
				p.applications[name].maps["offers"][offer].Failf("application offer already exists, for %q", owner)
			}
			owners[offer] = name
		}
	}
}

func applicationOf(spec string) string {
	name, _, _ := strings.Cut(spec, ":")
	return name
}

// matches reports whether r, whose sides may be bare application names, matches other.
func (r Relation) matches(other Relation) bool {
	means := func(spec, endpoint string) bool { return spec == endpoint || spec == applicationOf(endpoint) }
	return means(r[0], other[0]) && means(r[1], other[1]) || means(r[0], other[1]) && means(r[1], other[0])
}

func (p *planner) readRelations() {
	uses := map[string]int{} // of each endpoint
	for _, r := range p.Model.Relations {
		uses[r[0]]++
		uses[r[1]]++
	}
	for i, v := range p.draft.relations {
		if i == maxRelations {
			v.Failf("a bundle can have at most %d relations", maxRelations)
			return
		}
		r, limits, err := p.inferRelation(v)
		switch {
		case err != nil:
			v.Failf("%v", err)
			continue
		case slices.ContainsFunc(p.relations, r.matches):
			v.Failf("%s and %s are related already", r[0], r[1])
			continue
		}
		p.relations = append(p.relations, r)
		if slices.ContainsFunc(p.Model.Relations, r.matches) {
			continue
		}
		for i, endpoint := range r {
			uses[endpoint]++
			if limits[i] > 0 && uses[endpoint] > limits[i] {
				v.Failf("%s has reached its limit of %d relations", endpoint, limits[i])
			}
		}
	}
}

// inferRelation returns the one relation that a pair can mean, and the limits of its endpoints.
func (p *planner) inferRelation(v yamldoc.Value) (r Relation, limits [2]int, err error) {
	specs := v.Texts()
	if len(specs) != 2 {
		return r, limits, fmt.Errorf("expected a pair of endpoints, as in [web, db:sql], got %q", specs)
	}
	r = Relation(specs)
	var sides [2][]charm.Endpoint
	for i, spec := range r {
		if sides[i], err = p.endpoints(spec); err != nil {
			return r, limits, err
		}
	}
	first, second := p.applications[applicationOf(r[0])], p.applications[applicationOf(r[1])]
	switch {
	case applicationOf(r[0]) == applicationOf(r[1]):
		return r, limits, fmt.Errorf("%s cannot be related to itself", applicationOf(r[0]))
	case first == nil && second == nil:
		return r, limits, fmt.Errorf("%s and %s are both in other models", r[0], r[1])
	case sides[0] == nil || sides[1] == nil:
		return r, limits, nil
	}

	pairs := matchingPairs(sides)
	var candidates []Relation
	for _, pair := range pairs {
		candidates = append(candidates, Relation{
			applicationOf(r[0]) + ":" + pair[0].Name, applicationOf(r[1]) + ":" + pair[1].Name,
		})
	}
	switch {
	case len(pairs) == 0:
		return r, limits, fmt.Errorf("%s and %s have no matching endpoints: "+
			"one must provide an interface that the other requires", r[0], r[1])
	case len(pairs) > 1:
		return r, limits, fmt.Errorf("the relation is ambiguous, and could be any of %v", candidates)
	case pairs[0][0].Scope != charm.ScopeContainer && pairs[0][1].Scope != charm.ScopeContainer:
	case first == nil || second == nil || !first.Charm.Meta.Subordinate && !second.Charm.Meta.Subordinate:
		return r, limits, fmt.Errorf("%v has container scope, "+
			"so it needs a subordinate and its principal in this model", candidates[0])
	default:
		if err := p.shareBase(first, second); err != nil {
			return r, limits, err
		}
	}
	return candidates[0], [2]int{pairs[0][0].Limit, pairs[0][1].Limit}, nil
}

// matchingPairs returns the pairs of endpoints that can be related. It uses juju-info only if no other pair matches.
func matchingPairs(sides [2][]charm.Endpoint) [][2]charm.Endpoint {
	var declared, implicit [][2]charm.Endpoint
	for _, a := range sides[0] {
		for _, b := range sides[1] {
			provider, requirer := a, b
			if a.Role == charm.RoleRequirer {
				provider, requirer = b, a
			}
			switch {
			case a.Interface != b.Interface ||
				provider.Role != charm.RoleProvider || requirer.Role != charm.RoleRequirer:
			case provider.Name == charm.JujuInfo:
				implicit = append(implicit, [2]charm.Endpoint{a, b})
			default:
				declared = append(declared, [2]charm.Endpoint{a, b})
			}
		}
	}
	if declared == nil {
		return implicit
	}
	return declared
}

// endpoints returns the endpoints that APP or APP:NAME can mean, or none if they are unknown.
func (p *planner) endpoints(spec string) (all []charm.Endpoint, err error) {
	name, endpoint, named := strings.Cut(spec, ":")
	if s, consumed := p.saas[name]; consumed {
		all = s.endpoints
	} else if a := p.applications[name]; a == nil {
		return nil, fmt.Errorf("the bundle has no application or saas %q", name)
	} else if a.hasCharm() {
		all = a.Charm.Meta.Endpoints
		if info, _ := a.Charm.Meta.Endpoint(charm.JujuInfo); !slices.Contains(all, info) {
			all = append(slices.Clip(all), info)
		}
	}
	if !named || all == nil {
		return all, nil
	}
	i := slices.IndexFunc(all, func(e charm.Endpoint) bool { return e.Name == endpoint })
	if i < 0 {
		return nil, fmt.Errorf("%s has no endpoint %q", name, endpoint)
	}
	return all[i : i+1], nil
}
