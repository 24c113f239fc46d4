//go:build real

package lxd_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/dev/e2e/sshtest"
	"github.com/plenum-agents/plenum/internal/provider/lxd/lxdtest"
)

const (
	// cutOff leaves the first node its LXD and the client on its host, and nothing else.
	cutOff = `nft -f - <<END
table inet cut {
	chain in { type filter hook input priority 0; iifname != lo tcp dport { 17070, 17071 } drop; tcp sport 17071 drop; }
	chain out {
		type filter hook output priority 0; oifname != lo tcp sport { 17070, 17071 } drop; tcp dport 17071 drop;
	}
}
END`

	// signalParent takes the signal. A parent that is stopped does not start its agent again.
	signalParent = `kill -$1 $(sed 's/.*"pid":\([0-9]*\).*/\1/' /var/lib/plenum/controller/parent.json)`

	// claims notes each time that a unit is told that it leads.
	claims = `if [ "$(is-leader)" = True ]; then
		echo "$(date +%s) $JUJU_UNIT_NAME" >>/claims; leader-set by=$JUJU_UNIT_NAME; fi`
)

// cluster is three hosts that share one LXD. The first is also the client's.
type cluster struct {
	*sshtest.Network
	t     *testing.T
	lxd   *lxdtest.Daemon
	hosts map[string]*sshtest.Host // by node

	mu    sync.Mutex
	acked []string // the secrets that add-secret has acknowledged
}

func TestRealHighAvailability(t *testing.T) {
	t.Parallel()
	lxdtest.Run(t, func(lxd *lxdtest.Daemon) {
		c := newCluster(t, lxd)
		c.Run("deploy", site{c.Controller, t, lxd}.charm("app", "", claims,
			e2etest.Files{"config.yaml": "options: {n: {type: int}}"}))
		c.Wait()

		writing, stop := context.WithCancel(t.Context())
		var writer sync.WaitGroup
		defer writer.Wait()
		defer stop()
		writer.Go(func() { c.keepWriting(writing) })

		// At first this node leads the store, runs the model and has every agent.
		c.during(func() { c.onClient(cutOff) }, "1", "2")
		c.onClient("nft delete table inet cut")

		var resume func()
		c.during(func() { resume = c.KillUntil("controller") }, "1", "2")
		resume()
		c.during(func() { c.kill("1") }, "0", "2")
		c.hosts["1"].Run(signalParent, "CONT")
		c.during(func() { c.kill("2") }, "0", "1")

		// The last does not come back, and its host gets another.
		c.hosts["2"].Run(signalParent, "KILL")
		c.Run("enable-ha", "--replace", "2", "--to", "operator@"+c.hosts["2"].Address)
		c.AwaitNodes("0", "1", "3")
		stop()
		writer.Wait()
		c.Wait()

		c.wantEveryWrite()
		c.wantOneInstanceEach()
		c.wantOneLeader()

		c.Run("destroy-controller", "lxd", "--no-prompt", "--destroy-all-models")
		for _, h := range c.hosts {
			left := h.Run("ls /var/lib/plenum 2>/dev/null || true") + lxd.LXC(t, "list", "--format=csv")
			if left != "" {
				t.Errorf("%s or LXD still has %s", h.Address, left)
			}
		}
	})
}

func newCluster(t *testing.T, lxd *lxdtest.Daemon) *cluster {
	n := sshtest.New(t)
	c := &cluster{Network: n, t: t, lxd: lxd, hosts: map[string]*sshtest.Host{"1": n.AddHost(), "2": n.AddHost()}}

	// Every host sees Scratch, and so the socket. The containers reach the hosts through LXD's NAT.
	shared := filepath.Join(n.Scratch, "lxd")
	c.onClient(`mkdir "$1" && ln "$LXD_DIR/unix.socket" "$1" &&
		ip link add lxd up master hosts type veth peer name uplink netns "$2"`,
		shared, strconv.Itoa(os.Getpid()))
	const connect = "ip address add 10.99.0.2/24 dev uplink; ip link set uplink up"
	output, err := exec.Command("sh", "-ec", connect).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}

	n.Run("bootstrap", "lxd", "--config", "image="+lxdtest.Busybox,
		"--config", "lxd-dir="+shared, "--config", "api-address="+sshtest.ClientAddress)
	n.Refuse("cannot add a node on guest@", "enable-ha",
		"--to", "root@"+c.hosts["1"].Address+",guest@"+c.hosts["2"].Address)
	n.Run("enable-ha", "--to", "root@"+c.hosts["1"].Address+",operator@"+c.hosts["2"].Address)
	return c
}

func (c *cluster) onClient(script string, args ...string) {
	c.t.Helper()
	output, err := c.Client(c.t.Context(), append([]string{"sh", "-ec", script, "-"}, args...)...).CombinedOutput()
	if err != nil {
		c.t.Fatalf("%s: %v\n%s", script, err, output)
	}
}

func (c *cluster) kill(node string) {
	pid := strconv.Itoa(c.Agent("controller-" + node).PID)
	c.hosts[node].Run(signalParent+`; kill -KILL $2`, "STOP", pid)
}

// during causes a fault while a new unit's container is being made. The nodes that are
// left must finish that, and take further writes.
func (c *cluster) during(fault func(), left ...string) {
	c.t.Helper()
	c.AwaitNodes("0", "1", "2")
	units, containers := len(c.Status().Applications["app"].Units), len(c.containers())
	c.Run("add-unit", "app")
	e2etest.Eventually(c.t, func() error {
		if len(c.containers()) == containers {
			return errors.New("there is no new container")
		}
		return nil
	})
	fault()
	c.AwaitNodes(left...)
	before := c.writes()
	e2etest.Eventually(c.t, func() error {
		output, err := c.Try("exec", "--unit", "app/"+strconv.Itoa(units), "--wait", "5s", "cat /hooks")
		if err == nil && c.writes() == before {
			err = errors.New("no write has been acknowledged")
		}
		if err != nil {
			return err
		}
		return contains(output, "start")
	})
}

// keepWriting adds secrets, since each is a write that nothing overwrites, and keeps the units' hooks running.
func (c *cluster) keepWriting(ctx context.Context) {
	pace := time.NewTicker(time.Second)
	defer pace.Stop()
	for i := 0; ctx.Err() == nil; i++ {
		name := "write-" + strconv.Itoa(i)
		if _, err := c.Try("add-secret", name, "key=value"); err == nil {
			c.mu.Lock()
			c.acked = append(c.acked, name)
			c.mu.Unlock()
		}
		_, _ = c.Try("config", "app", "n="+strconv.Itoa(i)) // it may fall in a fault
		<-pace.C
	}
}

func (c *cluster) writes() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.acked)
}

func (c *cluster) wantEveryWrite() {
	kept := c.Run("secrets", "--format", "json")
	for _, name := range c.acked {
		if !strings.Contains(kept, `"`+name+`"`) {
			c.t.Errorf("%s was acknowledged, and is lost", name)
		}
	}
}

// containers returns a line for each: its name and its machine.
func (c *cluster) containers() []string {
	return strings.Fields(c.lxd.LXC(c.t, "list", "--format=csv", "--columns=n,user.plenum.machine"))
}

func (c *cluster) wantOneInstanceEach() {
	var want []string
	for id, m := range e2etest.JSON[struct{ Machines map[string]machine }](c.Controller, "status").Machines {
		want = append(want, m.Container+","+id)
	}
	got := c.containers()
	if len(want) != 5 || !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		c.t.Errorf("the containers are %q, and the machines %q", got, want)
	}
}

// wantOneLeader holds is-leader to its promise: after a yes, no other unit gets one for 30 s.
func (c *cluster) wantOneLeader() {
	var all []string
	for _, unit := range slices.Sorted(maps.Keys(c.Status().Applications["app"].Units)) {
		all = slices.AppendSeq(all, strings.Lines(c.Exec(unit,
			"touch /claims; cat /claims; echo; "+`[ "$(is-leader)" = False ] || echo "$(date +%s) $JUJU_UNIT_NAME"`)))
	}
	slices.Sort(all)
	var lastAt, count int
	var lastUnit string
	for _, claim := range all {
		var at int
		var unit string
		if _, err := fmt.Sscan(claim, &at, &unit); err != nil {
			continue // an empty line
		}
		if unit != lastUnit && at-lastAt < 30 {
			c.t.Errorf("%s led at %d, and %s at %d", lastUnit, lastAt, unit, at)
		}
		lastAt, lastUnit, count = at, unit, count+1
	}
	if count < 5 {
		c.t.Errorf("a leader has run only %d hooks", count)
	}
}
