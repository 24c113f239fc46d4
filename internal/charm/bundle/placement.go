package bundle

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/base/yamldoc"
)

var machineID = regexp.MustCompile(`^(0|[1-9][0-9]{0,8})$`)

// machine is a validated machine of the bundle.
type machine struct {
	Machine
	at    yamldoc.Value
	first *application // the first application with a unit on the machine
	host  Host
}

// unit is a unit that the bundle asks for. It goes on machine, or beside another unit. If
// neither is set, it gets a new machine.
type unit struct {
	application *application
	index       int

	machine *machine
	beside  *unit
	shared  bool // another unit is beside it

	host Host
}

func (p *planner) readMachine(id string, body yamldoc.Value) *machine {
	if !machineID.MatchString(id) {
		body.Failf("a machine's ID is a number, such as 0")
	}
	allowOnly(body, "annotations", "base", "constraints", "series")
	ownBase := readBase(baseIn(body, "base"))
	defaultBase := readBase(p.draft.base)
	return &machine{at: body, Machine: Machine{
		Base:        cmp.Or(ownBase, defaultBase),
		Constraints: readConstraints(body.Get("constraints")),
		Annotations: p.readTexts(maps.Collect(body.Get("annotations").Fields())),
	}}
}

func (p *planner) readPlacements() {
	named := map[string]bool{}
	for _, name := range sortedKeys(p.applications) {
		a := p.applications[name]
		v := a.field("to")
		to := v.Texts()
		for _, target := range to {
			named[target[strings.LastIndex(target, ":")+1:]] = true
		}
		if len(to) > len(a.units) && !a.Charm.Meta.Subordinate {
			v.Failf("there are more placements (%d) than num_units (%d)", len(to), len(a.units))
		}
		next := map[string]int{} // how many units of each other application have been taken
		for i, u := range a.units {
			if to != nil {
				p.place(u, to[min(i, len(to)-1)], next)
			}
		}
	}
	for id, m := range p.machines {
		if !named[id] {
			m.at.Failf(`this machine is not used: name it in an application's "to", or remove it`)
		}
	}
	for _, name := range sortedKeys(p.applications) {
		for _, u := range p.applications[name].units {
			u.breakCycle(len(p.applications))
		}
	}
}

func (p *planner) place(u *unit, target string, next map[string]int) {
	v := u.application.field("to")
	name, number, numbered := strings.Cut(target, "/")
	other := p.applications[name]
	switch index, err := strconv.Atoi(number); {
	case target == "new":
	case strings.HasPrefix(target, "lxd:"), strings.HasPrefix(target, "kvm:"),
		other == nil && (target == "lxd" || target == "kvm"):
		v.Failf("%q: containers on a machine are not supported; place the unit on the machine itself", target)
	case p.machines[target] != nil:
		u.machine = p.machines[target]
		u.machine.first = cmp.Or(u.machine.first, u.application)
	case other == nil:
		v.Failf("%q is not a machine or an application of the bundle", target)
	case other == u.application || other.Charm.Meta.Subordinate:
		v.Failf("%q: a unit cannot be placed with a unit of its own application or of a subordinate", target)
	case numbered && (err != nil || index < 0 || index >= len(other.units)):
		v.Failf("%q is not one of the %d units that the bundle gives %s", target, len(other.units), name)
	case numbered:
		u.beside, next[name] = other.units[index], index+1
	case next[name] < len(other.units):
		u.beside = other.units[next[name]]
		next[name]++
	}
	if u.beside != nil {
		u.beside.shared = true
	}
}

// breakCycle rejects a placement that leads back to the unit's own application, and removes it.
func (u *unit) breakCycle(applications int) {
	other := u.beside
	for range applications {
		if other == nil {
			return
		}
		if other.application == u.application {
			u.application.field("to").Failf("the placement forms a cycle through %s",
				u.beside.application.name)
			u.beside = nil
			return
		}
		other = other.beside
	}
}

// findHosts matches the bundle's machines to the model's. The user's mapping comes first.
// The other machines are matched by the units that are on them.
func (p *planner) findHosts() {
	for _, id := range natural.Keys(p.Machines) {
		_, exists := p.Model.Machines[p.Machines[id]]
		if m := p.machines[id]; m != nil && exists {
			m.host = Host{ID: p.Machines[id]}
		} else if m != nil {
			m.at.Failf("this machine is mapped to machine %s, which the model does not have", p.Machines[id])
		}
	}
	taken := map[Host]bool{}
	for _, m := range p.machines {
		taken[m.host] = true
	}
	for _, name := range sortedKeys(p.applications) {
		existing := p.Model.Applications[name].Units
		for i, u := range p.applications[name].units[:min(len(existing), len(p.applications[name].units))] {
			u.host = Host{ID: existing[i]}
			if m := u.machine; m != nil && m.host == (Host{}) && !taken[u.host] {
				m.host, taken[u.host] = u.host, true
			}
		}
	}
}

// planUnits adds the machines first, so that in an empty model they get the bundle's IDs.
func (p *planner) planUnits() {
	p.findHosts()
	var missing []*unit
	for _, name := range sortedKeys(p.applications) {
		units := p.applications[name].units
		missing = append(missing, units[min(len(units), len(p.Model.Applications[name].Units)):]...)
	}
	needed := map[*machine]bool{}
	for _, u := range missing {
		needed[u.machine] = true
	}
	for _, id := range natural.Keys(p.machines) {
		m := p.machines[id]
		if m.host == (Host{}) && needed[m] {
			m.host = p.addMachine("machine "+id, m.Machine, m.first, m.at)
		}
		annotations := changedAnnotations(m.Annotations, p.Model.Machines[m.host.ID].Annotations)
		if len(annotations) > 0 && m.host != (Host{}) {
			p.add(Annotate{Machine: m.host, Annotations: annotations})
		}
	}
	for _, u := range missing {
		host := p.hostOf(u)
		p.add(AddUnit{Application: u.application.name, Host: host})
	}
}

func (p *planner) hostOf(u *unit) Host {
	switch a := u.application; {
	case u.host != Host{}:
	case u.machine != nil:
		u.host = u.machine.host
	case u.beside != nil:
		u.host = p.hostOf(u.beside)
	case u.shared: // the machine is added explicitly, so that the other units can refer to it
		u.host = p.addMachine(fmt.Sprint(a.name, "/", u.index), Machine{Constraints: a.Constraints}, a, a.at)
	default:
		p.checkCanStart(a.at)
	}
	return u.host
}

func (p *planner) checkCanStart(at yamldoc.Value) {
	if p.Model.Manual {
		at.Failf(`this model's provider cannot start machines: ` +
			`enrol hosts, place each unit with "to", and deploy with --map-machines`)
	}
}

func (p *planner) addMachine(purpose string, m Machine, first *application, at yamldoc.Value) Host {
	p.checkCanStart(at)
	base := cmp.Or(append([]string{m.Base, first.Base, p.Model.DefaultBase}, first.Charm.Manifest.Systems()...)...)
	p.newMachines++
	host := Host{New: p.newMachines}
	p.add(AddMachine{Host: host, For: purpose, Base: base, Constraints: m.Constraints})
	return host
}
