package e2e_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

// rally answers each number from the other side with the next, up to 30.
const rally = `
	case $hook in *-relation-changed)
		[ -n "$JUJU_REMOTE_UNIT" ] || exit 0
		n=$(relation-get n)
		[ "${n:-0}" -ge 30 ] || relation-set n=$((${n:-0} + 1))
		status-set active "got ${n:-0}"
	esac`

func TestWaitOutlastsDataInFlight(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t)
	c.Run("deploy", c.Charm("ping", "provides: {table: ball}", rally))
	c.Do("deploy", c.Charm("pong", "requires: {table: ball}", rally))
	for range 3 {
		c.Do("integrate", "ping", "pong")
		got := []string{c.Unit("ping/0").Workload.Message, c.Unit("pong/0").Workload.Message}
		if !slices.Contains(got, "got 30") {
			t.Fatalf("wait returned in the middle of the rally: %q", got)
		}
		c.Do("remove-relation", "ping", "pong")
		c.Run("exec", "--application", "ping,pong", "status-set waiting")
	}
}

func TestRelationFromCreatedToBroken(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t)
	const notesDeparture = `case $hook in *-departed)
		echo "$JUJU_DEPARTING_UNIT [$(relation-list)] $(relation-get role)" >"$scratch/departed-${JUJU_UNIT_NAME%/*}";;
		esac`
	c.Run("deploy", c.Charm("db", "provides: {sql: sql}",
		`[ $hook != sql-relation-created ] || relation-set role=server`+"\n"+notesDeparture))
	c.Do("deploy", c.Charm("web", "requires: {store: {interface: sql, limit: 1}}", notesDeparture))
	c.Hooks("web/0")
	c.Refuse("not found", "integrate", "web:nothing", "db")

	c.Do("integrate", "web", "db")
	hooks := slices.Compact(c.Hooks("web/0")) // it may see the bag before and after db's first write
	wantEqual(t, "the hooks", fmt.Sprint(hooks),
		"[store-relation-created store-relation-joined db/0 store-relation-changed db/0]")
	c.Refuse("already exists", "integrate", "db:sql", "web:store")
	wantEqual(t, "db's address",
		c.Exec("web/0", "relation-get -r store:0 ingress-address db/0"), c.Unit("db/0").Address)

	c.Do("exec", "--unit", "db/0", "relation-set -r 0 --app url=here")
	c.WantHooks("web/0", "store-relation-changed")
	c.Do("exec", "--unit", "db/0", "relation-set -r 0 --app url=here; relation-set -r 0 role=server")
	c.WantHooks("web/0")
	wantText(t, c.Run("show-unit", "web/0"), "url: here", "role: server")

	c.Do("add-unit", "db", "--to", "0")
	c.Hooks("web/0")
	c.Do("remove-unit", "db/0", "--no-prompt")
	c.WantHooks("web/0", "store-relation-departed db/0")
	wantEqual(t, "what web saw", c.Read("departed-web"), "db/0 [db/1] server")
	wantEqual(t, "what db saw", c.Read("departed-db"), "db/0 []")

	c.Hooks("db/1")
	c.Do("remove-application", "db", "--no-prompt")
	c.WantHooks("web/0", "store-relation-departed db/1", "store-relation-broken")
	c.WantHooks("db/1", "sql-relation-departed web/0", "sql-relation-broken", "stop", "remove")
	wantEqual(t, "web's relations", c.Exec("web/0", "relation-ids store"), "")
}

func TestPeersAndLeadership(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t)
	c.Do("deploy", c.Charm("app", "peers: {ring: ring}", `
		[ $hook != leader-elected ] ||
		{ leader-set boss=$JUJU_UNIT_NAME; relation-set -r ring:0 --app boss=$JUJU_UNIT_NAME; }
		[ $hook != stop ] || { is-leader >"$scratch/led"; pause stopped; }`))
	c.WantHooks("app/0", "install", "ring-relation-created",
		"leader-elected", "config-changed", "start", "ring-relation-changed")
	c.Do("add-unit", "app", "--to", "0")
	hooks := c.Hooks("app/1")
	wantEqual(t, "the first hooks", fmt.Sprint(hooks[:5]),
		"[install ring-relation-created leader-settings-changed config-changed start]")
	wantEqual(t, "the boss", c.Exec("app/1", "is-leader; leader-get boss; relation-get -r 0 --app boss app"),
		"False\napp/0\napp/0")
	c.Refuse("leader", "exec", "--unit", "app/1", "leader-set boss=me")

	// The old leader leads through its last hooks, and the hand-over does not wait for its lease to expire.
	c.Run("remove-unit", "app/0", "--no-prompt")
	c.AwaitPause("stopped")
	wantEqual(t, "whether the dying unit leads", c.Read("led"), "True")
	c.Touch("stopped")
	c.Wait()
	wantEqual(t, "the boss", c.Exec("app/1", "is-leader; leader-get boss"), "True\napp/1")
	if all := strings.Join(c.Hooks("app/0"), ","); !strings.HasSuffix(all, "ring-relation-departed app/1,stop,remove") {
		t.Fatalf("a peer's last hooks were %s", all)
	}
}

func TestSubordinates(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t)
	c.Run("deploy", c.Charm("app", "", ""), "-n", "2")
	c.Run("deploy", c.Charm("spy", "subordinate: true\nrequires: {host: {interface: juju-info, scope: container}}", ""))
	c.Refuse("subordinate", "add-unit", "spy")
	c.Do("integrate", "app", "spy")

	spyOf := func(principal string) string {
		names := slices.Collect(maps.Keys(c.Unit(principal).Subordinates))
		wantEqual(t, "the number of subordinates", len(names), 1)
		return names[0]
	}
	for _, principal := range []string{"app/0", "app/1"} {
		wantEqual(t, "what it sees",
			c.Exec(spyOf(principal), "echo $JUJU_PRINCIPAL_UNIT $(relation-list -r 0)"), principal+" "+principal)
	}
	wantEqual(t, "the principal's relations", c.Exec("app/0", "relation-ids juju-info"), "juju-info:0")
	if hooks := fmt.Sprint(c.Hooks("app/0")); strings.Contains(hooks, "relation") {
		t.Fatalf("an implicit endpoint ran hooks: %s", hooks)
	}

	first := spyOf("app/0")
	c.Hooks(first)
	c.Do("remove-unit", "app/0", "--no-prompt")
	c.WantHooks(first, "host-relation-departed app/0", "host-relation-broken", "stop", "remove")

	c.Do("remove-relation", "app", "spy")
	wantEqual(t, "the number of subordinates", len(c.Unit("app/1").Subordinates), 0)
	c.Do("integrate", "app", "spy")
	wantEqual(t, "the new subordinate", spyOf("app/1"), "spy/2")
}

func TestRemoveRelationByForce(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t, noRetries)
	c.Run("deploy", c.Charm("db", "provides: {table: ball}", ""))
	c.Run("deploy", c.Charm("web", "requires: {table: ball}", `[ $hook != table-relation-departed ]`), "--to", "0")
	c.Do("integrate", "web", "db")
	c.Run("remove-relation", "web", "db")
	c.Refuse("hook failed", "wait")
	c.Refuse("still being removed", "integrate", "web", "db")
	c.Run("remove-relation", "web", "db", "--force")
	c.Run("integrate", "web", "db")
	c.Hooks("web/0")
	c.Do("resolved", "web/0", "--no-retry")
	wantText(t, strings.Join(c.Hooks("web/0"), " "), "table-relation-broken", "table-relation-joined db/0")
	wantEqual(t, "the relations of web", c.Exec("web/0", "relation-ids table"), "table:1")
}
