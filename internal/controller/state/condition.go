package state

import (
	"fmt"
	"slices"
	"strings"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// ConditionChecker follows whether a condition holds in one model. After its first check, it reads again only the
// units that a change concerns. It has the limits of a [store.Follower].
type ConditionChecker struct {
	condition params.StatusCondition
	connected Presence
	units     *store.Follower

	workloads map[string]params.Status // by unit, as status shows them

	// ranked has the units of each application that the condition mentions: for each severity, from that of an error
	// on, their names in order.
	ranked map[string][][]string
}

// NewConditionChecker returns a checker that has yet to read its model.
func NewConditionChecker(condition params.StatusCondition, connected Presence) (*ConditionChecker, error) {
	known := append([]string{string(api.StatusError)}, params.WorkloadStates...)
	for _, status := range condition.Statuses {
		if !slices.Contains(known, status) {
			return nil, invalid("invalid status %q, expected one of %s", status, strings.Join(known, ", "))
		}
	}
	c := &ConditionChecker{
		condition: condition, connected: connected, units: units.Follow(),
		workloads: map[string]params.Status{}, ranked: map[string][][]string{},
	}
	for _, name := range condition.Names {
		app, number, isUnit := strings.Cut(name, "/")
		if isUnit && number != "leader" && !names.IsValidUnit(name) {
			return nil, invalid("invalid unit name %q", name)
		}
		c.ranked[app] = make([][]string, len(workloadCodes)+1)
	}
	return c, nil
}

// Check lists what keeps the condition from holding. The caller names the agents that have connected or disconnected
// since the last check.
func (c *ConditionChecker) Check(v View, cameOrWent []string) (found params.Settlement, err error) {
	c.units.Update(v, cameOrWent, c.updateUnit)
	for _, name := range c.condition.Names {
		app, number, isUnit := strings.Cut(name, "/")
		if _, err := v.application(app); err != nil {
			return found, err
		}
		entity, unit := "unit "+name, name
		if number == "leader" {
			unit = leaders.Value(v, app).Unit
		}
		shown, exists := c.workloads[unit]
		failed := []string{unit}
		if !isUnit {
			entity, failed = "application "+name, c.ranked[app][0]
			shown, exists = v.shownApplicationStatus(app, c.worst(app)), true
		}

		hasStatus := slices.Contains(c.condition.Statuses, shown.Status)
		switch {
		case !exists: // a leader or a subordinate may be yet to come
			found.Awaited = append(found.Awaited, params.Obstacle{Entity: entity, Message: "there is no such unit"})
		case (hasStatus || len(c.condition.Statuses) == 0) && strings.Contains(shown.Info, c.condition.Message):
		case shown.Status == string(api.StatusError) && !hasStatus:
			for _, unit := range failed {
				found.Errors = append(found.Errors, params.Obstacle{
					Entity: "unit " + unit, Message: c.workloads[unit].Info,
					Stderr: v.status(unitAgentStatus, unit).Data["stderr"],
				})
			}
		default:
			message := strings.TrimSuffix(fmt.Sprintf("it is %s: %s", shown.Status, shown.Info), ": ")
			found.Awaited = append(found.Awaited, params.Obstacle{Entity: entity, Message: message})
		}
	}
	return found, nil
}

func (c *ConditionChecker) updateUnit(r *store.Reader, name string, exists bool) {
	ranked, mentioned := c.ranked[applicationOf(name)]
	if !mentioned {
		return
	}
	if old, known := c.workloads[name]; known {
		peers := &ranked[severity(old)+1]
		at, _ := slices.BinarySearch(*peers, name)
		*peers = slices.Delete(*peers, at, at+1)
		delete(c.workloads, name)
	}
	if !exists {
		return
	}
	u := units.Value(r, name)
	s := statusView{View: View{r}, machines: map[string]machineDoc{u.Machine: machines.Value(r, u.Machine)}}
	s.connected = func(agent string) bool {
		r.DependOn(agent)
		return c.connected(agent)
	}
	c.workloads[name] = s.unit(u).WorkloadStatus
	peers := &ranked[severity(c.workloads[name])+1]
	at, _ := slices.BinarySearch(*peers, name)
	*peers = slices.Insert(*peers, at, name)
}

// worst returns the most severe status among an application's units, or nil if it has no units.
func (c *ConditionChecker) worst(app string) *params.Status {
	for _, peers := range c.ranked[app] {
		if len(peers) > 0 {
			return new(c.workloads[peers[0]])
		}
	}
	return nil
}
