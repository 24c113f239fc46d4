package bundle

import (
	"maps"
	"slices"

	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/wire/constraints"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// DescribeModel asks a controller for a Model.
var DescribeModel = rpc.Method[rpc.None, Model]{Facade: "Plenum", Version: 1, Method: "DescribeModel"}

// Model is the part of a model's state that a bundle can describe. It leaves out what is being removed.
type Model struct {
	Charms       map[string]Charm       `json:"charms"` // all that it has, by URL
	Applications map[string]Application `json:"applications"`
	Machines     map[string]Machine     `json:"machines"`
	Saas         map[string]Saas        `json:"saas"`
	Relations    []Relation             `json:"relations"`

	// Leaving names the applications and saas that are being removed.
	Leaving []string `json:"leaving"`

	DefaultBase string `json:"default-base"`
	Manual      bool   `json:"manual"` // its provider cannot start machines
}

// Charm is a charm in the model, on disk or on the hub.
type Charm struct {
	charm.Charm
	SHA256 string `json:"sha256"`

	// One of these is set.
	URL  string `json:"url"`
	Path string `json:"-"`
}

// Resource is a file in the model, on disk or on the hub.
type Resource struct {
	SHA256 string `json:"sha256"`
	Path   string `json:"-"`

	Revision *int `json:"revision,omitempty"` // on the hub, if it is from there
}

// Application is an application, as it is or as a bundle wants it.
type Application struct {
	Charm       Charm               `json:"charm"`
	Channel     string              `json:"channel,omitempty"` // in full, for a charm from the hub
	Base        string              `json:"base"`
	Constraints constraints.Value   `json:"constraints"`
	Options     map[string]string   `json:"options"` // those that are set, as canonical text
	Trust       bool                `json:"trust"`
	Storage     map[string]int      `json:"storage"`
	Resources   map[string]Resource `json:"resources"`
	Annotations map[string]string   `json:"annotations"`
	Exposed     map[string][]string `json:"exposed"` // CIDRs by endpoint, where "" is all
	Offers      map[string][]string `json:"offers"`  // endpoints by offer

	// StorageSizes has the size in MiB of each entry of Storage that was given one.
	StorageSizes map[string]uint64 `json:"storage-sizes,omitempty"`

	// Units has the machine of each unit in the model, oldest first. A subordinate has none.
	Units []string `json:"units"`
}

// Machine is the base, constraints and annotations that were requested for a machine.
type Machine struct {
	Base        string            `json:"base"`
	Constraints constraints.Value `json:"constraints"`
	Annotations map[string]string `json:"annotations"`
}

// Saas is a consumed offer.
type Saas struct {
	URL       string           `json:"url"`
	Endpoints []charm.Endpoint `json:"endpoints"`
}

// Relation is two endpoints, each APP:NAME. If one side is an offer whose endpoints are
// unknown, either side may be a bare APP.
type Relation [2]string

// bases has the base of each Ubuntu release that Juju's clients know by its series.
var bases = map[string]string{
	"xenial": "ubuntu@16.04", "bionic": "ubuntu@18.04", "focal": "ubuntu@20.04",
	"jammy": "ubuntu@22.04", "noble": "ubuntu@24.04",
}

// KnownBases returns the bases that have a series, oldest first.
func KnownBases() []string { return slices.Sorted(maps.Values(bases)) }

// BaseOf returns the base that a series names, or "" if clients know of none.
func BaseOf(series string) string { return bases[series] }

// Series returns the code name of a base, or "" if clients know of none.
func Series(base string) string {
	for series, known := range bases {
		if known == base {
			return series
		}
	}
	return ""
}
