package charmhub

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	// DefaultArchitecture is asked for when the caller names none.
	DefaultArchitecture = "amd64"

	anyValue    = "all" // in a field of a base that the hub sends, it matches every value
	unknownBase = "NA"  // as the name and channel of a base, it asks the hub to suggest one
)

// defaultBase is preferred when the caller names no base and the revision supports several.
var defaultBase = Base{Name: "ubuntu", Channel: "24.04"}

// Base is an operating system on one architecture.
type Base struct {
	Architecture string `json:"architecture"` // such as amd64
	Name         string `json:"name"`         // such as ubuntu
	Channel      string `json:"channel"`      // such as 24.04
}

var systemPattern = regexp.MustCompile(`^([a-z][a-z0-9-]*)@([0-9a-z.]+)(?:/[a-z]+)?$`)

// ParseBase reads a system such as ubuntu@24.04, or "" for none. The architecture may be empty too.
func ParseBase(system, architecture string) (Base, error) {
	if architecture == "ppc64le" { // Go's name for it
		architecture = "ppc64el"
	}
	if system == "" {
		return Base{Architecture: architecture}, nil
	}
	match := systemPattern.FindStringSubmatch(system)
	if match == nil {
		return Base{}, fmt.Errorf("invalid base %q: expected one such as ubuntu@24.04", system)
	}
	return Base{Architecture: architecture, Name: match[1], Channel: match[2]}, nil
}

// System returns the base without its architecture, such as ubuntu@24.04. It is "" if any system will do.
func (b Base) System() string {
	if b.Name == "" || b.Name == anyValue || b.Channel == anyValue {
		return ""
	}
	return b.Name + "@" + b.Channel
}

// String returns the base as messages show it, such as "ubuntu@24.04 on amd64".
func (b Base) String() string {
	system := cmp.Or(b.System(), "any base")
	if b.Architecture == "" || b.Architecture == anyValue {
		return system
	}
	return system + " on " + b.Architecture
}

// Covers reports whether something built for b runs on wanted. The empty fields of wanted match anything.
func (b Base) Covers(wanted Base) bool {
	matches := func(has, wants string) bool { return wants == "" || has == anyValue || has == wants }
	return matches(b.Architecture, wanted.Architecture) && matches(b.Name, wanted.Name) &&
		matches(b.Channel, wanted.Channel)
}

// supports reports whether any of the bases covers wanted. No bases at all means no limits.
func supports(bases []Base, wanted Base) bool {
	return len(bases) == 0 || slices.ContainsFunc(bases, func(b Base) bool { return b.Covers(wanted) })
}

// chooseBase completes wanted, if it names no system, with one of bases.
func chooseBase(bases []Base, wanted Base) Base {
	if wanted.Name != "" {
		return wanted
	}
	chosen := wanted
	for _, b := range bases {
		if b.Covers(wanted) && b.System() != "" && (chosen.Name == "" || b.System() == defaultBase.System()) {
			chosen.Name, chosen.Channel = b.Name, b.Channel
		}
	}
	return chosen
}

func listBases(bases []Base) string {
	var texts []string
	for _, b := range bases {
		texts = append(texts, b.String())
	}
	return strings.Join(texts, ", ")
}
