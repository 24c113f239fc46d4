//go:build real

package lxd_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/provider/lxd/lxdtest"
)

// server answers on the ports 8080 and 9090, and opens the first.
const server = `if [ $hook = start ]; then
	mkdir -p /www && echo hello >/www/index.html
	httpd -p 8080 -h /www && httpd -p 9090 -h /www
	open-port 8080/tcp
	status-set active "on $(hostname)"
fi`

func TestRealMachines(t *testing.T) {
	t.Parallel()
	lxdtest.Run(t, func(lxd *lxdtest.Daemon) {
		before := lxd.Inventory(t)
		s := bootstrap(t, lxd, lxdtest.Busybox)
		s.Do("deploy", s.charm("web", server))

		s.run("deploy", testDeploy)
		s.run("two controllers", testTwoControllers)

		s.Run("destroy-controller", "lxd", "--no-prompt", "--destroy-all-models")
		s.wantEqual("what LXD has", lxd.Inventory(t), before)
	})
}

func testDeploy(s site) {
	m, unit := s.machine("0"), s.Unit("web/0")
	s.wantEqual("the unit's message", unit.Workload.Message, "on "+m.Container)
	s.wantEqual("the container", s.lxc("list", "--format=csv", "--columns=ns4"), fmt.Sprintf("%s,RUNNING,%s (eth0)", m.Container, unit.Address))
	gateway := unit.Address[:strings.LastIndex(unit.Address, ".")] + ".1"
	s.wantEqual("JUJU_API_ADDRESSES", s.Exec("web/0", "echo $JUJU_API_ADDRESSES"), gateway+":17070")
}

// Both controllers have a model "default" with a machine 0.
func testTwoControllers(s site) {
	before := s.lxd.Inventory(s.t)
	other := bootstrap(s.t, s.lxd, lxdtest.Busybox)
	other.Do("deploy", other.charm("web", server))
	if ours, theirs := s.machine("0"), other.machine("0"); ours.Container == theirs.Container || ours.Address == theirs.Address {
		s.t.Fatalf("the machines clash: %+v and %+v", ours, theirs)
	}
	destroy := other.Command(s.t.Context(), "plenum", "destroy-controller", "lxd", "--no-prompt", "--destroy-all-models")
	destroy.Env = append(destroy.Env, "LXD_DIR="+s.t.TempDir()) // the controller remembers its LXD
	if output, err := destroy.CombinedOutput(); err != nil {
		s.t.Fatalf("%v\n%s", err, output)
	}
	s.wantEqual("what LXD has", s.lxd.Inventory(s.t), before)
	s.wantEqual("the first controller's unit", s.Exec("web/0", "echo well"), "well")
}
