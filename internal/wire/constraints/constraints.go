// Package constraints parses and formats machine constraints, such as "cores=2 mem=4G", both as text and as the JSON
// that Juju's clients send.
package constraints

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/plenum-agents/plenum/agent/provider"
)

// Value is a set of constraints. A constraint that is set but empty, as in "mem=", requires nothing and overrides the
// model's constraint.
type Value struct {
	Arch         *string   `json:"arch,omitempty"`
	Cores        *uint64   `json:"cores,omitempty"`
	CPUPower     *uint64   `json:"cpu-power,omitempty"`
	InstanceType *string   `json:"instance-type,omitempty"`
	Mem          *uint64   `json:"mem,omitempty"`       // in MiB
	RootDisk     *uint64   `json:"root-disk,omitempty"` // in MiB
	Tags         *[]string `json:"tags,omitempty"`
	VirtType     *string   `json:"virt-type,omitempty"`
}

// fields returns the constraints of v by name, to read or set.
func (v *Value) fields() map[string]field {
	return map[string]field{
		"arch":          typed[string]{&v.Arch, oneOf("amd64", "arm64", "ppc64el", "riscv64", "s390x"), formatWord},
		"cores":         typed[uint64]{&v.Cores, parseCount, formatCount},
		"cpu-power":     typed[uint64]{&v.CPUPower, parseCount, formatCount},
		"instance-type": typed[string]{&v.InstanceType, parseWord, formatWord},
		"mem":           typed[uint64]{&v.Mem, ParseSize, formatSize},
		"root-disk":     typed[uint64]{&v.RootDisk, ParseSize, formatSize},
		"tags":          typed[[]string]{&v.Tags, parseList, formatList},
		"virt-type":     typed[string]{&v.VirtType, oneOf("container", "virtual-machine"), formatWord},
	}
}

// unsupported are Juju's constraints for things that Plenum does not have.
var unsupported = []string{"allocate-public-ip", "image-id", "instance-role", "root-disk-source", "spaces", "zones"}

// Parse reads constraints from texts, each of which has any number of NAME=VALUE pairs.
func Parse(texts ...string) (v Value, err error) {
	for pair := range strings.FieldsSeq(strings.Join(texts, " ")) {
		name, text, found := strings.Cut(pair, "=")
		if !found {
			return Value{}, fmt.Errorf("invalid constraint %q: expected NAME=VALUE, such as mem=4G", pair)
		}
		if err := v.set(name, text); err != nil {
			return Value{}, err
		}
	}
	return v, nil
}

func (v *Value) set(name, text string) (err error) {
	if name == "cpu-cores" {
		name = "cores"
	}
	fields := v.fields()
	switch f, known := fields[name]; {
	case known:
		err = f.set(text)
	case name != "container" && !slices.Contains(unsupported, name):
		supported := strings.Join(slices.Sorted(maps.Keys(fields)), ", ")
		return fmt.Errorf("unknown constraint %q: expected one of %s", name, supported)
	case text == "":
	case name == "container":
		err = errors.New("containers inside machines are not supported")
	default:
		err = errors.New("it is not supported")
	}
	if err != nil {
		return fmt.Errorf("invalid constraint %q: %w", name+"="+text, err)
	}
	return nil
}

// UnmarshalJSON makes the same checks as Parse. It also accepts the text form, and names with underscores, both of
// which python-libjuju sends.
func (v *Value) UnmarshalJSON(data []byte) (err error) {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*v, err = Parse(text)
		return err
	}
	var object map[string]json.RawMessage
	if err := json.Unmarshal(data, &object); err != nil {
		return fmt.Errorf("invalid constraints: %w", err)
	}
	*v = Value{}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if raw := object[name]; string(raw) != "null" {
			if err := v.set(strings.ReplaceAll(name, "_", "-"), textOf(raw)); err != nil {
				return err
			}
		}
	}
	return nil
}

func textOf(raw json.RawMessage) (text string) {
	var items []json.RawMessage
	switch {
	case json.Unmarshal(raw, &text) == nil:
		return text
	case json.Unmarshal(raw, &items) != nil:
		return string(raw)
	}
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = textOf(item)
	}
	return formatList(texts)
}

// String returns the text that Parse reads, in one canonical form.
func (v Value) String() string {
	var pairs []string
	for name, f := range v.fields() {
		if text, set := f.get(); set {
			pairs = append(pairs, name+"="+text)
		}
	}
	slices.Sort(pairs)
	return strings.Join(pairs, " ")
}

// Among returns those of the given constraint names for which v has a value that is not empty.
func (v Value) Among(names []string) (found []string) {
	for name, f := range v.fields() {
		if text, _ := f.get(); text != "" && slices.Contains(names, name) {
			found = append(found, name)
		}
	}
	slices.Sort(found)
	return found
}

// Or returns v, with each constraint that is not set taken from fallback.
func (v Value) Or(fallback Value) Value {
	return Value{
		Arch:         cmp.Or(v.Arch, fallback.Arch),
		Cores:        cmp.Or(v.Cores, fallback.Cores),
		CPUPower:     cmp.Or(v.CPUPower, fallback.CPUPower),
		InstanceType: cmp.Or(v.InstanceType, fallback.InstanceType),
		Mem:          cmp.Or(v.Mem, fallback.Mem),
		RootDisk:     cmp.Or(v.RootDisk, fallback.RootDisk),
		Tags:         cmp.Or(v.Tags, fallback.Tags),
		VirtType:     cmp.Or(v.VirtType, fallback.VirtType),
	}
}

// ForProvider returns v in the form that a provider takes.
func (v Value) ForProvider() provider.Constraints {
	return provider.Constraints{
		Arch:         strings.Replace(orZero(v.Arch), "ppc64el", "ppc64le", 1),
		Cores:        orZero(v.Cores),
		CPUPower:     orZero(v.CPUPower),
		InstanceType: orZero(v.InstanceType),
		Mem:          orZero(v.Mem),
		RootDisk:     orZero(v.RootDisk),
		Tags:         orZero(v.Tags),
		VirtType:     orZero(v.VirtType),
	}
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}
