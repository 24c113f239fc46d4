//go:build real

package lxd_test

import (
	"strings"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

func testProfiles(s site) {
	m := s.machine("0")
	revision := func(profile string) string {
		// Each hook that comes with a revision notes whether that has its device.
		const script = `case $hook in
		install|upgrade-charm) echo $hook $(ls /dev/gadget-* 2>/dev/null) >>/gadgets ;; esac`
		return s.charm("tool", "", script, e2etest.Files{"lxd-profile.yaml": profile})
	}
	device := func(name string) string {
		return "devices: {" + name + ": {type: unix-char, source: /dev/null, path: /dev/gadget-" + name + "}}"
	}
	want := func(status string, suffixes ...string) {
		s.t.Helper()
		names := []string{"default", m.model()}
		for _, suffix := range suffixes {
			names = append(names, m.model()+suffix)
		}
		s.wantEqual("the modification status", s.machine("0").Modification.Current, status)
		s.wantEqual("the profiles", strings.Trim(s.lxc("list", m.Container, "--format=csv", "--columns=P"), `"`),
			strings.Join(names, "\n"))
		if all := s.lxd.Inventory(s.t); strings.Count(all, "profiles/"+m.model()+"-") != len(suffixes) {
			s.t.Fatalf("want no charm profiles but %q in:\n%s", suffixes, all)
		}
	}
	want("")

	held := e2etest.Wrench(s.t, s.Agent("controller").DataDir, "apply-profiles", "hold")
	s.Run("deploy", revision(device("a")), "--to", "0")
	held.AwaitReached()
	e2etest.Eventually(s.t, func() error {
		return contains(s.Unit("tool/0").Workload.Message, "required charm profile not yet applied")
	})
	want("idle")
	held.Remove()
	s.Wait()
	want("applied", "-tool-0")
	s.wantText(s.Run("status", "--format", "yaml"), "lxd-profiles:", m.model()+"-tool-0:")

	// LXD refuses this one, so none of its hooks run.
	s.Run("refresh", "tool", "--path", revision("config: {no.such.key: '1'}"))
	s.Refuse("no.such.key", "wait")
	s.wantText(s.Run("status"), "no.such.key")
	want("error", "-tool-0")

	s.Do("refresh", "tool", "--path", revision(device("b")))
	want("applied", "-tool-2")
	s.Do("refresh", "tool", "--path", revision("description: nothing any more"))
	want("applied")
	s.wantEqual("what the hooks saw", s.Exec("tool/0", "cat /gadgets"),
		"install /dev/gadget-a\nupgrade-charm /dev/gadget-b\nupgrade-charm")
	s.Do("remove-application", "tool", "--no-prompt")
}
