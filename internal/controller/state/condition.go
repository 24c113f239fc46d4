package state

import (
	"fmt"
	"slices"
	"strings"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// CheckCondition lists what keeps a condition from holding. It reads only the records of what the condition names, so
// the rest of the model adds nothing to the work of a wait.
func (v View) CheckCondition(c params.StatusCondition, connected Presence) (found params.Settlement, err error) {
	known := append([]string{string(api.StatusError)}, params.WorkloadStates...)
	for _, status := range c.Statuses {
		if !slices.Contains(known, status) {
			return found, invalid("invalid status %q, expected one of %s", status, strings.Join(known, ", "))
		}
	}
	s := statusView{View: v, connected: connected, machines: map[string]machineDoc{}}
	for _, name := range c.Names {
		if err := s.checkCondition(c, name, &found); err != nil {
			return found, err
		}
	}
	return found, nil
}

func (s statusView) checkCondition(c params.StatusCondition, name string, found *params.Settlement) error {
	appName, number, isUnit := strings.Cut(name, "/")
	if isUnit && number != "leader" && !names.IsValidUnit(name) {
		return invalid("invalid unit name %q", name)
	}
	app, err := s.View.application(appName)
	if err != nil {
		return err
	}
	entity, shown, members := "application "+name, params.Status{}, []unitDoc{}
	if isUnit {
		entity = "unit " + name
		if number == "leader" {
			name = leaders.Value(s, appName).Unit
		}
		if name == "" || !units.Has(s, name) { // a leader or a subordinate may be yet to come
			found.Awaited = append(found.Awaited, params.Obstacle{Entity: entity, Message: "there is no such unit"})
			return nil
		}
		members = append(members, units.Value(s, name))
	} else {
		members = slices.Collect(values(units.Under(s, appName)))
	}
	for _, u := range members {
		s.machines[u.Machine] = machines.Value(s, u.Machine)
	}
	if isUnit {
		shown = s.unit(members[0]).WorkloadStatus
	} else {
		shown = s.application(app).Status
	}

	switch {
	case (len(c.Statuses) == 0 || slices.Contains(c.Statuses, shown.Status)) && strings.Contains(shown.Info, c.Message):
	case shown.Status == string(api.StatusError) && !slices.Contains(c.Statuses, shown.Status):
		found.Errors = append(found.Errors, s.failures(members)...)
	default:
		message := strings.TrimSuffix(fmt.Sprintf("it is %s: %s", shown.Status, shown.Info), ": ")
		found.Awaited = append(found.Awaited, params.Obstacle{Entity: entity, Message: message})
	}
	return nil
}

// failures describes those of the units that are in error.
func (s statusView) failures(members []unitDoc) (failed []params.Obstacle) {
	for _, u := range members {
		if agent := s.shownAgentStatus(unitAgentStatus, u.Name); agent.Status == string(api.StatusError) {
			stderr := s.status(unitAgentStatus, u.Name).Data["stderr"]
			failed = append(failed, params.Obstacle{Entity: "unit " + u.Name, Message: agent.Info, Stderr: stderr})
		}
	}
	return failed
}
