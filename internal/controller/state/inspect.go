package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// UnitInfo returns a unit and the data in its relations.
func (v View) UnitInfo(name string) (*params.UnitInfo, error) {
	u, err := v.unit(name)
	if err != nil {
		return nil, err
	}
	app := applications.Value(v, applicationOf(name))
	info := &params.UnitInfo{
		Tag: names.NewUnitTag(name).String(), Life: string(u.Life), Machine: u.Machine,
		Charm:           cmp.Or(u.Charm, app.Charm),
		WorkloadVersion: u.WorkloadVersion, OpenedPorts: u.openedPorts(), Leader: v.mustLead(name) == nil,
		PublicAddress: machines.Value(v, u.Machine).address(),
	}
	for _, r := range v.relationsOf(app) {
		if !v.takesPart(u, r) {
			continue
		}
		own, other := r.sides(app.Name)
		data := params.RelationData{
			ID: r.ID, Endpoint: own.Name, RelatedEndpoint: other.Name, CrossModel: other.Remote != nil,
			ApplicationData: api.Edit{}.Apply(bags.Value(v, bagID(r.ID, other.Application))),
			Units:           map[string]params.UnitRelationData{},
		}
		for number, m := range members.Under(v, bagID(r.ID, other.Application)) {
			if member := other.Application + "/" + number; m.InScope && u.sees(r, m) {
				data.Units[member] = params.UnitRelationData{InScope: true, Data: bags.Value(v, bagID(r.ID, member))}
			}
		}
		info.Relations = append(info.Relations, data)
	}
	return info, nil
}

// History returns the past statuses of a unit, application or machine, oldest first. kind, if set, selects one
// of the entity's statuses.
func (v View) History(tag names.Tag, kind string, filter params.HistoryFilter) (past []params.Status, err error) {
	var kinds []statusKind
	switch tag.(type) {
	case names.UnitTag:
		kinds, err = []statusKind{unitAgentStatus, workloadStatus}, v.exists(tag.Id())
	case names.MachineTag:
		kinds, err = []statusKind{instanceStatus, machineAgentStatus}, v.exists(tag.Id())
	case names.ApplicationTag:
		kinds = []statusKind{applicationStatus}
		_, err = v.application(tag.Id())
	}
	switch {
	case err != nil:
		return nil, err
	case slices.Contains(kinds, statusKind(kind)):
		kinds = []statusKind{statusKind(kind)}
	case len(kinds) == 0 || (kind != "" && kind != tag.Kind()):
		return nil, invalid("%s has no status of the kind %q", names.ReadableString(tag), kind)
	}

	past = []params.Status{}
	for _, k := range kinds {
		inOrder := slices.SortedFunc(values(history.Under(v, k.id(tag.Id()))), func(a, b statusDoc) int {
			return a.Number - b.Number
		})
		for _, doc := range inOrder {
			status := shownStatus(doc.Status)
			status.Kind = string(k)
			past = append(past, status)
		}
	}
	slices.SortStableFunc(past, func(a, b params.Status) int { return a.Since.Compare(b.Since) })
	return filter.Apply(past, time.Now()), nil
}
