//go:build real

package tools_test

import (
	"os/exec"
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/hook"
	"github.com/plenum-agents/plenum/internal/hook/hooktest"
	"github.com/plenum-agents/plenum/internal/hook/tools"
)

const opsMetadata = `
name: app
requires: {db: {interface: sql}}
provides: {web: {interface: http}}
peers: {ring: {interface: ring}}
`

const opsCharm = `#!/usr/bin/env python3
import logging, sys
sys.path.insert(0, "venv")
import ops
from ops import hookcmds

class Charm(ops.CharmBase):
    def __init__(self, framework):
        super().__init__(framework)
        framework.observe(self.on.db_relation_changed, self.changed)
        framework.observe(self.on.backup_action, self.backup)

    def changed(self, event):
        logging.info("x" * 300_000)
        assert dict(self.config) == {"name": "x", "port": 8080}
        assert self.unit.is_leader() and self.app.planned_units() == 1
        assert [r.id for r in self.model.relations["db"]] == [2, 10]
        assert event.relation.data[event.unit]["owner"] == "pg/0"
        assert event.relation.data[event.app]["owner"] == "pg"
        assert hookcmds.relation_model_get(2).uuid == self.model.uuid
        assert not self.model.get_relation("db", 99).active
        event.relation.data[self.unit]["face"] = "\U0001F600"
        del event.relation.data[self.app]["owner"]

        network = self.model.get_binding(event.relation).network
        assert str(network.bind_address) == str(network.ingress_address) == "127.1.2.3"
        assert (network.interfaces[0].name, str(network.interfaces[0].subnet)) == ("lo", "127.0.0.0/8")
        self.unit.set_ports(81)
        hookcmds.open_port("tcp", 82, endpoints=["web", "db"])
        assert [p.endpoints for p in hookcmds.opened_ports(endpoints=True)] == [["*"], ["db", "web"]]

        hookcmds.state_set({"new": "2"})
        hookcmds.state_delete("old")
        assert hookcmds.state_get(None) == {"new": "2"}
        assert hookcmds.goal_state().units["app/0"].since.year == 2024

        assert self.unit.status == ops.UnknownStatus()
        self.unit.status = ops.BlockedStatus("--why")
        self.app.status = ops.ActiveStatus()
        assert hookcmds.status_get(app=True).units["app/0"].message == "--why"
        self.unit.set_workload_version("-1")

    def backup(self, event):
        event.log("-half way")
        event.set_results({"saved": {"to": event.params["to"]["path"]}})
        event.fail("-full")

ops.main(Charm)
`

func TestRealOps(t *testing.T) {
	r := hooktest.Runner(t, map[string]string{
		"dispatch": opsCharm, "metadata.yaml": opsMetadata, "actions.yaml": "backup: {}",
	})
	pip := exec.CommandContext(t.Context(), "python3", "-m", "pip", "install", "--target", r.CharmDir+"/venv",
		"ops==3.9.0")
	if output, err := pip.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	run := func(f *fixture, job hook.Job) (*tools.Context, hook.Result) {
		c := tools.NewContext(f.Config)
		job.Env, job.Tools = c.Env(), c
		result := hooktest.Run(t, r, job)
		if result.ExitCode != 0 {
			t.Fatalf("%s failed:\n%s", job, result.Stderr)
		}
		return c, result
	}

	f := newFixture()
	f.Relation = &tools.RelationHook{ID: 2, RemoteUnit: "pg/0"}
	c, _ := run(f, hook.Job{Hook: "db-relation-changed"})
	equal(t, c.Changes(), api.Changes{
		Relations: []api.RelationEdit{
			{Bag: api.Bag{Relation: 2, Owner: "app"}, Edit: api.Edit{"owner": ""}},
			{Bag: api.Bag{Relation: 2, Owner: "app/0"}, Edit: api.Edit{"face": "😀"}},
		},
		CharmState: &api.Settings{"new": "2"},
		Ports:      &[]api.OpenedPort{tcp(81), tcp(82, "db", "web")},
	})
	equal(t, f.controller.version, "-1")

	f = newFixture()
	inAction(f)
	c, result := run(f, hook.Job{Action: "backup"})
	equal(t, c.ActionResult(result), api.ActionResult{
		ID: "7", Failed: true, Message: "-full", Output: []byte(`{"return-code":0,"saved":{"to":"/x"}}`),
	})

	// A restricted hook gets by with juju-log and the runner's variables.
	restricted := hook.Job{Hook: "collect-metrics", Tools: hook.Tools{"juju-log": hook.NewLog(r.Logging, r.Unit).Tool}}
	equal(t, hooktest.Run(t, r, restricted).ExitCode, 0)
}
