package state

import (
	"errors"
	"strings"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/extend"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// finding is what an extension's check says of one entity that has not settled.
type finding struct {
	kind          extend.Owner
	name, message string
	pending       bool
}

// runExtensionChecks skips a model whose agents are of an earlier version, since they may lack the workers.
func (c *Controller) runExtensionChecks(v View) (findings []finding) {
	for e := range c.extensions.Load().All() {
		if len(e.Checks) == 0 || models.Value(v, singleton).AgentVersion != version.Current {
			continue
		}
		store := extensionStore{View: v, caller: ExtensionCaller{Kind: extend.ModelWorker}}
		for _, check := range e.Checks {
			for _, name := range v.living(check.Owner) {
				_, err := extend.Guard(e.Name, func() (struct{}, error) { return struct{}{}, check.Run(store, name) })
				if err != nil {
					_, pending := errors.AsType[extend.Pending](err)
					findings = append(findings, finding{check.Owner, name, e.Name + ": " + err.Error(), pending})
				}
			}
		}
	}
	return findings
}

func (v View) living(kind extend.Owner) (names []string) {
	add := func(name string, life api.Life) {
		if life == api.Alive {
			names = append(names, name)
		}
	}
	switch kind {
	case extend.Application:
		for name, app := range applications.All(v) {
			add(name, app.Life)
		}
	case extend.Machine:
		for _, m := range v.allMachines() {
			add(m.ID, m.Life)
		}
	case extend.Unit:
		for name, u := range units.All(v) {
			add(name, u.Life)
		}
	default:
		add("", api.Alive)
	}
	return names
}

// AddExtensionObstacles adds to a model's settlement what its extensions' checks find.
func (c *Controller) AddExtensionObstacles(v View, s *params.Settlement) {
	for _, f := range c.runExtensionChecks(v) {
		obstacle := params.Obstacle{Entity: strings.TrimSpace(string(f.kind) + " " + f.name), Message: f.message}
		if f.pending {
			s.Awaited = append(s.Awaited, obstacle)
		} else {
			s.Errors = append(s.Errors, obstacle)
		}
	}
}

// AddExtensionErrors shows in a model's status the failures that its extensions' checks find. An error of
// Plenum's own stays, and so does the news that an agent is down.
func (c *Controller) AddExtensionErrors(v View, full *params.FullStatus) {
	for _, f := range c.runExtensionChecks(v) {
		if f.pending {
			continue
		}
		show := func(status *params.Status) {
			if status.Status != string(api.StatusError) && status.Status != "down" {
				status.Status, status.Info = string(api.StatusError), f.message
			}
		}
		switch f.kind {
		case extend.Application:
			edit(full.Applications, f.name, func(app *params.ApplicationStatus) { show(&app.Status) })
		case extend.Machine:
			edit(full.Machines, f.name, func(m *params.MachineStatus) { show(&m.AgentStatus) })
		case extend.Unit:
			shown := full.Applications[applicationOf(f.name)].Units
			if principal := units.Value(v, f.name).Principal; principal != "" {
				shown = full.Applications[applicationOf(principal)].Units[principal].Subordinates
			}
			edit(shown, f.name, func(u *params.UnitStatus) { show(&u.WorkloadStatus) })
		default:
			show(&full.Model.Status)
		}
	}
}

// edit changes a map's value, if the map has it.
func edit[V any](values map[string]V, key string, change func(*V)) {
	if value, found := values[key]; found {
		change(&value)
		values[key] = value
	}
}
