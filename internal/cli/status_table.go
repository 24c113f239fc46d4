package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// statusTables has the options for showing a status as tables.
type statusTables struct {
	controller string
	zone       *time.Location
	relations  bool
	filtered   bool // if so, an empty status does not mean an empty model
}

func (s statusTables) write(w io.Writer, full params.FullStatus) error {
	model := newTable("Model", "Controller", "Cloud/Region", "Version", "Timestamp")
	model.add(full.Model.Name, s.controller, cloudName(full.Model), full.Model.Version, timestamp(full, s.zone))
	if note := full.Model.Status.Info; note != "" {
		model[0], model[1] = append(model[0], "Notes"), append(model[1], note)
	}
	tables := []table{
		model, saasTable(full), applicationTable(full), unitTable(full), machineTable(full), offerTable(full),
	}
	if s.relations {
		tables = append(tables, relationTable(full))
	}
	err := writeTables(w, append(tables, storageTable(full.Filesystems))...)
	if err == nil && isEmpty(full) && !s.filtered {
		_, err = fmt.Fprintf(w, "\nModel %q is empty.\n", full.Model.Name)
	}
	return err
}

func isEmpty(full params.FullStatus) bool {
	return len(full.Applications)+len(full.Saas)+len(full.Machines) == 0
}

func applicationTable(full params.FullStatus) table {
	// Scale shows how many units have a running agent, out of all units.
	working, all := map[string]int{}, map[string]int{}
	eachUnit(full, func(name string, unit params.UnitStatus, _ bool) {
		all[applicationOf(name)]++
		if state := unit.AgentStatus.Status; state == "idle" || state == "executing" {
			working[applicationOf(name)]++
		}
	})
	hasChannels := false
	for _, app := range full.Applications {
		hasChannels = hasChannels || app.CharmChannel != ""
	}
	row := func(cells ...string) []string { // only a model with a charm from the hub has the column Channel
		if hasChannels {
			return cells
		}
		return slices.Delete(cells, 5, 6)
	}
	t := newTable(row("App", "Version", "Status", "Scale", "Charm", "Channel", "Rev", "Exposed", "Message")...)
	for _, name := range natural.Keys(full.Applications) {
		app, scale, exposed := full.Applications[name], strconv.Itoa(all[name]), "no"
		if working[name] != all[name] {
			scale = fmt.Sprintf("%d/%d", working[name], all[name])
		}
		if app.Exposed {
			exposed = "yes"
		}
		t.add(row(name, app.WorkloadVersion, app.Status.Status, scale,
			charmName(app), app.CharmChannel, strconv.Itoa(app.CharmRevision), exposed,
			withNote(app.Life, app.Status.Info))...)
	}
	return t
}

// eachUnit visits the units in order, each followed by its subordinates.
func eachUnit(full params.FullStatus, visit func(name string, unit params.UnitStatus, subordinate bool)) {
	for _, app := range natural.Keys(full.Applications) {
		units := full.Applications[app].Units
		for _, name := range natural.Keys(units) {
			visit(name, units[name], false)
			for _, sub := range natural.Keys(units[name].Subordinates) {
				visit(sub, units[name].Subordinates[sub], true)
			}
		}
	}
}

func unitTable(full params.FullStatus) table {
	t := newTable("Unit", "Workload", "Agent", "Machine", "Public address", "Ports", "Message")
	eachUnit(full, func(name string, u params.UnitStatus, subordinate bool) {
		if u.Leader {
			name += "*"
		}
		if subordinate {
			name = "  " + name
		}
		message := u.WorkloadStatus.Info
		if u.AgentStatus.Status == "executing" {
			message = withNote(strings.TrimSuffix(strings.TrimPrefix(u.AgentStatus.Info, "running "), " hook"), message)
		}
		t.add(name, u.WorkloadStatus.Status, u.AgentStatus.Status, u.Machine,
			u.PublicAddress, strings.Join(u.OpenedPorts, ","),
			withNote(u.AgentStatus.Life, message))
	})
	return t
}

func machineTable(full params.FullStatus) table {
	t := newTable("Machine", "State", "Address", "Inst id", "Base", "Message")
	for _, id := range natural.Keys(full.Machines) {
		m, base := full.Machines[id], ""
		if m.Base.Name != "" {
			base = strings.TrimSuffix(m.Base.Name+"@"+m.Base.Channel, "@")
		}
		state := m.Summary()
		message := withNote(m.AgentStatus.Life, cmp.Or(state.Info, m.InstanceStatus.Info))
		t.add(id, state.Status, m.DNSName, cmp.Or(m.InstanceID, "pending"), base, message)
	}
	return t
}

func relationTable(full params.FullStatus) table {
	t := newTable("Integration provider", "Requirer", "Interface", "Type", "Message")
	for _, r := range full.Relations {
		provider, requirer, kind := r.Endpoints[0], r.Endpoints[len(r.Endpoints)-1], "regular"
		if provider.Role == "requirer" {
			provider, requirer = requirer, provider
		}
		if provider.Role == "peer" {
			kind = "peer"
		} else if r.Scope == "container" {
			kind = "subordinate"
		}
		message := r.Status.Info
		if r.Status.Status != "joined" {
			message = strings.TrimSpace(r.Status.Status + " " + message)
		}
		t.add(provider.Application+":"+provider.Name, requirer.Application+":"+requirer.Name,
			r.Interface, kind, message)
	}
	slices.SortFunc(t[1:], slices.Compare)
	return t
}

// withNote puts a note, if there is one, in brackets before a message.
func withNote(note, message string) string {
	if note == "" {
		return message
	}
	return "(" + note + ") " + message
}

func applicationOf(unit string) string {
	app, _, _ := strings.Cut(unit, "/")
	return app
}
