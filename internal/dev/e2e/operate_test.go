package e2e_test

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/host/supervisor"
)

const failsWhileBroken = `[ $hook != config-changed ] || [ ! -e "$scratch/broken" ] ||
		{ echo "the disk is on fire" >&2; exit 3; }`

func TestFailedHookWaitsForTheOperator(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t, noRetries)
	c.Touch("broken")
	c.Run("deploy", c.Charm("app", "", failsWhileBroken, stepOption))
	c.Refuse("the disk is on fire", "wait")
	c.WantHooks("app/0", "install", "leader-elected", "config-changed")
	unit := c.Unit("app/0")
	wantEqual(t, "the status", unit.Workload, e2etest.State{Current: "error", Message: `hook failed: "config-changed"`})
	wantEqual(t, "the agent's status", unit.Agent.Current, "idle")
	wantEqual(t, "a command's output", c.Exec("app/0", "echo still here"), "still here")

	c.Run("resolved", "--all")
	c.Refuse("the disk is on fire", "wait")
	c.WantHooks("app/0", "config-changed")
	c.Do("resolved", "app/0", "--no-retry")
	c.WantHooks("app/0", "start")
	c.Refuse("not in an error state", "resolved", "app/0")

	c.Run("config", "app", "step=1")
	c.Refuse("the disk is on fire", "wait")
	c.Run("remove-application", "app", "--no-prompt")
	c.Refuse("the disk is on fire", "wait")
	c.Do("remove-application", "app", "--no-prompt", "--force")
	c.WantHooks("app/0", "config-changed")
	wantEmpty(t, c)
}

func TestFailedHookIsRetried(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t)
	c.Touch("broken")
	c.Run("deploy", c.Charm("app", "", failsWhileBroken+"\nstatus-set active $hook"))
	c.Refuse("the disk is on fire", "wait")
	c.Remove("broken")
	awaitOutput(t, c, []string{"status", "--format", "json"}, `"current":"active","message":"start"`)

	c.Run("model-config", "update-status-hook-interval=1s")
	awaitOutput(t, c, []string{"status"}, "update-status")
}

func TestRefresh(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t, noRetries)
	c.Do("deploy", c.Charm("app", "", `[ $hook != install ] || touch kept`, stepOption, e2etest.Files{"old": ""}),
		"--config", "step=7")
	c.Hooks("app/0")

	c.Do("refresh", "app",
		"--path", c.Charm("app", "peers: {ring: ring}", failsWhileBroken, stepOption, e2etest.Files{"new": ""}))
	c.WantHooks("app/0", "upgrade-charm", "config-changed", "ring-relation-created")
	wantEqual(t, "the charm's files", c.Exec("app/0", "ls kept new old 2>/dev/null; config-get step"), "kept\nnew\n7")
	c.Refuse(`is the charm "other"`, "refresh", "app", "--path", c.Charm("other", "", ""))

	// A unit in error keeps its charm, unless the new one is forced on it.
	c.Touch("broken")
	c.Run("config", "app", "step=8")
	c.Refuse("the disk is on fire", "wait")
	mended := c.Charm("app", "", "", stepOption, e2etest.Files{"mended": ""})
	c.Run("refresh", "app", "--path", mended)
	wantEqual(t, "the mended file", c.Exec("app/0", "ls mended 2>/dev/null || true"), "")
	c.Run("refresh", "app", "--path", mended, "--force-units")
	c.Do("resolved", "app/0")
	c.WantHooks("app/0", "config-changed", "config-changed")
}

func TestActions(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t)
	c.Do("deploy", c.Charm("app", "", `
		case $hook in
		greet) action-log working; action-set greeting="$(action-get greeting), $(action-get name)"
		state-set greeted=yes ;;
		crash) state-set crashed=yes; exit 4 ;;
		esac`, e2etest.Files{"actions.yaml": `
greet:
  params: {name: {type: string}, greeting: {type: string, default: hello}}
  required: [name]
crash: {}`}))

	wantText(t, c.Run("run", "app/leader", "greet", "name=you"), "greeting: hello, you")
	c.Refuse("name", "run", "app/0", "greet")
	c.Refuse("dance", "run", "app/0", "dance")
	if output, err := c.Try("run", "app/0", "crash", "--format", "json"); !strings.Contains(output, `"return-code":4`) {
		t.Fatal(output, err)
	}
	wantEqual(t, "the committed state", c.Exec("app/0", "state-get"), "greeted: \"yes\"")
	c.Wait()
}

func TestModelSettingsReachUnits(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t)
	c.Do("deploy", greeter)
	c.Exec("greeter/0", "juju-log --debug unheard")
	c.Do("model-config", "logging-config=<root>=INFO;unit=DEBUG", "juju-http-proxy=http://127.0.0.1:3128")
	wantEqual(t, "the proxy", c.Exec("greeter/0", "juju-log --debug audible; echo $JUJU_CHARM_HTTP_PROXY"),
		"http://127.0.0.1:3128")
	awaitOutput(t, c, wholeLog, "audible")
	if log := c.Run(wholeLog...); strings.Contains(log, "unheard") {
		t.Fatal(log)
	}
}

func TestWaitShowsTheErrorThatAHookLogged(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t, noRetries)
	c.Run("deploy", c.Charm("app", "", `
		juju-log -l ERROR earlier; juju-log -l ERROR "in $JUJU_CHARM_DIR/src/charm.py"; juju-log later
		echo printed >&2; exit 1`))
	_, err := c.Try("wait")
	wantText(t, strings.Join(strings.Fields(fmt.Sprint(err)), " "),
		`hook failed: "install" | in src/charm.py | printed`)
}

func TestLeaderInErrorLeadsUntilItIsGone(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t, noRetries)
	c.Touch("broken")
	c.Run("deploy", c.Charm("app", "", `[ $JUJU_UNIT_NAME != app/0 ] || { `+failsWhileBroken+`; }`), "-n", "1")
	c.Refuse("the disk is on fire", "wait")
	c.Run("remove-unit", "app/0")
	c.Refuse("the disk is on fire", "wait")
	wantEqual(t, "whether the last unit leads", c.Unit("app/0").Leader, true)
	c.Run("add-unit", "app")
	wantEqual(t, "whether the new unit leads", c.Exec("app/1", "is-leader"), "False")
	c.Remove("broken")
	c.Do("resolved", "app/0")
	awaitOutput(t, c, []string{"status"}, "app/1*")
}

func TestForceNeedsNoAgent(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t)
	c.Do("deploy", greeter)
	c.Run("add-unit", "greeter", "--to", "0")
	c.Do("remove-unit", "greeter/1", "--force")

	parent, _, err := supervisor.Parent(c.Agent("machine-0").DataDir)
	if err := errors.Join(err, parent.Signal(syscall.SIGTERM), parent.Wait(t.Context())); err != nil {
		t.Fatal(err)
	}
	c.Run("remove-application", "greeter")
	c.Refuse("its agent is not connected", "wait", "--timeout", "200ms")
	c.Do("remove-application", "greeter", "--force")
	wantEmpty(t, c)
}

func TestOversizeWritesFailTheHook(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t, noRetries)
	c.Run("deploy",
		c.Charm("app", "", `for i in $(seq 30); do state-set "k$i=$(head -c 60000 /dev/zero | tr '\0' '<')"; done`))
	c.Refuse("too large", "wait")
}
