package charm

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/plenum-agents/plenum/internal/base/yamldoc"
)

// LXDProfile is the content of lxd-profile.yaml: what a charm needs of the
// container that it runs in.
type LXDProfile struct {
	Description string                       `json:"description,omitempty"`
	Config      map[string]string            `json:"config,omitempty"`
	Devices     map[string]map[string]string `json:"devices,omitempty"`
}

// Check refuses the devices and settings that a charm may not ask for. Reading a
// charm does not call it, because an operator may force such a profile. A nil
// profile passes.
func (p *LXDProfile) Check() error {
	if p == nil {
		return nil
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(p.Devices)) {
		kind, typed := p.Devices[name]["type"]
		if typed && !slices.Contains([]string{"unix-char", "unix-block", "gpu", "usb"}, kind) {
			errs = append(errs, fmt.Errorf("invalid lxd-profile.yaml: contains device type %q", kind))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(p.Config)) {
		if strings.HasPrefix(key, "boot") || strings.HasPrefix(key, "limits") || strings.HasPrefix(key, "migration") {
			errs = append(errs, fmt.Errorf("invalid lxd-profile.yaml: contains config value %q", key))
		}
	}
	return errors.Join(errs...)
}

func parseLXDProfile(doc yamldoc.Value) *LXDProfile {
	p := LXDProfile{Description: doc.Get("description").Text(), Config: textMap(doc.Get("config"))}
	for name, v := range doc.Get("devices").Fields() {
		put(&p.Devices, name, textMap(v))
	}
	if p.Config == nil && p.Devices == nil {
		return nil
	}
	return &p
}

func textMap(v yamldoc.Value) map[string]string {
	var texts map[string]string
	for key, field := range v.Fields() {
		put(&texts, key, field.Text())
	}
	return texts
}
