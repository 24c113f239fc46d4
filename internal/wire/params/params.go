// Package params is the client API: the methods that the CLI and other Juju clients
// call, and their shapes on the wire. Facades other than Plenum are Juju's, and
// keep its names.
package params

import (
	"strings"

	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// Ping keeps a connection alive.
var Ping = rpc.Method[rpc.None, rpc.None]{Facade: "Pinger", Version: 1, Method: "Ping"}

// Entity is a tag.
type Entity struct {
	Tag string `json:"tag"`
}

// Entities is a list of tags.
type Entities struct {
	Entities []Entity `json:"entities"`
}

// Results has one item for each item of a call's parameters.
type Results[T any] struct {
	Results []T `json:"results"`
}

// Outcome is the error of one item. Clients expect the key to be absent if there is no error.
type Outcome struct {
	Error *rpc.Error `json:"error,omitempty"`
}

// Err returns the item's error, or nil.
func (o Outcome) Err() error {
	if o.Error == nil {
		return nil
	}
	return o.Error
}

// OutcomeOf returns err as an item.
func OutcomeOf(err error) Outcome { return Outcome{Error: rpc.ToError(err)} }

// Result is an item with a value.
type Result[T any] struct {
	Result T `json:"result,omitzero"`
	Outcome
}

// Outcomes is the result of a call whose items have no value.
type Outcomes = Results[Outcome]

// Base is an operating system.
type Base struct {
	Name    string `json:"name"`
	Channel string `json:"channel"`
}

// ParseBase splits a base such as ubuntu@24.04.
func ParseBase(text string) Base {
	name, channel, _ := strings.Cut(text, "@")
	return Base{Name: name, Channel: channel}
}

// String returns the base in the form ubuntu@24.04, without the risk level, such as /stable, that clients may add to
// the channel. The result is empty unless both the name and the channel are set.
func (b Base) String() string {
	track, _, _ := strings.Cut(b.Channel, "/")
	if b.Name == "" || track == "" {
		return ""
	}
	return b.Name + "@" + track
}

// CharmUpload is the response to a POST of a charm's zip to /model/UUID/charms.
type CharmUpload struct {
	URL string `json:"charm-url"`
}
