package goclienttest_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/goclienttest"
	"github.com/plenum-agents/plenum/internal/controller/state"
)

const (
	oneTag    = `{"entities": [{"tag": %q}]}`
	runBackup = `{"actions": [{"tag": "", "receiver": %q, "name": "backup", "parameters": {}}]}`
)

var backupAction = controllertest.Files{"actions.yaml": "backup: {description: Dump the data}"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// endTask ends a unit's action, as its agent would.
func endTask(c *controllertest.Controller, unit string, result api.ActionResult) {
	c.Change(func(t *state.Txn) error { return t.EndCommand(unit, result) })
}

func TestRunFollowsTheLogOfItsTask(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	c.Deploy("db", 1, backupAction)
	m, unit := goclienttest.OpenModel(t, c), c.Dial("db/0").Unit()
	m.Call("Action.EnqueueOperation", runBackup, "unit-db-0").Want(`{"operation": "operation-1", "actions": [
		{"action": {"tag": "action-2", "receiver": "unit-db-0", "name": "backup"}, "status": "pending"}]}`)
	must(t, unit.StartAction(t.Context(), "2"))
	log := func(text string) {
		c.Change(func(t *state.Txn) error { return t.LogAction("db/0", api.ActionMessage{ID: "2", Message: text}) })
	}
	wantLine := func(change, want string) {
		t.Helper()
		var line struct {
			Message   string
			Timestamp time.Time
		}
		must(t, json.Unmarshal([]byte(change), &line))
		if line.Message != want || line.Timestamp.IsZero() {
			t.Errorf("got the line %s, want %q with a time", change, want)
		}
	}

	log("first")
	watch := m.Call("Action.WatchActionsProgress", oneTag, "action-2").Want(`{"results": [{"changes": ["<text>"]}]}`)
	wantLine(watch.Text("results.0.changes.0"), "first")
	id := watch.Text("results.0.watcher-id")
	next := m.Start("StringsWatcher.Next "+id, `{}`)
	log("second")
	wantLine(next().Want(`{"changes": ["<text>"]}`).Text("changes.0"), "second")

	next = m.Start("StringsWatcher.Next "+id, `{}`)
	endTask(c, "db/0", api.ActionResult{ID: "2", Output: json.RawMessage(`{"return-code": 0, "size": "3"}`)})
	m.Call("Action.Actions", oneTag, "action-2").Want(`{"results": [{"status": "completed", "completed": "<time>",
		"output": {"return-code": 0, "size": "3"}, "log": [{"message": "first"}, {"timestamp": "<time>"}]}]}`)
	m.Call("StringsWatcher.Stop "+id, `{}`)
	next().WantFailure("stopped", "stopped")
	m.Try("Action.WatchActionsProgress", oneTag, "action-9").WantFailure("not found", `"9"`)
}

func TestCancelTask(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	c.Deploy("db", 1, backupAction)
	m, unit := goclienttest.OpenModel(t, c), c.Dial("db/0").Unit()
	for range 3 { // the tasks 2, 4 and 6
		m.Call("Action.EnqueueOperation", runBackup, "unit-db-0")
	}
	must(t, unit.StartAction(t.Context(), "2"))
	must(t, unit.StartAction(t.Context(), "4"))
	const all = `{"entities": [{"tag": "action-2"}, {"tag": "action-4"}, {"tag": "action-6"}]}`
	m.Call("Action.Cancel", all).Want(`{"results": [{"status": "aborting", "completed": null}, {"status": "aborting"},
		{"action": {"tag": "action-6", "receiver": "unit-db-0"}, "status": "cancelled", "completed": "<time>"}]}`)
	told, err := unit.Read(t.Context())
	if err != nil || len(told.Actions) != 2 || !told.Actions[0].Aborting {
		t.Errorf("the unit is told %+v (%v), want two actions to abort", told.Actions, err)
	}

	endTask(c, "db/0", api.ActionResult{ID: "2", Failed: true})
	endTask(c, "db/0", api.ActionResult{ID: "4"}) // it finished before its agent could kill it
	m.Call("Action.Cancel", all).
		Want(`{"results": [{"status": "aborted"}, {"status": "completed"}, {"status": "cancelled"}]}`)
	m.Try("Action.Cancel", oneTag, "action-1").WantFailure("not found", `"1"`)
}

func TestOperations(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	c.Deploy("db", 2, backupAction)
	c.Deploy("web", 1)
	m := goclienttest.OpenModel(t, c)
	m.Call("Action.EnqueueOperation", `{"actions": [
		{"tag": "", "receiver": "unit-db-0", "name": "backup", "parameters": {}},
		{"tag": "", "receiver": "unit-db-1", "name": "backup", "parameters": {}}]}`)
	m.Call("Action.Run", `{"commands": "id", "timeout": 300000000000, "applications": ["web"], "parallel": true,
		"execution-group": ""}`).Want(`{"operation": "operation-4"}`)
	m.Call("Action.RunOnAllMachines", `{"commands": "uptime", "timeout": 300000000000}`).
		Want(`{"operation": "operation-6", "actions": [{"action": {"receiver": "machine-0"}}, {}, {}]}`)

	endTask(c, "db/0", api.ActionResult{ID: "2"})
	m.Call("Action.Operations", oneTag, "operation-1").Want(`{"results": [{"operation": "operation-1",
		"summary": "backup run on unit-db-0,unit-db-1", "status": "running", "enqueued": "<time>", "completed": null,
		"actions": [{"action": {"tag": "action-2"}, "status": "completed"}, {"status": "pending"}]}]}`)
	endTask(c, "db/1", api.ActionResult{ID: "3", Failed: true})
	m.Call("Action.Operations", oneTag, "operation-1").
		Want(`{"results": [{"status": "failed", "completed": "<time>"}]}`)
	m.Call("Action.Operations", oneTag, "operation-4").Want(`{"results": [{"status": "pending",
		"actions": [{"action": {"name": "juju-exec", "parameters": {"command": "id", "timeout": 300000000000}}}]}]}`)
	m.Try("Action.Operations", oneTag, "operation-2").WantFailure("not found", `operation "2"`)

	const first, second, third = `{"operation": "operation-1"}`, `{"operation": "operation-4"}`,
		`{"operation": "operation-6"}`
	for query, want := range map[string]string{
		`{"offset": 0, "limit": 50}`:                       first + "," + second + "," + third,
		`{"applications": ["web"], "machines": ["1"]}`:     second + "," + third,
		`{"units": ["db/1"]}`:                              first,
		`{"units": ["db/1"], "actions": ["juju-exec"]}`:    "",
		`{"status": ["failed", "error"]}`:                  first,
		`{"status": ["pending"], "offset": 1, "limit": 1}`: third,
		`{"offset": 9}`:                                    "",
	} {
		m.Call("Action.ListOperations", "%s", query).Want(`{"results": [%s], "truncated": null}`, want)
	}
	m.Call("Action.ListOperations", `{"limit": 1}`).Want(`{"results": [%s], "truncated": true}`, first)
	m.Try("Action.ListOperations", `{"status": ["done"]}`).WantFailure("not valid", "completed")
}

func TestWhichCommandsTakeTheMachineLock(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	c.Deploy("db", 1)
	m := goclienttest.OpenModel(t, c)
	for options, want := range map[string][2]bool{ // on the unit, and on the machine
		``:                    {true, false},
		`, "parallel": true`:  {false, false},
		`, "parallel": false`: {true, true},
		`, "parallel": true, "execution-group": "apt"`: {true, true},
	} {
		m.Call("Action.Run", `{"commands": "id", "timeout": 0, "units": ["db/0"], "machines": ["0"] %s}`, options)
		c.Change(func(txn *state.Txn) error {
			for i, receiver := range []string{"db/0", "0"} {
				queue, _ := txn.Commands(receiver)
				if locks := !queue[len(queue)-1].Parallel; locks != want[i] {
					t.Errorf("with %q, the command on %s takes the lock: %v", options, receiver, locks)
				}
			}
			return nil
		})
	}
}
