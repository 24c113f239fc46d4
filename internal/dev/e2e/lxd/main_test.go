//go:build real

package lxd_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/provider/lxd/lxdtest"
)

func TestMain(m *testing.M) { e2etest.Main(m) }

// site is a controller and its LXD.
type site struct {
	*e2etest.Controller
	t   *testing.T
	lxd *lxdtest.Daemon
}

func bootstrap(t *testing.T, lxd *lxdtest.Daemon, image string) site {
	t.Helper()
	s := site{e2etest.New(t), t, lxd}
	s.Run("bootstrap", "lxd", "--config", "image="+image)
	return s
}

// run runs a subtest on the same controller, and ends the test if the subtest fails.
func (s site) run(name string, test func(site)) {
	if !s.t.Run(name, func(t *testing.T) { test(site{s.For(t), t, s.lxd}) }) {
		s.t.FailNow()
	}
}

// machine is a machine in `plenum status`.
type machine struct {
	Agent        e2etest.State `json:"juju-status"`
	Instance     e2etest.State `json:"machine-status"`
	Modification e2etest.State `json:"modification-status"`
	Container    string        `json:"instance-id"`
	Address      string        `json:"dns-name"`
	Hardware     string
}

// model returns the name of the model's profile and ACL, which is the prefix of each container's name.
func (m machine) model() string { return m.Container[:strings.LastIndex(m.Container, "-")] }

// gatewayOf returns the host's address on a container's bridge.
func gatewayOf(address string) string { return address[:strings.LastIndex(address, ".")] + ".1" }

func (s site) machine(id string, flags ...string) machine {
	s.t.Helper()
	return e2etest.JSON[struct{ Machines map[string]machine }](s.Controller,
		append([]string{"status"}, flags...)...).Machines[id]
}

// charm writes a charm that needs no file of the host's. It logs its hooks in /hooks.
func (s site) charm(name, metadata, script string, more ...e2etest.Files) string {
	dispatch := "#!/bin/sh\nset -eu\nhook=${JUJU_DISPATCH_PATH#*/}\necho $hook >>/hooks\n" + script + "\n"
	return s.Charm(name, metadata, "", append(more, e2etest.Files{"dispatch": dispatch})...)
}

func (s site) lxc(args ...string) string {
	s.t.Helper()
	return s.lxd.LXC(s.t, args...)
}

func (s site) wantEqual(what, got, want string) {
	s.t.Helper()
	if got != want {
		s.t.Fatalf("%s is %q, want %q", what, got, want)
	}
}

func (s site) wantText(text string, parts ...string) {
	s.t.Helper()
	if err := contains(text, parts...); err != nil {
		s.t.Fatal(err)
	}
}

func contains(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("want %q in:\n%s", part, text)
		}
	}
	return nil
}
