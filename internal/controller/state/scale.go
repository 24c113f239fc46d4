package state

import (
	"cmp"
	"slices"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/base/natural"
)

// Scale gives an application a number of living units, which is what it has now if to is
// nil, plus by. New units get new machines, and the newest are the first to go.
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
		return invalid("%q is a subordinate: it has a unit for each of its principals'", name)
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
