package providertest

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/plenum-agents/plenum/agent/provider"
)

// Suite is the conformance suite. It makes models of its own, starts a few instances in
// each, and destroys them. It tests the capabilities that the provider's Traits claim.
//
// In place of plenumd, instances are given a shell script that checks its agent.conf.
type Suite struct {
	Provider provider.Provider

	// Settings are given to each model that the suite creates.
	Settings map[string]string

	// NoAgents says that the provider only pretends to start agents, as a [Fake] does.
	NoAgents bool
}

// Run runs the suite, as subtests of t.
func (s Suite) Run(t *testing.T) {
	traits := s.Provider.Traits()
	run := func(name string, applies bool, test func(*testing.T)) {
		if applies {
			t.Run(name, test)
		}
	}
	run("empty model", true, s.testEmptyModel)
	run("manual", traits.Manual, s.testManual)
	run("start and stop", !traits.Manual, s.testStartAndStop)
	run("models are apart", !traits.Manual, s.testModelsAreIsolated)
	run("failed start", !traits.Manual && !s.NoAgents, s.testFailedStart)
	run("firewall", traits.Firewall, s.testFirewall)
	run("profiles", traits.Profiles, s.testProfiles)
}

func (s Suite) testEmptyModel(t *testing.T) {
	m, traits := s.newModel(t), s.Provider.Traits()
	m.must("Validate of an unchanged config", s.Provider.Validate(m.config, &m.config))
	if _, has := m.Cloud.(provider.Firewall); has != traits.Firewall {
		t.Errorf("Traits.Firewall is %v, but the cloud implements Firewall: %v", traits.Firewall, has)
	}
	if _, has := m.Cloud.(provider.Profiles); has != traits.Profiles {
		t.Errorf("Traits.Profiles is %v, but the cloud implements Profiles: %v", traits.Profiles, has)
	}
	m.expect()
	m.must("Destroy of a model with no instances", m.Destroy(t.Context()))
}

func (s Suite) testManual(t *testing.T) {
	m := s.newModel(t)
	if _, err := m.StartInstance(t.Context(), m.params("0", workingAgent)); err == nil {
		t.Error("Traits.Manual is set, but StartInstance works")
	}
	m.expect()
}

func (s Suite) testStartAndStop(t *testing.T) {
	m := s.newModel(t)
	started := m.start(2)
	if started[0].ID == started[1].ID {
		t.Fatalf("two instances have the ID %q", started[0].ID)
	}
	m.expect(started...)
	s.open(t, m.config).expect(started...) // as after a restart of the controller

	m.must("StopInstance", m.StopInstance(t.Context(), started[0].ID))
	m.must("StopInstance of an instance that is gone", m.StopInstance(t.Context(), started[0].ID))
	m.expect(started[1])
	m.expect(m.start(1)[0], started[1]) // the stopped instance's machine gets a new one

	m.must("Destroy", m.Destroy(t.Context()))
	m.expect()
	m.must("a second Destroy", m.Destroy(t.Context()))
}

func (s Suite) testModelsAreIsolated(t *testing.T) {
	ours, theirs := s.newModel(t), s.newModel(t)
	our, their := ours.start(1)[0], theirs.start(1)[0]
	ours.expect(our)
	_ = ours.StopInstance(t.Context(), their.ID) // it may refuse, find nothing, or have that ID itself
	ours.must("Destroy", ours.Destroy(t.Context()))
	theirs.expect(their)
}

func (s Suite) testFailedStart(t *testing.T) {
	m := s.newModel(t)
	_, err := m.StartInstance(t.Context(), m.params("0", brokenAgent))
	if err == nil || !strings.Contains(err.Error(), "the agent is broken") {
		t.Fatalf("StartInstance of an agent that fails returned %v, but the error should include the agent's output",
			err)
	}
	left, err := m.Instances(t.Context())
	m.must("Instances", err)
	for _, instance := range left {
		if instance.Machine != "0" {
			t.Errorf("the instance left by the failed start of machine 0 is listed for machine %q", instance.Machine)
		}
		m.must("StopInstance", m.StopInstance(t.Context(), instance.ID))
	}
	m.expect(m.start(1)...)
}

// model is an open cloud under test.
type model struct {
	provider.Cloud
	t      *testing.T
	config provider.Config
}

// newModel opens a new model. All models have the same name, which must not make them clash.
func (s Suite) newModel(t *testing.T) model {
	t.Helper()
	var id [16]byte
	rand.Read(id[:])
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	uuid := fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
	m := s.open(t, provider.Config{
		Type: "conformance", ModelUUID: uuid, ModelName: "conformance", Settings: s.Settings,
	})
	t.Cleanup(func() { m.must("Destroy", m.Destroy(context.WithoutCancel(t.Context()))) })
	return m
}

func (s Suite) open(t *testing.T, config provider.Config) model {
	t.Helper()
	m := model{t: t, config: config}
	m.must("Validate", s.Provider.Validate(config, nil))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel() // a cloud outlives the call that opened it
	var err error
	m.Cloud, err = s.Provider.Open(ctx, config)
	m.must("Open", err)
	return m
}

func (m model) must(what string, err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatalf("%s: %v", what, err)
	}
}

// The scripts that stand in for plenumd.
const (
	workingAgent = `#!/bin/sh
case "$1 $2 $3" in
"install machine ") config=- ;;
"start machine --data-dir") config=$4/agent.conf
	[ "$(stat -c %a "$config")" = 600 ] || { echo "$config must have the mode 0600" >&2; exit 1; } ;;
*) echo "plenumd $* starts no machine agent" >&2; exit 1 ;;
esac
grep -q 'tag: machine-' "$config" || { echo "the agent was not given its config" >&2; exit 1; }
[ -x "$(dirname "$0")/plenum-hook" ] || { echo "no plenum-hook beside $0" >&2; exit 1; }
`
	brokenAgent = "#!/bin/sh\necho the agent is broken >&2\nexit 1\n"
)

func (m model) params(machine, script string) provider.StartParams {
	dir := m.t.TempDir()
	for _, name := range []string{"plenumd", "plenum-hook"} {
		m.must("writing "+name, os.WriteFile(filepath.Join(dir, name), []byte(script), 0o755))
	}
	config := fmt.Sprintf("tag: machine-%s\nmodel-uuid: %s\n", machine, m.config.ModelUUID)
	return provider.StartParams{Machine: machine, AgentConfig: []byte(config), Binaries: dir}
}

// start starts instances for the first n machines, all at once.
func (m model) start(n int) []provider.Instance {
	m.t.Helper()
	var params []provider.StartParams
	for i := range n { // before any fork, which would hold a script open for writing
		params = append(params, m.params(strconv.Itoa(i), workingAgent))
	}
	instances := make([]provider.Instance, n)
	var group errgroup.Group
	for i := range n {
		group.Go(func() (err error) {
			instances[i], err = m.StartInstance(m.t.Context(), params[i])
			return err
		})
	}
	m.must("StartInstance", group.Wait())
	for i, instance := range instances {
		if instance.ID == "" || instance.Machine != params[i].Machine ||
			instance.State != "" || len(instance.Addresses) == 0 {
			m.t.Fatalf("machine %d got %+v, which should have an ID, that machine, an address and no state",
				i, instance)
		}
		_, err := netip.ParseAddr(instance.Addresses[0])
		m.must("the instance's address", err)
	}
	return instances
}

// expect checks that the model has these instances and no others.
func (m model) expect(want ...provider.Instance) {
	m.t.Helper()
	got, err := m.Instances(m.t.Context())
	m.must("Instances", err)
	if got, want := describe(got), describe(want); !slices.Equal(got, want) {
		m.t.Fatalf("Instances returned\n%s\nand should return\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func describe(instances []provider.Instance) (lines []string) {
	for _, instance := range instances {
		lines = append(lines, fmt.Sprintf("%+v", instance))
	}
	slices.Sort(lines)
	return lines
}
