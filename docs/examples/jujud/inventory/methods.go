package inventory

import (
	"maps"

	"github.com/plenum-agents/plenum/agent/extension"
)

type none = extension.None

// Machine is all that is known of one machine.
type Machine struct {
	ID string `json:"id"`
	Facts
	Location
}

// Listing is the whole inventory.
type Listing struct {
	Machines []Machine         `json:"machines"`
	Roles    map[string]string `json:"roles"` // by unit
}

func describe(v extension.View, id string) Machine {
	m := Machine{ID: id}
	m.Facts, _ = facts.Get(v, id)
	m.Location, _ = locations.Get(v, id)
	return m
}

var list = extension.NewRead(Extension, "list", extension.User, func(v extension.View, _ none) (Listing, error) {
	listing := Listing{Machines: []Machine{}, Roles: maps.Collect(roles.All(v))}
	for id := range facts.All(v) {
		listing.Machines = append(listing.Machines, describe(v, id))
	}
	return listing, nil
})

type placement struct {
	Machine  string   `json:"machine"`
	Location Location `json:"location"`
}

var locate = extension.NewWrite(Extension, "locate", extension.User, func(t extension.Txn, p placement) error {
	locations.Put(t, p.Machine, p.Location)
	return nil
})

var startSurvey = extension.NewWrite(Extension, "start-survey", extension.User, func(t extension.Txn, _ none) error {
	last, _ := survey.Get(t.View, "")
	survey.Put(t, "", last+1)
	return nil
})

var wantedSurvey = extension.NewRead(Extension, "wanted-survey", extension.MachineAgent,
	func(v extension.View, _ none) (int, error) {
		wanted, _ := survey.Get(v, "")
		return wanted, nil
	})

var report = extension.NewWrite(Extension, "report", extension.MachineAgent, func(t extension.Txn, found Facts) error {
	facts.Put(t, t.Own(extension.Machine), found)
	return nil
})

var ownMachine = extension.NewRead(Extension, "own-machine", extension.UnitAgent,
	func(v extension.View, _ none) (Machine, error) { return describe(v, v.Own(extension.Machine)), nil })

var setRole = extension.NewWrite(Extension, "set-role", extension.UnitAgent, func(t extension.Txn, role string) error {
	roles.Put(t, t.Own(extension.Unit), role)
	return nil
})
