// Package inventory is an extension that keeps track of a model's machines. Each machine reports its
// facts, the operator says where it stands, and charms read both and say what their units are for.
package inventory

import (
	"encoding/json"
	"errors"

	"github.com/plenum-agents/plenum/agent/extension"
)

// Extension is what the agent and the client are given.
var Extension = extension.New("inventory")

// Facts are what a machine found in one survey.
type Facts struct {
	Survey   int    `json:"survey"`
	Hostname string `json:"hostname"`
	CPUs     int    `json:"cpus"`
	Error    string `json:"error,omitempty"`
}

// Location is where a machine stands.
type Location struct {
	Room string `json:"room"`
	Rack string `json:"rack"`
}

var (
	// survey counts the times that the operator has asked for new facts.
	survey = extension.NewRecord(Extension, "survey", extension.RecordConfig[int]{Owner: extension.Model, Shared: true})
	facts  = extension.NewRecord(Extension, "facts", extension.RecordConfig[Facts]{
		Owner: extension.Machine, Shared: true,
	})
	roles = extension.NewRecord(Extension, "role", extension.RecordConfig[string]{Owner: extension.Unit})

	locations = extension.NewRecord(Extension, "location", extension.RecordConfig[Location]{
		Owner: extension.Machine, Shared: true, Version: 2, Upgrade: upgradeLocation,
	})
)

// upgradeLocation converts format 1, which was the name of the rack alone.
func upgradeLocation(_ int, old json.RawMessage) (Location, error) {
	location := Location{Room: "main"}
	err := json.Unmarshal(old, &location.Rack)
	return location, err
}

func init() {
	extension.NewCheck(Extension, extension.Machine, func(v extension.View, machine string) error {
		wanted, _ := survey.Get(v, "")
		switch found, reported := facts.Get(v, machine); {
		case !reported || found.Survey < wanted:
			return extension.Pending("it has yet to report its facts")
		case found.Error != "":
			return errors.New(found.Error)
		}
		return nil
	})
}
