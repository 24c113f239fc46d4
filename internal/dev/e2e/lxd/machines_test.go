//go:build real

package lxd_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/provider/lxd/lxdtest"
)

// server answers on the ports 8080 and 9090, and opens the first.
const server = `if [ $hook = start ]; then
	mkdir -p /www && echo hello >/www/index.html
	httpd -p 8080 -h /www && httpd -p 9090 -h /www
	open-port 8080/tcp
	status-set active "on $(hostname)"
fi`

// TestRealMachines takes the model "shop" through its life. The controller "other" shares its LXD.
func TestRealMachines(t *testing.T) {
	t.Parallel()
	lxdtest.Run(t, func(lxd *lxdtest.Daemon) {
		lxd.LXC(t, "init", "--empty", "bystander")
		before := lxd.Inventory(t)
		s := bootstrap(t, lxd, lxdtest.Busybox)
		s.Run("add-model", "shop", "--config", "metrics-address=:9100")
		s.Do("deploy", s.charm("web", "provides: {site: http, admin: http}", server),
			"--constraints", "cores=1 mem=512M")

		s.run("deploy", testDeploy)
		s.run("a failed machine", testFailedMachine)
		s.run("a vanished container", testVanished)
		s.run("logins", testLogins)
		s.run("firewall", testFirewall)
		s.run("firewall-mode", testFirewallMode)
		s.run("profiles", testProfiles)
		s.run("metrics", testMetrics)
		s.run("two controllers", testTwoControllers)
		s.run("a stopped container", testStopped)
		s.run("offer", testOffer)
		s.run("migrate and upgrade", testMigrateAndUpgrade)
		s.run("destroy", testDestroy)
		s.wantEqual("what LXD has", lxd.Inventory(t), before)
	})
}

func testDeploy(s site) {
	m, unit := s.machine("0"), s.Unit("web/0")
	s.wantEqual("the unit's message", unit.Workload.Message, "on "+m.Container)
	s.wantEqual("the container", s.lxc("list", m.Container, "--format=csv", "--columns=s4,limits.memory"),
		fmt.Sprintf("RUNNING,%s (eth0),512MiB", unit.Address))
	s.wantText(m.Hardware, "cores=1 mem=512M")
	s.wantEqual("JUJU_API_ADDRESSES", s.Exec("web/0", "echo $JUJU_API_ADDRESSES"), gatewayOf(unit.Address)+":17070")
}

func testFailedMachine(s site) {
	const why = "cores=9999 cannot be met"
	s.Run("add-machine", "--constraints", "cores=9999")
	s.Refuse(why, "wait")
	s.wantText(s.machine("1").Instance.Message, why)
	s.Run("retry-provisioning", "1")
	s.Refuse(why, "wait")
	s.Do("remove-machine", "1")
}

func testVanished(s site) {
	m := s.machine("0")
	s.lxc("init", "--empty", m.model()+"-7", "--config", "user.plenum.machine=7",
		"--config", "user.plenum.model="+s.lxc("config", "get", m.Container, "user.plenum.model"))
	s.lxc("delete", "--force", m.Container)
	s.Do("model-config", "update-status-hook-interval=1h") // which spares the test the minute until the next pass
	s.wantText(s.machine("0").Instance.Message, "vanished")
	s.wantEqual("the hooks", s.Exec("web/0", "xargs </hooks"), "install leader-elected config-changed start")
	s.wantEqual("the containers, with no stray",
		s.lxc("list", "--format=csv", "--columns=n"), "bystander\n"+m.Container)
}

// Both controllers get a machine 0 in their model "default".
func testTwoControllers(s site) {
	s.Run("bootstrap", "lxd", "other", "--no-switch", "--config", "image="+lxdtest.Busybox)
	s.Run("add-machine", "-m", "lxd:default")
	s.Run("deploy", "-m", "other:default", s.charm("client", "requires: {site: http}", ""))
	s.Run("wait", "-m", "lxd:default")
	s.Run("wait", "-m", "other:default")
	ours, theirs := s.machine("0", "-m", "lxd:default"), s.machine("0", "-m", "other:default")
	if ours.Container == theirs.Container || ours.Address == theirs.Address {
		s.t.Fatalf("the machines clash: %+v and %+v", ours, theirs)
	}
}

func testStopped(s site) {
	s.Run("switch", "lxd:default")
	defer s.Run("switch", "lxd:shop")
	container := s.machine("0").Container
	await := func(state string) {
		s.Run("model-config", "nudge="+state) // as in testVanished
		e2etest.Eventually(s.t, func() error { return contains(s.machine("0").Instance.Current, state) })
	}
	s.lxc("stop", "--force", container)
	await("stopped")
	s.lxc("start", container)
	await("running")
	s.Do("agents", "restart", "machine-0") // busybox has no systemd to do that
	s.wantEqual("where a command runs", s.Run("exec", "--machine", "0", "hostname"), container+"\n")
}

func testDestroy(s site) {
	id := strings.TrimPrefix(s.machine("0").model(), "plenum-")
	var want strings.Builder
	for line := range strings.Lines(s.lxd.Inventory(s.t)) {
		if !strings.Contains(line, id) {
			want.WriteString(line)
		}
	}
	s.Run("destroy-model", "shop", "--no-prompt")
	s.wantEqual("what LXD has", s.lxd.Inventory(s.t), want.String())
	s.Run("exec", "-m", "other:default", "--unit", "client/0", "true")

	destroy := s.Command(s.t.Context(), "plenum", "destroy-controller", "other", "--no-prompt", "--destroy-all-models")
	destroy.Env = append(destroy.Env, "LXD_DIR="+s.t.TempDir()) // the controller remembers its LXD
	if output, err := destroy.CombinedOutput(); err != nil {
		s.t.Fatalf("%v\n%s", err, output)
	}
}
