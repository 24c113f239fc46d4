package state

import (
	"cmp"
	"errors"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
)

// allEndpoints is the key for every endpoint of an application that is not exposed by name.
const allEndpoints = ""

// exposure maps each endpoint of an application to the CIDRs that may reach it.
type exposure map[string][]string

var everywhere = []string{"0.0.0.0/0", "::/0"}

// stampFirewall records a change that may alter the ingress rules. It does nothing if the provider has no firewall.
func (t *Txn) stampFirewall() {
	if t.traits().Firewall {
		t.stamp(firewallScope)
	}
}

// Expose sets which source CIDRs may reach the opened ports of some of an application's endpoints. An empty map
// exposes all endpoints, and an endpoint with no sources is open to everyone.
func (t *Txn) Expose(name string, sources map[string][]string) error {
	app, err := t.aliveApplication(name)
	if err != nil {
		return err
	}
	if len(sources) == 0 {
		sources = exposure{allEndpoints: nil}
	}
	if app.Exposed == nil {
		app.Exposed = exposure{}
	}
	known := bindings(charms.Value(t, app.Charm).Meta)
	for endpoint, cidrs := range sources {
		if endpoint != allEndpoints && !slices.Contains(known, endpoint) {
			return invalid("application %q has no endpoint %q: it has %s", name, endpoint, strings.Join(known, ", "))
		}
		if len(cidrs) == 0 {
			cidrs = everywhere
		}
		if app.Exposed[endpoint], err = canonicalCIDRs(cidrs); err != nil {
			return err
		}
	}
	applications.Put(t, name, app)
	t.stampFirewall()
	return nil
}

// Unexpose undoes Expose for some of an application's endpoints, or for all if none is given.
func (t *Txn) Unexpose(name string, endpoints []string) error {
	app, err := t.application(name)
	if err != nil {
		return err
	}
	for _, endpoint := range endpoints {
		if _, exposed := app.Exposed[endpoint]; !exposed {
			return invalid("the endpoint %q of %q is not exposed by name", endpoint, name)
		}
	}
	maps.DeleteFunc(app.Exposed, func(endpoint string, _ []string) bool {
		return len(endpoints) == 0 || slices.Contains(endpoints, endpoint)
	})
	applications.Put(t, name, app)
	t.stampFirewall()
	return nil
}

func canonicalCIDRs(texts []string) (cidrs []string, err error) {
	for _, text := range texts {
		prefix, err := netip.ParsePrefix(text)
		if err != nil {
			return nil, invalid("invalid CIDR %q: expected one such as 10.0.0.0/24", text)
		}
		cidrs = append(cidrs, prefix.Masked().String())
	}
	slices.Sort(cidrs)
	return slices.Compact(cidrs), nil
}

func parseCIDRs(list string) ([]string, error) {
	return canonicalCIDRs(strings.Fields(strings.ReplaceAll(list, ",", " ")))
}

func checkCIDRs(list string) error {
	if _, err := parseCIDRs(list); err != nil {
		return errors.New("expected CIDRs such as 10.0.0.0/24, with commas between them")
	}
	return nil
}

// sources returns the CIDRs that may reach a port that is opened for the given endpoints. No endpoints means all.
func (e exposure) sources(endpoints []string) (cidrs []string) {
	if len(endpoints) == 0 {
		endpoints = slices.Collect(maps.Keys(e))
	}
	for _, endpoint := range endpoints {
		own, named := e[endpoint]
		if !named {
			own = e[allEndpoints]
		}
		cidrs = append(cidrs, own...)
	}
	return cidrs
}

// Ingress returns the rules that each machine should have.
func (v View) Ingress() (api.Ingress, error) {
	ingress := api.Ingress{Revision: v.stamped(firewallScope), Rules: map[string][]provider.Rule{}}
	metrics := v.metricsRules()
	for id, m := range machines.All(v) {
		if m.Manual || m.Life == api.Dead || m.Instance.ID == "" {
			continue
		}
		rules := slices.Clone(metrics)
		for _, name := range m.Units {
			rules = append(rules, v.unitRules(name)...)
		}
		slices.SortFunc(rules, func(a, b provider.Rule) int {
			return cmp.Or(cmp.Compare(a.Protocol, b.Protocol), cmp.Compare(a.From, b.From),
				cmp.Compare(a.To, b.To), cmp.Compare(a.Source, b.Source))
		})
		ingress.Rules[id] = slices.Compact(rules)
	}
	return ingress, nil
}

func (v View) unitRules(name string) (rules []provider.Rule) {
	app := applications.Shared(v, applicationOf(name))
	ports := units.Shared(v, name).Ports
	if len(ports) == 0 {
		return nil
	}
	consumed := v.consumerExposure(app)
	for _, port := range ports {
		sources := slices.Concat(app.Exposed.sources(port.Endpoints), consumed.sources(port.Endpoints))
		rules = append(rules, rulesFor(port.Range, sources)...)
	}
	return rules
}

// consumerExposure lets the consumers of an application's offers reach the endpoints that they are related to.
func (v View) consumerExposure(app applicationDoc) exposure {
	consumed := exposure{}
	for _, doc := range v.relationsOf(app) {
		if r, ok := doc.linked(); ok && r.Life == api.Alive && r.remote.Remote.Relation != nil {
			consumed[r.local.Name] = append(consumed[r.local.Name], r.remote.Remote.Sources...)
		}
	}
	return consumed
}

// metricsRules returns the rules that let the CIDRs in metrics-allow scrape the agents.
func (v View) metricsRules() []provider.Rule {
	m := models.Value(v, singleton)
	_, text, _ := net.SplitHostPort(m.setting("metrics-address")) // both were checked when set
	sources, _ := parseCIDRs(m.setting("metrics-allow"))
	port, _ := strconv.Atoi(text)
	if port == 0 {
		return nil
	}
	return rulesFor(api.PortRange{Protocol: "tcp", From: port, To: port}, sources)
}

func rulesFor(ports api.PortRange, sources []string) (rules []provider.Rule) {
	for _, source := range sources {
		rules = append(rules, provider.Rule{Protocol: ports.Protocol, From: ports.From, To: ports.To, Source: source})
	}
	return rules
}

// SetIngressResult records the result of one pass of the firewaller.
func (t *Txn) SetIngressResult(result api.IngressResult) error {
	for id := range machines.All(t) {
		if message, failed := result.Failures[id]; failed {
			t.putStatus(firewallStatus, id, api.Status{Code: api.StatusError, Message: message})
		} else if t.status(firewallStatus, id).Code != "" {
			t.removeStatus(id, firewallStatus)
		}
	}
	return t.SetHandled(ModelAgent, api.Handled{By: api.ByFirewaller, Revision: result.Revision})
}

func (v View) firewallCaughtUp() bool {
	return agents.Value(v, ModelAgent).Handled[api.ByFirewaller] >= v.stamped(firewallScope)
}
