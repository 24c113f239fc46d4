package state

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// checkProfile refuses a charm whose LXD profile has settings that are not allowed, unless force is set.
func checkProfile(c charmDoc, force bool) error {
	if err := c.LXDProfile.Check(); err != nil && !force {
		return invalid("%v; use --force to accept it", err)
	}
	return nil
}

// wantedProfile returns the LXD profile of an application's charm, or the zero value if the charm has none.
func (v View) wantedProfile(app string) api.CharmProfile {
	c := charms.Shared(v, applications.Shared(v, app).Charm)
	if c.LXDProfile == nil {
		return api.CharmProfile{}
	}
	return api.CharmProfile{
		Application: app, Charm: c.URL, Revision: c.Revision,
		Profile: provider.Profile{
			Description: c.LXDProfile.Description, Config: c.LXDProfile.Config, Devices: c.LXDProfile.Devices,
		},
	}
}

// wantedProfiles returns the profiles of the charms on a machine, sorted by application.
func (v View) wantedProfiles(m machineDoc) (profiles []api.CharmProfile) {
	for _, unit := range m.Units {
		if p := v.wantedProfile(applicationOf(unit)); p.Charm != "" {
			profiles = append(profiles, p)
		}
	}
	slices.SortFunc(profiles, func(a, b api.CharmProfile) int { return cmp.Compare(a.Application, b.Application) })
	return slices.CompactFunc(profiles, func(a, b api.CharmProfile) bool { return a.Application == b.Application })
}

// profilesKey returns a string that is equal for two lists of profiles from the same charms.
func profilesKey(profiles []api.CharmProfile) (key string) {
	for _, p := range profiles {
		key += fmt.Sprintf("%s=%s ", p.Application, p.Charm)
	}
	return key
}

// awaitsProfile reports whether a machine still lacks the profile of an application's charm, or still has the
// profile of an earlier charm.
func (v View) awaitsProfile(m machineDoc, app string) bool {
	if !m.TakesProfiles {
		return false
	}
	var applied string
	for _, p := range m.Profiles {
		if p.Application == app {
			applied = p.Charm
		}
	}
	return applied != v.wantedProfile(app).Charm
}

// profileState reports whether a machine has the wanted profiles, and if not, why applying them failed. It
// ignores a failure if the charms have changed since.
func (v View) profileState(m machineDoc) (done bool, failure api.Status) {
	if !m.TakesProfiles {
		return true, api.Status{}
	}
	wanted, status := profilesKey(v.wantedProfiles(m)), v.status(modificationStatus, m.ID)
	if status.Code == api.StatusError && status.Data["charms"] == wanted {
		return false, status
	}
	return wanted == profilesKey(m.Profiles), api.Status{}
}

// MachineProfiles returns the wanted and applied profiles of each machine whose instance supports profiles.
func (v View) MachineProfiles() (all []api.MachineProfiles, _ error) {
	for _, m := range v.allMachines() {
		if m.TakesProfiles && m.Life != api.Dead {
			all = append(all, api.MachineProfiles{
				Machine: m.ID, Instance: m.Instance.ID, Wanted: v.wantedProfiles(m), Applied: m.Profiles,
				Status: v.status(modificationStatus, m.ID).Code,
			})
		}
	}
	return all, nil
}

// SetProfileResult records the instance-mutater's result for a machine. It ignores a result for an instance
// that the machine no longer has.
func (t *Txn) SetProfileResult(result api.ProfileResult) error {
	m, found := machines.Get(t, result.Machine)
	if !found || m.Instance.ID != result.Instance {
		return nil
	}
	switch result.Status.Code {
	case api.StatusApplied:
		m.Profiles = result.Profiles
		machines.Put(t, m.ID, m)
		for _, unit := range m.Units {
			t.stamp(agentScope(unit))
		}
	case api.StatusError:
		result.Status.Data = map[string]string{"charms": profilesKey(result.Profiles)}
	}
	return t.setStatus(modificationStatus, m.ID, result.Status)
}

func (m machineDoc) shownProfiles() map[string]params.LXDProfile {
	shown := map[string]params.LXDProfile{}
	for _, p := range m.Profiles {
		shown[p.Name] = params.LXDProfile{Description: p.Description, Config: p.Config, Devices: p.Devices}
	}
	return shown
}
