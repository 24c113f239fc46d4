package state

import (
	"slices"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// RemovalInfo returns what would go with an application, a unit or a machine if it were removed now.
func (v View) RemovalInfo(tag names.Tag) params.RemovalInfo {
	var info params.RemovalInfo
	var removed []string
	switch tag.Kind() {
	case names.ApplicationTagKind:
		for _, u := range units.Under(v, tag.Id()) {
			removed = append(removed, u.Name)
		}
	case names.UnitTagKind:
		removed = []string{tag.Id()}
	case names.MachineTagKind:
		info.Machine, removed = tag.Id(), slices.Clone(machines.Value(v, tag.Id()).Units)
	}
	for _, name := range removed { // the range does not grow with the list
		removed = append(removed, units.Value(v, name).Subordinates...)
	}
	slices.SortFunc(removed, natural.Compare)
	for _, name := range slices.Compact(removed) {
		if name != tag.Id() {
			info.Units = append(info.Units, params.Entity{Tag: names.NewUnitTag(name).String()})
		}
		for _, id := range units.Value(v, name).Storage {
			storage := params.Entity{Tag: names.NewStorageTag(string(id)).String()}
			info.DestroyedStorage = append(info.DestroyedStorage, storage)
		}
	}
	return info
}
