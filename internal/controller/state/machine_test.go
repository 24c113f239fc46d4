package state_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/agent/provider/providertest"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/constraints"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

func look[T any](t *testing.T, c *controllertest.Controller, read func(state.View) (T, error)) T {
	t.Helper()
	value, err := state.Read(c.Model, read)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func wantRefusal(t *testing.T, c *controllertest.Controller, want string, edit func(*state.Txn) error) {
	t.Helper()
	if err := c.Model.Change(t.Context(), edit); !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func allConnected(string) bool { return true }

func fullStatus(v state.View) (params.FullStatus, error) { return v.FullStatus(allConnected), nil }

// failures returns the errors that `plenum wait` would end with.
func failures(v state.View) (string, error) {
	return fmt.Sprint(v.Settlement(allConnected).Errors), nil
}

func TestAMachineGetsItsApplicationsConstraintsThenTheModels(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	url := c.AddCharm("db", controllertest.Files{"manifest.yaml": "bases: [{name: ubuntu, channel: 22.04/stable}]"})
	model, _ := constraints.Parse("mem=1G cores=1 root-disk=8G")
	own, _ := constraints.Parse("cores=4 mem=")
	c.Change(func(t *state.Txn) error {
		t.SetModelConstraints(model)
		return t.Deploy(state.Deployment{Name: "db", Charm: url, Units: 1, Constraints: own})
	})
	m := look(t, c, state.View.Machines).List[0]
	if diff := cmp.Diff(provider.Constraints{Cores: 4, RootDisk: 8192}, m.Constraints); diff != "" ||
		m.Base != "ubuntu@22.04" {
		t.Errorf("the base is %q, and the constraints differ by %s", m.Base, diff)
	}
}

func TestAnOutdatedFailureIsDropped(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	fail := func(t *state.Txn) error { return t.FailMachine(api.MachineFailure{Machine: "0", Message: "no room"}) }
	retry := func(t *state.Txn) error { return t.RetryProvisioning("0") }
	c.Change(func(t *state.Txn) error { _, err := t.AddMachine("", constraints.Value{}); return err })
	wantRefusal(t, c, "not in an error state", retry)
	for i, step := range []func(*state.Txn) error{fail, retry, fail} {
		c.Change(step)
		want := []string{"error", "pending", "pending"}[i]
		if got := look(t, c, fullStatus).Machines["0"].InstanceStatus.Status; got != want {
			t.Errorf("after step %d the status is %s, want %s", i, got, want)
		}
	}
}

func TestTwoMachinesCannotRecordOneInstance(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	record := func(machine string) func(*state.Txn) error {
		return func(t *state.Txn) error { return t.SetInstance(provider.Instance{ID: "i-1", Machine: machine}) }
	}
	for range 2 {
		c.Change(func(t *state.Txn) error { _, err := t.AddMachine("", constraints.Value{}); return err })
	}
	c.Change(record("0"))
	wantRefusal(t, c, `the instance ID "i-1" to both machine 0 and machine 1`, record("1"))
	c.Change(record("0"))
}

// openPorts has app/0 open 22 for all endpoints, 80 for web and 90 for admin.
func openPorts(t *testing.T, c *controllertest.Controller) {
	port := func(n int, endpoints ...string) api.OpenedPort {
		return api.OpenedPort{Range: api.PortRange{Protocol: "tcp", From: n, To: n}, Endpoints: endpoints}
	}
	ports := []api.OpenedPort{port(22), port(80, "web"), port(90, "admin")}
	if err := commitAs(t, c, "app/0", api.Commit{Changes: api.Changes{Ports: &ports}}); err != nil {
		t.Fatal(err)
	}
}

// ingressStep is a change, and the port and source of each of machine 0's rules after it.
type ingressStep struct {
	edit func(*state.Txn) error
	want []string
}

func wantIngress(t *testing.T, c *controllertest.Controller, steps []ingressStep) (last api.Revision) {
	t.Helper()
	for i, step := range steps {
		c.Change(step.edit)
		ingress := look(t, c, state.View.Ingress)
		var got []string
		for _, rule := range ingress.Rules["0"] {
			got = append(got, fmt.Sprint(rule.From, " ", rule.Source))
		}
		if !slices.Equal(got, step.want) || ingress.Revision <= last {
			t.Errorf("step %d: got %q at revision %d, want %q after %d", i, got, ingress.Revision, step.want, last)
		}
		last = ingress.Revision
	}
	return last
}

func TestIngress(t *testing.T) {
	t.Parallel()
	c := controllertest.On(t, &providertest.Fake{})
	c.Deploy("app", 1, controllertest.Files{"metadata.yaml": "name: app\nprovides: {web: http, admin: http}"})
	openPorts(t, c)
	expose := func(endpoint string, cidrs ...string) func(*state.Txn) error {
		return func(t *state.Txn) error { return t.Expose("app", map[string][]string{endpoint: cidrs}) }
	}
	unexpose := func(endpoints ...string) func(*state.Txn) error {
		return func(t *state.Txn) error { return t.Unexpose("app", endpoints) }
	}
	settings := func(key, value string) func(*state.Txn) error {
		return func(t *state.Txn) error { return t.ChangeSettings(map[string]string{key: value}, nil) }
	}
	last := wantIngress(t, c, []ingressStep{
		{settings("metrics-address", ":9100"), nil},
		{expose("admin", "10.0.0.7/8"), []string{"22 10.0.0.0/8", "90 10.0.0.0/8"}},
		{expose("admin", "10.1.0.0/16"), []string{"22 10.1.0.0/16", "90 10.1.0.0/16"}},
		{expose("", "fd00::/8"), []string{"22 10.1.0.0/16", "22 fd00::/8", "80 fd00::/8", "90 10.1.0.0/16"}},
		{unexpose("admin"), []string{"22 fd00::/8", "80 fd00::/8", "90 fd00::/8"}},
		{unexpose(), nil},
		{settings("metrics-allow", "192.0.2.1/32"), []string{"9100 192.0.2.1/32"}},
		{expose("web"), []string{"22 0.0.0.0/0", "22 ::/0", "80 0.0.0.0/0", "80 ::/0", "9100 192.0.2.1/32"}},
	})
	wantRefusal(t, c, `no endpoint "db"`, expose("db"))
	wantRefusal(t, c, `invalid CIDR "10.0.0.1"`, expose("", "10.0.0.1"))
	wantRefusal(t, c, "not exposed by name", unexpose("admin"))

	c.Change(func(t *state.Txn) error {
		return t.SetIngressResult(api.IngressResult{Revision: last, Failures: map[string]string{"0": "quota"}})
	})
	if got := look(t, c, fullStatus).Machines["0"].InstanceStatus; got.Status != "error" || got.Info != "quota" ||
		!strings.Contains(look(t, c, failures), "quota") {
		t.Errorf("the status is %+v, and wait sees %s", got, look(t, c, failures))
	}
	c.Change(unexpose())
	if got := look(t, c, failures); got != "[]" {
		t.Errorf("wait sees %s before the firewaller has caught up", got)
	}
}

func TestAConsumerReachesThePortsOfItsEndpoint(t *testing.T) {
	t.Parallel()
	c := controllertest.On(t, &providertest.Fake{})
	c.Deploy("app", 1, controllertest.Files{"metadata.yaml": "name: app\nprovides: {web: http, admin: http}"})
	openPorts(t, c)
	var link string
	c.Change(func(t *state.Txn) error {
		if err := t.AddOffer("app", "app", []string{"web", "admin"}); err != nil {
			return err
		}
		_, credential, err := t.AddConsumer("app")
		link = credential.Name
		return err
	})
	from := func(sources ...string) func(*state.Txn) error {
		return func(t *state.Txn) error {
			const consumer = "0d5c2e4e-6a53-4f0b-8f36-3f0c5d0a7b11"
			return t.ReceiveFromConsumer(link, api.Side{ModelUUID: consumer, Relations: map[int]api.RelationSide{0: {
				Application: "proxy",
				Endpoint:    api.RemoteEndpoint{Name: "site", Role: "requirer", Interface: "http"},
				Across:      "web", Sources: sources,
			}}})
		}
	}
	wantIngress(t, c, []ingressStep{
		{from("10.0.0.7/32"), []string{"22 10.0.0.7/32", "80 10.0.0.7/32"}},
		{from(), nil},
		{from("10.1.0.0/16"), []string{"22 10.1.0.0/16", "80 10.1.0.0/16"}},
		{func(t *state.Txn) error { return t.DestroyOffer("app", true) }, nil},
	})
}

func TestAUnitAwaitsItsOwnRevisionsProfile(t *testing.T) {
	t.Parallel()
	c := controllertest.On(t, &providertest.Fake{})
	profile := controllertest.Files{"lxd-profile.yaml": "config: {security.nesting: 'true'}"}
	c.Deploy("db", 1, profile)
	c.Deploy("my-db", 0)
	c.AddUnits("my-db", 1, "0")
	report := func(code api.StatusCode) {
		m := look(t, c, state.View.MachineProfiles)[0]
		c.Change(func(t *state.Txn) error {
			return t.SetProfileResult(api.ProfileResult{
				Machine: "0", Instance: m.Instance, Profiles: m.Wanted, Status: api.Status{Code: code, Message: "said"},
			})
		})
	}
	refresh := func(url string, force bool) func(*state.Txn) error {
		return func(t *state.Txn) error {
			return t.SetCharm(params.SetCharmArgs{Application: "db", CharmURL: url, Force: force})
		}
	}
	check := func(what string, awaits bool, wantFailures string) {
		t.Helper()
		message := look(t, c, fullStatus).Applications["db"].Units["db/0"].WorkloadStatus.Info
		if wantedBy(t, c, "db/0").Charm.AwaitsProfile != awaits ||
			strings.Contains(message, "profile not yet applied") != awaits {
			t.Errorf("%s: awaits is not %v; the status says %q", what, awaits, message)
		}
		if got := look(t, c, failures); got != wantFailures || wantedBy(t, c, "my-db/0").Charm.AwaitsProfile {
			t.Errorf("%s: wait sees %s, or the other unit is held too", what, got)
		}
	}
	check("deployed", true, "[]")
	report(api.StatusApplied)
	check("applied", false, "[]")

	forbidden := c.AddCharm("db", controllertest.Files{"lxd-profile.yaml": "config: {limits.cpu: '1'}"})
	wantRefusal(t, c, `contains config value "limits.cpu"; use --force`, refresh(forbidden, false))
	c.Change(refresh(forbidden, true))
	report(api.StatusError)
	check("failed", true, "[{machine 0 said }]")
	c.Change(refresh(c.AddCharm("db"), false))
	check("to be dropped", true, "[]")
	report(api.StatusApplied)
	check("dropped", false, "[]")
}

func TestANewAddressReachesRelations(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	c.Deploy("app", 1, controllertest.Files{"metadata.yaml": "name: app\npeers: {ring: ring}"})
	bag := api.Bag{Relation: wantedBy(t, c, "app/0").Relations[0].ID, Owner: "app/0"}
	own := api.RelationEdit{Bag: bag, Edit: api.Edit{"ingress-address": "vip"}}
	for _, commit := range []api.Commit{
		{Enter: []int{bag.Relation}}, {Changes: api.Changes{Relations: []api.RelationEdit{own}}},
	} {
		if err := commitAs(t, c, "app/0", commit); err != nil {
			t.Fatal(err)
		}
	}
	before := wantedBy(t, c, "app/0").Revision
	c.Change(func(t *state.Txn) error {
		return t.SetInstance(provider.Instance{ID: "instance-0", Machine: "0", Addresses: []string{"10.0.0.2"}})
	})
	got := look(t, c, func(v state.View) (api.Settings, error) { return v.RelationData("app/0", bag) })
	want := api.Settings{"private-address": "10.0.0.2", "ingress-address": "vip", "egress-subnets": "10.0.0.2/32"}
	if diff := cmp.Diff(want, got); diff != "" || wantedBy(t, c, "app/0").Revision == before {
		t.Errorf("the unit was not told, or its bag differs by %s", diff)
	}
}
