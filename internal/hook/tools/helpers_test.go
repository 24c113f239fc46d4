package tools_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/extend"
	"github.com/plenum-agents/plenum/internal/hook"
	"github.com/plenum-agents/plenum/internal/hook/hooktest"
	"github.com/plenum-agents/plenum/internal/hook/tools"
)

func TestMain(m *testing.M) { hooktest.Main(m) }

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// controller is a small model in memory. Every call fails with err, if it is set.
type controller struct {
	extend.Conn // these tests have no extensions

	err            error
	reads          int // of relation data
	status, app    api.Status
	leaderSettings api.Settings
	version        string
	messages       []api.ActionMessage
	queries        []api.SecretQuery
	downloads      int
}

func (c *controller) RelationData(_ context.Context, bag api.Bag) (api.Settings, error) {
	c.reads++
	switch {
	case bag.Relation == 4:
		return nil, api.ErrNotFound
	case bag.Owner == "other/0":
		return nil, api.ErrUnauthorized
	}
	return api.Settings{"owner": bag.Owner}, c.err
}

func (c *controller) CharmState(context.Context) (api.Settings, error) {
	return api.Settings{"old": "1"}, c.err
}

func (c *controller) MachinePorts(context.Context) (map[string][]api.OpenedPort, error) {
	return map[string][]api.OpenedPort{"app/0": {tcp(80)}, "other/0": {tcp(443)}}, c.err
}

func tcp(port int, endpoints ...string) api.OpenedPort {
	return api.OpenedPort{Range: api.PortRange{Protocol: "tcp", From: port, To: port}, Endpoints: endpoints}
}

func (c *controller) GoalState(context.Context) (api.GoalState, error) {
	since := time.Date(2024, 1, 2, 3, 4, 5, 0, time.UTC)
	return api.GoalState{Units: map[string]api.Status{"app/0": {Code: api.StatusActive, Since: since}}}, c.err
}

func (c *controller) LeaderSettings(context.Context) (api.Settings, error) {
	return c.leaderSettings, c.err
}

func (c *controller) EditLeaderSettings(_ context.Context, edit api.Edit) error {
	c.leaderSettings = edit.Apply(c.leaderSettings)
	return c.err
}

func (c *controller) WorkloadStatus(context.Context) (api.Status, error) { return c.status, c.err }

func (c *controller) SetWorkloadStatus(_ context.Context, status api.Status) error {
	c.status = status
	return c.err
}

func (c *controller) ApplicationStatus(context.Context) (api.ApplicationStatus, error) {
	return api.ApplicationStatus{Status: c.app, Units: map[string]api.Status{"app/0": c.status}}, c.err
}

func (c *controller) SetApplicationStatus(_ context.Context, status api.Status) error {
	c.app = status
	return c.err
}

func (c *controller) SetWorkloadVersion(_ context.Context, version string) error {
	c.version = version
	return c.err
}

func (c *controller) LogAction(_ context.Context, message api.ActionMessage) error {
	c.messages = append(c.messages, message)
	return c.err
}

const (
	modelUUID      = "11111111-1111-4111-8111-111111111111"
	otherModelUUID = "22222222-2222-4222-8222-222222222222"
)

// fixture is the leader app/0, in a hook that is about no relation.
type fixture struct {
	tools.Config
	controller controller
	follower   bool
}

func newFixture() *fixture {
	f := &fixture{controller: controller{status: api.Status{Code: api.StatusUnknown}}}
	f.Config = tools.Config{
		API: &f.controller, APIAddresses: []string{"a:1", "b:2"}, Logging: loggo.NewContext(loggo.TRACE),
		IsLeader: func(context.Context) (bool, error) { return !f.follower, f.controller.err },
		Unit: api.Unit{
			Name: "app/0", Application: "app", Machine: "3", Address: "127.1.2.3",
			Model:     api.Model{Name: "default", UUID: modelUUID, Proxy: api.Proxy{HTTP: "http://proxy"}},
			Charm:     api.Charm{Bindings: []string{"db", "ring", "web"}},
			Relations: []api.Relation{{ID: 2, Key: "app:db pg:sql"}, {ID: 10, RemoteModel: otherModelUUID}},
			Config: map[string]json.RawMessage{
				"port": []byte("8080"), "name": []byte(`"x"`), "unset": []byte("null"),
			},
		},
		Relations: []tools.Relation{
			{ID: 10, Endpoint: "db", Application: "mysql"},
			{ID: 2, Endpoint: "db", Application: "pg", Members: []string{"pg/1", "pg/0"}},
			{ID: 3, Endpoint: "ring", Application: "app", Peer: true},
			{ID: 4, Endpoint: "db", Application: "gone", Broken: true},
		},
	}
	return f
}

// run runs a script, and returns its context and all that it printed, with the
// exit code in brackets unless that is 0.
func (f *fixture) run(t *testing.T, script string) (*tools.Context, string) {
	t.Helper()
	c := tools.NewContext(f.Config)
	result := hooktest.Run(t, hooktest.Runner(t, nil), hook.Job{
		Command: "exec 2>&1; " + script, Env: c.Env(), Tools: c,
	})
	if result.ExitCode != 0 {
		return c, fmt.Sprintf("%s[%d]", result.Stdout, result.ExitCode)
	}
	return c, string(result.Stdout)
}

// check runs each script in a fixture of its own, and compares what it prints.
func check(t *testing.T, prepare func(*fixture), scripts [][2]string) {
	for _, script := range scripts {
		t.Run(script[0], func(t *testing.T) {
			f := newFixture()
			prepare(f)
			_, got := f.run(t, script[0])
			equal(t, got, script[1])
		})
	}
}
