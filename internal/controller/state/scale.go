package state

import (
	"cmp"
	"slices"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/base/natural"
)

// Scale sets the number of an application's alive units to *to plus by. If to is nil, it adds by to the current
// number. New units get new machines, and the newest units are removed first.
func (t *Txn) Scale(name string, to *int, by int) error {
	app, err := t.aliveApplication(name)
	if err != nil {
		return err
	}
	var alive []string
	for _, u := range units.Under(t, name) {
		if u.Life == api.Alive {
			alive = append(alive, u.Name)
		}
	}
	switch wanted := *cmp.Or(to, new(len(alive))) + by; {
	case app.Subordinate:
		return invalid("%q is a subordinate: it has one unit for each principal unit", name)
	case wanted < 0:
		return invalid("cannot scale %q to %d units", name, wanted)
	case wanted > len(alive):
		_, err = t.AddUnits(name, wanted-len(alive), nil)
	default:
		slices.SortFunc(alive, natural.Compare)
		for _, unit := range alive[wanted:] {
			t.destroyUnit(unit, false)
		}
	}
	return err
}
