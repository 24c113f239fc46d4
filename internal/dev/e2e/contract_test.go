package e2e_test

import (
	"path/filepath"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

func TestDepartingUnitKeepsItsPeersAndItsLead(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t, noRetries)
	c.Do("deploy", c.Charm("db", "peers: {ring: ring}\nprovides: {sql: sql}", `
		case $hook in *-departed | *-broken | stop | remove)
			[ $JUJU_UNIT_NAME = db/0 ] || exit 0
			ring=$(relation-ids ring)
			relation-set -r $ring last=$hook
			relation-set -r $ring --app last=$hook
			echo "$hook [$(relation-list -r $ring)]" >>"$scratch/last" ;;
		esac`))
	c.Run("add-unit", "db", "--to", "0")
	c.Run("deploy", c.Charm("web", "requires: {sql: sql}", ""), "--to", "0")
	c.Do("integrate", "web", "db")

	c.Do("remove-unit", "db/0", "--no-prompt")
	wantEqual(t, "the last hooks, and the peers in each", c.Read("last"),
		"sql-relation-departed [db/1]\nsql-relation-broken [db/1]\nring-relation-departed []\nstop []\nremove []")
	wantEqual(t, "what the peer reads",
		c.Exec("db/1", "relation-get -r 0 last db/0; relation-get -r 0 --app last db"), "remove\nremove")

	c.Do("remove-application", "db", "web", "--no-prompt")
	wantEqual(t, "the number of applications", len(c.Status().Applications), 0)
}

func TestWhatRunsAHookAndWhatItSees(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t, noRetries)
	app := c.Charm("app", `storage:
  data: {type: filesystem, multiple: {range: 2}}
  spare: {type: block, multiple: {range: 0-}}`, `
		case $hook in
		data-storage-attached)
			for id in $(storage-list); do
				[ ! -d "$(storage-get -s $id location)" ] || echo $id
			done >>"$scratch/ids" ;;
		install)
			for signal in TERM KILL; do
				[ -e "$scratch/$signal" ] || { touch "$scratch/$signal"; kill -s $signal $$; }
			done ;;
		esac`, e2etest.Files{
		"config.yaml": "options: {port: {type: int, default: 80}}", "unset.yaml": "port:",
	})
	c.Do("deploy", app)
	c.WantHooks("app/0", "data-storage-attached", "data-storage-attached", "install", "install", "install",
		"leader-elected", "config-changed", "start")
	wantEqual(t, "the storage that the first hooks saw", c.Read("ids"), "data/0\ndata/1\ndata/0\ndata/1")

	c.Do("config", "app", "port=80")
	c.WantHooks("app/0", "config-changed")
	c.Do("config", "app", "--file", filepath.Join(app, "unset.yaml"))
	c.WantHooks("app/0", "config-changed")

	c.Refuse("", "exec", "--unit", "app/0", "state-set kept=yes; exit 1")
	wantEqual(t, "the write of a command that exited with 1", c.Exec("app/0", "state-get kept"), "yes")

	c.Do("set-meter-status", "app", "AMBER", "--info", "low")
	wantEqual(t, "the meter", c.Exec("app/0", "echo $JUJU_METER_STATUS $JUJU_METER_INFO"), "AMBER low")

	c.Do("add-unit", "app", "--to", "0")
	c.Exec("app/0", "status-set waiting first")
	c.Exec("app/1", "status-set maintenance second")
	wantText(t, c.Run("status", "--format", "yaml"), "application-status:\n      current: maintenance")
}
