package state

import (
	"strings"

	"github.com/plenum-agents/plenum/internal/wire/params"
)

// Sequences returns the numbers that the next machine and each application's next unit will get. An application that
// has been removed is included, because its numbers are not used again.
func (v View) Sequences() params.Sequences {
	next := map[string]int{"machine": counters.Value(v, "machine")}
	for name, n := range counters.All(v) {
		if app, ofUnits := strings.CutPrefix(name, "unit/"); ofUnits {
			next["application-"+app] = n
		}
	}
	return params.Sequences{Sequences: next}
}

// ModelMachines returns the machines as a model's description lists them.
func (v View) ModelMachines() (all []params.ModelMachine, _ error) {
	for _, m := range v.allMachines() {
		shown := params.ModelMachine{ID: m.ID, InstanceID: m.Instance.ID}
		shown.Hardware.Cores = m.Instance.Hardware.Cores
		all = append(all, shown)
	}
	return all, nil
}
