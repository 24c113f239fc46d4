package bundle

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/plenum-agents/plenum/internal/base/yamldoc"
	"github.com/plenum-agents/plenum/internal/wire/hubrpc"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// Origin returns the channel and the base of an application, in the form that the API takes.
func (a Application) Origin() params.CharmOrigin {
	return params.CharmOrigin{Base: params.ParseBase(a.Base)}.WithChannel(a.Channel)
}

// findOnHub sets an application's charm, channel and base from the hub.
func (p *planner) findOnHub(a *application) {
	v := a.field("charm")
	url, err := params.ParseHubURL(v.Text())
	if err != nil {
		v.Failf("%v; a path must start with . or /", err)
		return
	}
	q, ok := p.hubQuery(a, url)
	if !ok {
		return
	}
	found, err := p.Hub(q)
	switch {
	case err != nil:
		v.Failf("%v", err)
	case found.Bundle != "":
		v.Failf("%q is a bundle, not a charm", url.Name)
	default:
		a.Charm = Charm{Charm: found.Charm, URL: found.URL, SHA256: found.Origin.Hash}
		a.Channel, a.Base, a.hubResources = found.Origin.Channel(), found.Origin.Base.String(), found.Resources
		a.hubChoseBase = q.Base == ""
	}
}

func (p *planner) hubQuery(a *application, url params.HubURL) (q hubrpc.Query, ok bool) {
	q = hubrpc.Query{
		Name: url.Name, Channel: a.field("channel").Text(), Revision: url.Revision,
		Base: cmp.Or(a.Base, BaseOf(url.Series)), Architecture: url.Architecture, Resources: map[string]int{},
	}
	for name, v := range a.maps["resources"] {
		if revision, err := strconv.Atoi(v.Text()); err == nil {
			q.Resources[name] = revision
		}
	}
	if v := a.field("revision"); !v.IsNull() {
		revision, err := strconv.Atoi(v.Text())
		if err != nil || revision < 0 {
			v.Failf("expected a number, got %q", v.Text())
			return q, false
		}
		q.Revision = &revision
	}
	if a.Constraints.Arch != nil {
		q.Architecture = cmp.Or(*a.Constraints.Arch, q.Architecture)
	}
	if old, exists := p.Model.Applications[a.name]; exists { // a refresh keeps the base and the architecture
		running, _ := params.ParseHubURL(old.Charm.URL)
		q.Base, q.Architecture = cmp.Or(old.Base, q.Base), cmp.Or(running.Architecture, q.Architecture)
		q.Channel = cmp.Or(q.Channel, old.Channel)
		return q, true
	}
	for _, id := range a.field("to").Texts() {
		if m := p.machines[id]; p.Machines[id] != "" && m != nil {
			q.Machines = append(q.Machines, p.Machines[id])
		} else if m != nil {
			q.Base = cmp.Or(q.Base, m.Base)
			if m.Constraints.Arch != nil {
				q.Architecture = cmp.Or(q.Architecture, *m.Constraints.Arch)
			}
		}
	}
	return q, true
}

// shareBase checks that a subordinate has the base of its principal. A new subordinate from the hub that was given no
// base is looked up again for the principal's.
func (p *planner) shareBase(subordinate, principal *application) error {
	if !subordinate.Charm.Meta.Subordinate {
		subordinate, principal = principal, subordinate
	}
	baseOf := func(a *application) string {
		if old, exists := p.Model.Applications[a.name]; exists {
			return old.Base
		}
		return a.Base
	}
	has, wanted := baseOf(subordinate), baseOf(principal)
	switch {
	case has == "" || wanted == "":
		return nil
	case has != wanted && !subordinate.hubChoseBase:
		return fmt.Errorf("a subordinate must have the base of its principal, but %s has %s and %s has %s",
			subordinate.name, has, principal.name, wanted)
	case has != wanted:
		subordinate.Base = wanted
		p.findOnHub(subordinate)
	}
	subordinate.hubChoseBase = false
	return nil
}

// addHubResources adds the channel's revision of each resource that the bundle does not name. An application that
// exists keeps a file that was uploaded, and keeps any file unless its charm or channel changes.
func (p *planner) addHubResources(a *application) {
	old := p.Model.Applications[a.name]
	stays := old.Charm.URL == a.Charm.URL && old.Channel == a.Channel
	for name, revision := range a.hubResources {
		_, named := a.maps["resources"][name]
		if file, has := old.Resources[name]; !named && (!has || file.Revision != nil && !stays) {
			a.Resources[name] = Resource{Revision: &revision}
		}
	}
}

// mayRead refuses a path in a bundle from the hub, whose publisher must not choose among the user's files.
func (p *planner) mayRead(v yamldoc.Value, path string) bool {
	if strings.HasPrefix(v.File(), params.HubScheme) {
		v.Failf("a bundle from the hub cannot read %q: replace this value in an overlay", path)
		return false
	}
	return true
}
