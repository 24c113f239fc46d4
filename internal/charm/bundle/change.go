package bundle

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/plenum-agents/plenum/internal/wire/constraints"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// Change is one step of a plan: one of the types in this file. Its String is for the
// user, and never has an option's value, which may be a secret.
type Change interface{ fmt.Stringer }

// Host is an existing machine, or one that the plan adds. The zero value lets the controller add a machine.
type Host struct {
	ID  string
	New int // from 1
}

func (h Host) String() string {
	switch {
	case h.ID != "":
		return "machine " + h.ID
	case h.New > 0:
		return fmt.Sprintf("new machine #%d", h.New)
	}
	return "a machine of its own"
}

// The changes that add to a model.
type (
	// Deploy adds an application with no units. Its exposure, offers and annotations follow.
	Deploy struct {
		Name string
		Application
	}
	// AddMachine adds the machine that later changes know as Host.
	AddMachine struct {
		Host        Host
		For         string // the bundle's machine or unit, which unlike Host is the same in every plan
		Base        string
		Constraints constraints.Value
	}
	// AddUnit adds one unit.
	AddUnit struct {
		Application string
		Host        Host
	}
	// Relate adds a relation.
	Relate struct{ Relation }
	// Consume adds another model's offer.
	Consume struct {
		Name string
		URL  params.OfferURL
	}
	// Offer offers endpoints to other models.
	Offer struct {
		Name, Application string
		Endpoints         []string
	}
	// Expose lets CIDRs reach endpoints, where "" is all.
	Expose struct {
		Application string
		Sources     map[string][]string
	}
	// Annotate sets annotations of an application, or else of a machine.
	Annotate struct {
		Application string
		Machine     Host
		Annotations map[string]string
	}
)

// The changes to an application that the model had already.
type (
	// Refresh moves an application to another charm.
	Refresh struct {
		Application string
		Charm       Charm
		Origin      params.CharmOrigin
		Resources   map[string]Resource

		Storage      map[string]int
		StorageSizes map[string]uint64
	}
	// Attach gives an application a new file for a resource.
	Attach struct {
		Application, Name string
		Resource          Resource
	}
	// Configure sets options.
	Configure struct {
		Application string
		Options     map[string]string
	}
	// Constrain replaces an application's constraints.
	Constrain struct {
		Application string
		Constraints constraints.Value
	}
	// Trust marks an application as trusted.
	Trust struct{ Application string }
)

func (c Charm) String() string { return cmp.Or(c.Path, c.URL) }

func (c Deploy) String() string {
	text := fmt.Sprintf("deploy %s from %s%s", c.Name, c.Charm, inChannel(c.Channel))
	if c.Trust {
		text += ", trusted"
	}
	return text
}

func inChannel(channel string) string {
	if channel == "" {
		return ""
	}
	return " in channel " + channel
}

func (c AddMachine) String() string {
	if asked := strings.TrimSpace(c.Base + " " + c.Constraints.String()); asked != "" {
		return fmt.Sprintf("add %s (%s)", c.Host, asked)
	}
	return fmt.Sprintf("add %s", c.Host)
}

func (c AddUnit) String() string { return fmt.Sprintf("add a unit of %s on %s", c.Application, c.Host) }
func (c Relate) String() string {
	return fmt.Sprintf("integrate %s and %s", c.Relation[0], c.Relation[1])
}
func (c Consume) String() string { return fmt.Sprintf("consume %s as %s", c.URL, c.Name) }

func (c Offer) String() string {
	return fmt.Sprintf("offer %s:%s as %s", c.Application, strings.Join(c.Endpoints, ","), c.Name)
}

func (c Expose) String() string {
	var parts []string
	for _, endpoint := range sortedKeys(c.Sources) {
		subject := strings.TrimSuffix(c.Application+":"+endpoint, ":")
		parts = append(parts, subject+" to "+strings.Join(c.Sources[endpoint], ","))
	}
	return "expose " + strings.Join(parts, " and ")
}

// Args returns the change as the API takes it.
func (c Expose) Args() params.ExposeArgs {
	args := params.ExposeArgs{Application: c.Application, Endpoints: map[string]params.ExposedEndpoint{}}
	for endpoint, cidrs := range c.Sources {
		args.Endpoints[endpoint] = params.ExposedEndpoint{CIDRs: cidrs}
	}
	return args
}

func (c Annotate) String() string {
	keys := strings.Join(sortedKeys(c.Annotations), ", ")
	return fmt.Sprintf("annotate %s: %s", cmp.Or(c.Application, c.Machine.String()), keys)
}

func (c Refresh) String() string {
	return fmt.Sprintf("refresh %s from %s%s", c.Application, c.Charm, inChannel(c.Origin.Channel()))
}

func (c Attach) String() string {
	if c.Resource.Revision != nil {
		return fmt.Sprintf("attach revision %d to %s as %s", *c.Resource.Revision, c.Application, c.Name)
	}
	return fmt.Sprintf("attach %s to %s as %s", c.Resource.Path, c.Application, c.Name)
}

func (c Configure) String() string {
	return fmt.Sprintf("set options of %s: %s", c.Application, strings.Join(sortedKeys(c.Options), ", "))
}

func (c Constrain) String() string {
	return fmt.Sprintf("constrain %s to %s", c.Application, c.Constraints)
}
func (c Trust) String() string { return "trust " + c.Application }
