package tools_test

import (
	"context"
	"errors"
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/hook"
	"github.com/plenum-agents/plenum/internal/hook/hooktest"
	"github.com/plenum-agents/plenum/internal/hook/tools"
)

func TestLeaderInAHook(t *testing.T) {
	check(t, func(*fixture) {}, [][2]string{
		{
			`echo $JUJU_MODEL_NAME $JUJU_MACHINE_ID $JUJU_API_ADDRESSES $JUJU_CHARM_HTTP_PROXY ${JUJU_RELATION-none}`,
			"default 3 a:1 b:2 http://proxy none\n",
		},
		{`config-get; config-get name; config-get odd --format=json`, "name: x\nport: 8080\nx\nnull\n"},
		{`echo "$JUJU_METER_STATUS/${JUJU_METER_INFO-unset}"; leader-get`, "NOT SET/\n{}\n"},
		{`config-get --all --format=json`, `{"name":"x","port":8080,"unset":null}` + "\n"},
		{
			`is-leader; leader-get --format=json; leader-set a=1 b=2; leader-set b=; leader-get; leader-get a`,
			"True\n{}\na: \"1\"\n1\n",
		},
		{`status-set --application=False blocked -- -why; status-get; status-get --include-data --format=json`,
			"blocked\n" + `{"status":"blocked","message":"-why","status-data":{}}` + "\n"},
		{`status-set --application active; status-get --application; status-get`, "active\nunknown\n"},
		{
			`status-set error`,
			"ERROR invalid status \"error\", expected one of [maintenance blocked waiting active]\n[2]",
		},
		{
			`goal-state --format=json`,
			`{"relations":{},"units":{"app/0":{"status":"active","since":"2024-01-02 03:04:05Z"}}}` + "\n",
		},
		{
			`state-set a= b=x=y; state-delete old; state-get --format=json; state-get --format=json odd`,
			`{"a":"","b":"x=y"}` + "\n\"\"\n",
		},
		{`state-get --strict odd`, "ERROR \"odd\" not found\n[1]"},
		{
			`state-set a=1 big=$(printf %65537s x | tr ' ' x); state-get`,
			"ERROR cannot set \"big\" to 65537 bytes: the limit is 65536\nold: \"1\"\n",
		},
		{`action-get`, "ERROR not running an action\n[1]"},
		{`credential-get`, "ERROR credential-get is not supported: Plenum's providers have no cloud credentials\n[1]"},
	})
}

func TestRelations(t *testing.T) {
	check(t, func(*fixture) {}, [][2]string{
		{`relation-ids db; relation-ids odd --format=json`, "db:2\ndb:10\n[]\n"},
		{`relation-list -r db:2; relation-list -r 2 --app; relation-list -r 4 --format=json`, "pg/0\npg/1\npg\n[]\n"},
		{`relation-model-get -r 2`, "uuid: " + modelUUID + "\n"},
		{`relation-model-get -r 10`, "uuid: " + otherModelUUID + "\n"},
		{
			`relation-get -r 2 - pg/0; relation-get -r 2 --app owner pg/0; relation-get -r 2 --format=json odd pg/0`,
			"owner: pg/0\npg\nnull\n",
		},
		{
			`echo '{"a": "\ud83d\ude00", "b": "1"}' | relation-set -r 2 --file - b=2 owner=; ` +
				`relation-get -r 2 --format=json - app/0`,
			`{"a":"😀","b":"2"}` + "\n",
		},
		{
			`printf 'a: 1.10\nowner:\n' >f; relation-set -r 2 --app --file f; relation-get -r 2 --app - app`,
			"a: \"1.10\"\n",
		},
		{
			`echo 'a: [secret]' | relation-set -r 2 --file -`,
			"ERROR cannot read the settings: -:1: a: expected a single value, got a list\n[1]",
		},
		{`relation-set -r 2 a=1 secret`, "ERROR expected \"key=value\" as argument 2\n[2]"},
		{`relation-set -r 2 a=$(printf '\377')`, "ERROR argument 1 is not UTF-8 text; encode it, as with base64\n[2]"},
		{`relation-list -r 7`, "ERROR invalid value \"7\" for option -r: relation not found\n[2]"},
		{`relation-list`, "ERROR no relation id specified\n[2]"},
		{`relation-ids`, "ERROR no endpoint name specified\n[2]"},
		{`relation-get -r 2`, "ERROR no unit or application specified\n[2]"},
		{`relation-get -r 2 - pg`, "ERROR expected unit name, got application name \"pg\"\n[2]"},
		{
			`relation-get -r 4 - gone/0`,
			"ERROR cannot read the data of \"gone/0\" in relation 4: relation not found\n[1]",
		},
		{
			`relation-get -r 2 - other/0`,
			"ERROR cannot read the data of \"other/0\" in relation 2: permission denied\n[1]",
		},
	})
	const defaults = `echo $JUJU_RELATION_ID $JUJU_REMOTE_APP "[${JUJU_REMOTE_UNIT-unset}]" $JUJU_DEPARTING_UNIT; ` +
		`relation-get owner`
	check(t, func(f *fixture) { f.Relation = &tools.RelationHook{ID: 2} }, [][2]string{{defaults, "db:2 pg []\npg\n"}})
	check(t, func(f *fixture) {
		f.Relation = &tools.RelationHook{ID: 2, RemoteUnit: "pg/2", DepartingUnit: "app/0"}
	}, [][2]string{{defaults, "db:2 pg [pg/2] app/0\npg/2\n"}, {`relation-ids`, "db:2\ndb:10\n"}})
}

func TestFollower(t *testing.T) {
	const refused = "ERROR this unit is not the leader\n[1]"
	check(t, func(f *fixture) { f.follower = true }, [][2]string{
		{`is-leader --format=json`, "false\n"},
		{`leader-set a=1`, refused},
		{`status-set --application active`, refused},
		{`status-get --application`, refused},
		{`relation-set -r 2 --app a=1`, "ERROR cannot write relation settings\n[1]"},
		{`relation-get -r 2 --app - app`, "ERROR permission denied\n[1]"},
		{`relation-get -r 3 --app - app`, "owner: app\n"},
	})
}

func TestPortsAndNetwork(t *testing.T) {
	check(t, func(*fixture) {}, [][2]string{
		{
			`open-port icmp; open-port 1000-2000/UDP; open-port 80; open-port 443/udp; opened-ports`,
			"icmp\n80/tcp\n443/udp\n1000-2000/udp\n",
		},
		{
			`open-port --endpoints web 81; open-port --endpoints db 81; open-port --endpoints db 80; ` +
				`opened-ports --endpoints`,
			"80/tcp (*)\n81/tcp (db,web)\n",
		},
		{`close-port --endpoints db 80; opened-ports --endpoints`, "80/tcp (ring,web)\n"},
		{`close-port 80; close-port 81; opened-ports --format=json`, "[]\n"},
		{
			`open-port 443`,
			"ERROR cannot open 443/tcp (unit \"app/0\"): port range conflicts with 443/tcp (unit \"other/0\")\n[1]",
		},
		{
			`open-port 70-90`,
			"ERROR cannot open 70-90/tcp (unit \"app/0\"): port range conflicts with 80/tcp (unit \"app/0\")\n[1]",
		},
		{
			`close-port 70-90`,
			"ERROR cannot close 70-90/tcp (unit \"app/0\"): port range conflicts with 80/tcp (unit \"app/0\")\n[1]",
		},
		{`for p in 0 65536 9-8 80/sctp 1/icmp http; do open-port $p 2>/dev/null; printf $?; done`, "222222"},
		{`open-port --endpoints odd 81`, "ERROR the charm has no endpoint \"odd\"\n[2]"},
		{
			`unit-get private-address; network-get db --bind-address; network-get db --egress-subnets`,
			"127.1.2.3\n127.1.2.3\n127.1.2.3/32\n",
		},
		{`network-get db --bind-address --ingress-address`, "bind-address: 127.1.2.3\ningress-address: 127.1.2.3\n"},
		{`network-get -r 2 db --format=json`, `{"bind-addresses":[` +
			`{"mac-address":"","interface-name":"lo","addresses":` +
			`[{"hostname":"","value":"127.1.2.3","cidr":"127.0.0.0/8"}]}],` +
			`"egress-subnets":["127.1.2.3/32"],"ingress-addresses":["127.1.2.3"]}` + "\n"},
		{`network-get db | grep -c -e interfacename: -e macaddress: -e ' address:'`, "3\n"},
		{`network-get odd`, "ERROR no network config found for binding \"odd\"\n[1]"},
	})
}

func TestChanges(t *testing.T) {
	f := newFixture()
	c, output := f.run(t, `relation-set -r 2 a=1 owner=app/0; relation-set -r 2 --app owner=; relation-get -r 2 a app/0
		state-delete old; close-port 80; open-port --endpoints db 81
		status-set active; application-version-set 1.2; juju-reboot`)
	equal(t, output, "1\n")
	equal(t, c.Changes(), api.Changes{
		Relations: []api.RelationEdit{
			{Bag: api.Bag{Relation: 2, Owner: "app"}, Edit: api.Edit{"owner": ""}},
			{Bag: api.Bag{Relation: 2, Owner: "app/0"}, Edit: api.Edit{"a": "1"}},
		},
		CharmState: &api.Settings{},
		Ports:      &[]api.OpenedPort{tcp(81, "db")},
	})
	equal(t, f.controller.reads, 2)
	equal(t, f.controller.version, "1.2")
	equal(t, c.StatusSet(), true)
	equal(t, c.Reboot(), tools.RebootAfterHook)
}

func TestWritesThatChangeNothing(t *testing.T) {
	c, output := newFixture().run(t, `relation-set -r 2 a=1; relation-set -r 2 a= owner=app/0
		state-set old=1; state-delete odd; close-port 80; open-port 80; status-set --application active`)
	equal(t, output, "")
	equal(t, c.Changes(), api.Changes{})
	equal(t, c.StatusSet(), false)
	equal(t, c.Reboot(), tools.NoReboot)
}

func TestAFailedCallFailsOnlyTheToolsThatNeedIt(t *testing.T) {
	f := newFixture()
	f.controller.err = api.ErrDead
	for _, script := range []string{
		"juju-log -l ERROR hello && config-get",
		"! is-leader", "! status-set active", "! relation-set -r 2 a=1", "! open-port 1", "! state-delete old",
	} {
		c, output := f.run(t, "{ "+script+"; } >/dev/null 2>&1")
		equal(t, output, "")
		equal(t, c.StatusSet(), false)
	}
}

func TestRebootNow(t *testing.T) {
	c := tools.NewContext(newFixture().Config)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		<-c.RebootNow()
		cancel()
	}()
	_, err := hooktest.Runner(t, nil).Run(ctx, hook.Job{Command: "juju-reboot --now; status-set active", Tools: c})
	equal(t, errors.Is(err, context.Canceled), true)
	equal(t, c.Reboot(), tools.RebootNow)
	equal(t, c.StatusSet(), false)
}

func inAction(f *fixture) {
	f.Action = &api.Action{ID: "7", Name: "backup", Params: []byte(`{"to": {"path": "/x"}, "size": 2}`)}
}

func TestActionTools(t *testing.T) {
	check(t, inAction, [][2]string{
		{`echo $JUJU_ACTION_NAME $JUJU_ACTION_UUID $JUJU_ACTION_TAG`, "backup 7 action-7\n"},
		{`action-get; action-get to.path; action-get size.odd --format=json`, "size: 2\nto:\n  path: /x\n/x\nnull\n"},
		{`action-set stdout=x`, "ERROR cannot set reserved action key \"stdout\"\n[2]"},
		{`action-set a.B=x`, "ERROR key \"B\" must have only lowercase letters, digits and inner hyphens\n[2]"},
		{
			`for i in $(seq 11); do action-set k$i="$(printf %100000s x)"; done`,
			"ERROR cannot set results of over 1 MiB in all\n[1]",
		},
		{`juju-reboot`, "ERROR juju-reboot is not supported when running an action\n[1]"},
	})
}

func TestActionResult(t *testing.T) {
	for _, test := range []struct {
		script, command string
		ran             hook.Result
		message, output string
	}{
		{
			script: "action-set a=1 b.c=2 d.e=3; action-set a.x=4 d=5 b.f=6",
			output: `{"a":{"x":"4"},"b":{"c":"2","f":"6"},"d":"5","return-code":0}`,
		},
		{script: "action-fail why; action-set a=1", message: "why", output: `{"a":"1","return-code":0}`},
		{ran: hook.Result{ExitCode: 3}, message: "exit status 3", output: `{"return-code":3}`},
		{command: "false", ran: hook.Result{ExitCode: 1}, output: `{"return-code":1}`},
		{ran: hook.Result{Missing: true}, message: `action not implemented on unit "app/0"`},
		{
			ran:    hook.Result{Stdout: []byte("a"), Stderr: []byte{255}},
			output: `{"return-code":0,"stderr":"/w==","stderr-encoding":"base64","stdout":"a"}`,
		},
	} {
		f := newFixture()
		inAction(f)
		f.Action.Command = test.command
		c, _ := f.run(t, "action-log half way; "+test.script)
		result := c.ActionResult(test.ran)
		equal(t, string(result.Output), test.output)
		result.Output = nil
		equal(t, result, api.ActionResult{ID: "7", Failed: test.message != "", Message: test.message})
		equal(t, f.controller.messages, []api.ActionMessage{{ID: "7", Message: "half way"}})
	}
}
