package providertest

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/plenum-agents/plenum/agent/provider"
)

// capability returns a model's cloud as the interface that its Traits claim.
func capability[T any](m model) T {
	m.t.Helper()
	cloud, ok := m.Cloud.(T)
	if !ok {
		m.t.Fatalf("%T does not implement what its Traits claim", m.Cloud)
	}
	return cloud
}

func (s Suite) testFirewall(t *testing.T) {
	m := s.newModel(t)
	firewall := capability[provider.Firewall](m)
	type byMachine = map[string][]provider.Rule
	m.expectRules(nil)
	m.must("SetRules with no rules and no instance", firewall.SetRules(t.Context(), "0", nil))

	instances := m.start(2)
	web := provider.Rule{Protocol: "tcp", From: 80, To: 80, Source: "0.0.0.0/0"}
	media := provider.Rule{Protocol: "udp", From: 5000, To: 5010, Source: "192.0.2.0/24"}
	ping := provider.Rule{Protocol: "icmp", Source: "198.51.100.7/32"}
	web6 := provider.Rule{Protocol: "tcp", From: 80, To: 80, Source: "::/0"}
	want := byMachine{"0": {web, web6, media}, "1": {web, ping}}
	for range 2 { // a repeat changes nothing
		var group errgroup.Group
		for machine, rules := range want {
			group.Go(func() error { return firewall.SetRules(t.Context(), machine, rules) })
		}
		m.must("SetRules", group.Wait())
		m.expectRules(want)
	}
	s.open(t, m.config).expectRules(want)
	s.newModel(t).expectRules(nil)

	web.Source = "203.0.113.0/24"
	m.must("SetRules", firewall.SetRules(t.Context(), "0", []provider.Rule{web}))
	m.expectRules(byMachine{"0": {web}, "1": want["1"]})

	m.must("StopInstance", m.StopInstance(t.Context(), instances[1].ID))
	m.must("SetRules for a machine whose instance is gone", firewall.SetRules(t.Context(), "1", nil))
	m.expectRules(byMachine{"0": {web}})

	m.must("Destroy", m.Destroy(t.Context()))
	m.expectRules(nil)
}

func (m model) expectRules(want map[string][]provider.Rule) {
	m.t.Helper()
	got, err := capability[provider.Firewall](m).Rules(m.t.Context())
	m.must("Rules", err)
	if !slices.Equal(flatten(got), flatten(want)) {
		m.t.Fatalf("Rules returned %v, and should return %v", got, want)
	}
}

func flatten(byMachine map[string][]provider.Rule) (lines []string) {
	for machine, rules := range byMachine {
		for _, rule := range rules {
			lines = append(lines, fmt.Sprint(machine, rule))
		}
	}
	slices.Sort(lines)
	return lines
}

func (s Suite) testProfiles(t *testing.T) {
	m := s.newModel(t)
	cloud := capability[provider.Profiles](m)
	revision := func(n int) provider.Profile {
		config := map[string]string{"environment.REVISION": strconv.Itoa(n)}
		return provider.Profile{Name: cloud.ProfileName("web", n), Config: config}
	}
	if name := revision(1).Name; name == revision(2).Name || name == cloud.ProfileName("db", 1) {
		t.Fatalf("different charms share the profile name %q", name)
	}
	expect := func(id string, profiles ...provider.Profile) {
		t.Helper()
		want := slices.Clone(cloud.RequiredProfiles())
		for _, profile := range profiles {
			want = append(want, profile.Name)
		}
		got, err := cloud.InstanceProfiles(t.Context(), id)
		m.must("InstanceProfiles", err)
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Fatalf("%s has the profiles %q, and should have %q", id, got, want)
		}
	}

	instances := m.start(2)
	expect(instances[0].ID)
	// The instances share each profile, so one may drop what the other is about to take.
	for _, profiles := range [][]provider.Profile{{revision(1)}, {revision(1)}, {revision(2)}, nil, {revision(1)}} {
		var group errgroup.Group
		for _, instance := range instances {
			group.Go(func() error { return cloud.SetProfiles(t.Context(), instance.ID, profiles) })
		}
		m.must("SetProfiles", group.Wait())
		for _, instance := range instances {
			expect(instance.ID, profiles...)
		}
	}
	m.must("SetProfiles", cloud.SetProfiles(t.Context(), instances[0].ID, nil))
	expect(instances[1].ID, revision(1))

	m.must("StopInstance", m.StopInstance(t.Context(), instances[0].ID))
	if cloud.SetProfiles(t.Context(), instances[0].ID, nil) == nil {
		t.Error("SetProfiles works on an instance that is gone")
	}
}
