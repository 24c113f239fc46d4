package state

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// checkProfile refuses a charm whose LXD profile asks for too much, unless it is forced.
func checkProfile(c charmDoc, force bool) error {
	if err := c.LXDProfile.Check(); err != nil && !force {
		return invalid("%v; use --force to accept it", err)
	}
	return nil
}

// wantedProfile returns the profile of an application's charm, which is zero if it has none.
func (v View) wantedProfile(app string) api.CharmProfile {
	c := charms.Value(v, applications.Value(v, app).Charm)
	if c.LXDProfile == nil {
		return api.CharmProfile{}
	}
	return api.CharmProfile{
		Application: app, Charm: c.URL, Revision: c.Revision,
		Profile: provider.Profile{Description: c.LXDProfile.Description, Config: c.LXDProfile.Config, Devices: c.LXDProfile.Devices},
	}
}

// wantedProfiles returns those of the charms on a machine, in order of application.
func (v View) wantedProfiles(m machineDoc) (profiles []api.CharmProfile) {
	for _, unit := range m.Units {
		if p := v.wantedProfile(applicationOf(unit)); p.Charm != "" {
			profiles = append(profiles, p)
		}
	}
	slices.SortFunc(profiles, func(a, b api.CharmProfile) int { return cmp.Compare(a.Application, b.Application) })
	return slices.CompactFunc(profiles, func(a, b api.CharmProfile) bool { return a.Application == b.Application })
}

// profilesKey is equal for two lists that come from the same charms.
func profilesKey(profiles []api.CharmProfile) (key string) {
	for _, p := range profiles {
		key += fmt.Sprintf("%s=%s ", p.Application, p.Charm)
	}
	return key
}

// awaitsProfile reports whether a machine has yet to get the profile of an
// application's charm, or to lose that of an earlier one.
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

// profileState says whether a machine's profiles are as wanted, and if not, why they
// could not be. An error is left out once the charms have changed since.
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

// MachineProfiles returns the machines that have an instance which takes profiles.
func (v View) MachineProfiles() (all []api.MachineProfiles, _ error) {
	for _, m := range v.allMachines() {
		if m.TakesProfiles && m.Life != api.Dead {
			all = append(all, api.MachineProfiles{Machine: m.ID, Instance: m.Instance.ID, Wanted: v.wantedProfiles(m), Applied: m.Profiles, Status: v.status(modificationStatus, m.ID).Code})
		}
	}
	return all, nil
}

// SetProfileResult records how far the mutater has got with a machine. It is dropped if
// the machine has lost that instance since.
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
