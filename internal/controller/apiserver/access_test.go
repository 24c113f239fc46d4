package apiserver_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/coder/websocket/wsjson"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func TestAgentTouchesOnlyItsOwn(t *testing.T) {
	t.Parallel()
	c, ctx := controllertest.New(t), t.Context()
	c.Deploy("app", 2, controllertest.Files{"metadata.yaml": "name: app\npeers: {ring: {interface: ring}}"})
	c.Deploy("outsider", 1)
	var action string
	c.Change(func(t *state.Txn) (err error) {
		action, err = t.EnqueueCommand("app/1", "true", 0)
		return err
	})
	machine, unit, leader := c.Dial("0").Machine(), c.Dial("app/0").Unit(), c.Dial("app/1").Unit()
	if won, err := leader.ClaimLeadership(ctx, time.Minute); !won {
		t.Fatal(err)
	}
	status := func() string {
		full, err := params.GetFullStatus.Call(ctx, c.User(), rpc.None{})
		must(t, err)
		text, _ := json.Marshal(full.Applications)
		return string(text)
	}
	before := status()

	// The end of an action that is not the unit's is ignored, which StartAction shows below.
	must(t, unit.Commit(ctx, api.Commit{
		Progress: api.Progress{Sequence: 1}, Enter: []int{0}, Action: &api.ActionResult{ID: action},
	}))
	editBag := func(owner string) error {
		edit := api.RelationEdit{Bag: api.Bag{Owner: owner}, Edit: api.Edit{"k": "v"}}
		return unit.Commit(ctx, api.Commit{
			Progress: api.Progress{Sequence: 2}, Changes: api.Changes{Relations: []api.RelationEdit{edit}},
		})
	}
	_, eavesdrop := c.Dial("outsider/0").Unit().RelationData(ctx, api.Bag{Owner: "app/1"})
	for what, err := range map[string]error{
		"set the password of another machine's unit": machine.PrepareUnit(ctx, api.Credentials{
			Name: "app/1", Password: rand.Text(),
		}),
		"set another machine's password": machine.PrepareUnit(ctx, api.Credentials{
			Name: "1", Password: rand.Text(),
		}),
		"fail another machine's unit":           machine.FailUnit(ctx, api.Failure{Name: "app/1", Message: "no"}),
		"remove another machine's unit":         machine.RemoveUnit(ctx, "app/1"),
		"start a unit's action as its machine":  machine.StartCommand(ctx, action),
		"start another unit's action":           unit.StartAction(ctx, action),
		"log to another unit's action":          unit.LogAction(ctx, api.ActionMessage{ID: action, Message: "no"}),
		"write another unit's relation data":    editBag("app/1"),
		"write the application's relation data": editBag("app"),
		"write the leader's settings":           unit.EditLeaderSettings(ctx, api.Edit{"k": "v"}),
		"set the application's status": unit.SetApplicationStatus(ctx,
			api.Status{Code: api.StatusActive}),
		"read the data of others' relation": eavesdrop,
	} {
		if rpc.ToError(err) == nil || rpc.ToError(err).Code == "" {
			t.Errorf("an agent tried to %s, and got %v", what, err)
		}
	}
	if after := status(); after != before {
		t.Errorf("the status was\n%s\nand is\n%s", before, after)
	}
	c.Dial("app/1")
	must(t, leader.StartAction(ctx, action))
	must(t, editBag("app/0"))
}

func TestLogIsFiledUnderItsSender(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	for _, model := range []*controllertest.Controller{c.In("controller"), c} {
		model.Deploy("app", 1)
		must(t, model.Dial("app/0").SendLogs(t.Context(), []api.LogRecord{{Level: "INFO", Message: model.Model.UUID}}))
	}
	stream, err := c.User().Stream(t.Context(), "/log?replay=true")
	must(t, err)
	defer stream.CloseNow() //nolint:errcheck // the test is over
	var first params.LogMessage
	for range 2 { // the stream opens with an empty message
		must(t, wsjson.Read(t.Context(), stream, &first))
	}
	if first.Tag != "unit-app-0" || first.Message != c.Model.UUID {
		t.Errorf("the model's log begins with %+v", first)
	}
}

func TestStaleLeaseCannotWrite(t *testing.T) {
	t.Parallel()
	c, ctx := controllertest.New(t), t.Context()
	c.Deploy("app", 1)
	failure, info := api.MachineFailure{Machine: "0", Message: "no room"}, c.Info(state.ModelAgent)
	dial := func(info api.Info) api.ProvisionerClient {
		conn, err := api.Dial(ctx, info)
		must(t, err)
		t.Cleanup(conn.Close)
		return conn.Provisioner()
	}
	old := dial(info)
	must(t, old.FailMachine(ctx, failure))

	current := c.Dial(state.ModelAgent).Provisioner()
	wantError(t, "the earlier holder", old.FailMachine(ctx, failure), rpc.LeaseLost)
	wantError(t, "the earlier holder, logged in again", dial(info).FailMachine(ctx, failure), rpc.LeaseLost)
	info.Lease = c.In("controller").Info(state.ModelAgent).Lease
	wantError(t, "the holder of another model", dial(info).FailMachine(ctx, failure), rpc.LeaseLost)
	must(t, current.FailMachine(ctx, failure))
}

func TestFrozenModelRefusesWrites(t *testing.T) {
	t.Parallel()
	c, ctx := controllertest.New(t), t.Context()
	c.Deploy("app", 1)
	user, unit, model, elsewhere := c.User(), c.Dial("app/0"), c.Dial(state.ModelAgent), c.In("controller")
	for _, step := range []struct {
		phase api.Phase
		want  error
	}{
		{api.PhaseQuiesce, nil}, {api.PhaseImport, rpc.Frozen}, {api.PhaseValidation, rpc.Frozen},
		{api.PhaseAbort, nil},
	} {
		c.SetPhase(step.phase)
		_, err := params.AddUnits.Call(ctx, user, params.AddUnitsArgs{Application: "app", Units: 1})
		wantError(t, fmt.Sprint("the user in ", step.phase), err, step.want)
		wantError(t, fmt.Sprint("a unit in ", step.phase), unit.Unit().SetWorkloadVersion(ctx, "2"), step.want)
		wantError(t, fmt.Sprint("the provisioner in ", step.phase),
			model.Provisioner().FailMachine(ctx, api.MachineFailure{Machine: "0"}), step.want)

		// Agents still log in, read and report, and other models are not affected.
		_, err = c.Dial("app/0").Unit().Read(ctx)
		must(t, err)
		must(t, unit.SetVersion(ctx, "0.1.0"))
		elsewhere.AddCharm("app")
	}
}
