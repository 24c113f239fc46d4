package linearizability

import (
	"flag"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/plenum-agents/plenum/internal/dev/seed"
)

var duration = flag.Duration("duration", 0, "for how long to run random rounds, after the first three")

// fault is something that happens to a node.
type fault struct {
	name         string
	inject, undo func(t *testing.T, c *cluster, node int)
	stopsAll     bool // no node can answer until it is undone
}

func heal(_ *testing.T, c *cluster, _ int) { c.heal() }

var (
	kill = fault{
		name:   "kill",
		inject: func(t *testing.T, c *cluster, node int) { c.nodes[node].kill(t) },
		undo:   func(t *testing.T, c *cluster, node int) { c.nodes[node].start(t) },
	}
	pause = fault{
		name:   "pause",
		inject: func(t *testing.T, c *cluster, node int) { c.nodes[node].signal(t, syscall.SIGSTOP) },
		undo:   func(t *testing.T, c *cluster, node int) { c.nodes[node].signal(t, syscall.SIGCONT) },
	}
	isolate = fault{
		name:   "isolate",
		inject: func(_ *testing.T, c *cluster, node int) { c.isolate(node) },
		undo:   heal,
	}
	cutOneLink = fault{
		name:   "cut one link of",
		inject: func(_ *testing.T, c *cluster, node int) { c.cut(node, (node+1)%nodeCount) },
		undo:   heal,
	}
	killAll = fault{
		name:     "kill all, starting with",
		stopsAll: true,
		inject: func(t *testing.T, c *cluster, node int) {
			for i := range nodeCount {
				c.nodes[(node+i)%nodeCount].kill(t)
			}
		},
		undo: func(t *testing.T, c *cluster, _ int) {
			for _, n := range c.nodes {
				n.start(t)
			}
		},
	}
)

// round is one fault while clients are at work.
type round struct {
	fault
	ofLeader bool

	// changes is how many changes a node must answer during the fault. With enough of them, the victim can fall
	// too far behind for etcd's log, and its mirror then has to follow a snapshot.
	changes int
}

func (r round) String() string {
	if r.ofLeader {
		return r.name + " the leader"
	}
	return r.name + " a follower"
}

func TestStoreIsLinearizable(t *testing.T) {
	if testing.Short() {
		t.Skip("-short leaves out the cluster, which waits for elections")
	}
	c, random, end := newCluster(t), seed.Rand(t), time.Now().Add(*duration)
	run := func(r round) {
		if !t.Run(r.String(), func(t *testing.T) { r.run(t, c, random) }) {
			t.FailNow()
		}
	}
	for _, f := range []fault{kill, pause, isolate} {
		run(round{fault: f, ofLeader: true, changes: 20})
	}
	faults := []fault{kill, pause, isolate, cutOneLink, killAll}
	for time.Now().Before(end) {
		r := round{fault: faults[random.IntN(len(faults))], ofLeader: random.IntN(3) > 0, changes: random.IntN(100)}
		if random.IntN(8) == 0 {
			r.changes = 1500
		}
		run(r)
	}
	t.Run("a read without Sync is caught", func(t *testing.T) { testStaleReadIsCaught(t, c) })
}

func (r round) run(t *testing.T, c *cluster, random *rand.Rand) {
	victim := c.leader(t)
	if !r.ofLeader {
		victim = (victim + 1 + random.IntN(nodeCount-1)) % nodeCount
	}
	h := c.newHistory()
	var stops []func()
	for node := range nodeCount {
		stops = append(stops, h.startClients(t, random, node))
	}
	h.awaitChanges(t, 10+random.IntN(20), 0, 1, 2)

	r.inject(t, c, victim)
	if !r.stopsAll {
		// This node has a majority after any of the faults, since a cut link is between the other two.
		h.awaitChanges(t, r.changes, (victim+2)%nodeCount)
	}
	// The victim's clients are stuck in calls that began before the changes that it has missed, so an old answer
	// would be a valid one. The calls of new clients must see those changes.
	stops = append(stops, h.startClients(t, random, victim))
	if !r.stopsAll {
		h.awaitChanges(t, 10, (victim+2)%nodeCount)
	}
	r.undo(t, c, victim)

	h.awaitChanges(t, 20, 0, 1, 2)
	for _, stop := range stops {
		stop()
	}
	wantLinearizable(t, h.finish(t))
}

// testStaleReadIsCaught shows that the check can fail, with a real stale read from a node that is cut off.
func testStaleReadIsCaught(t *testing.T, c *cluster) {
	leader := c.leader(t)
	follower, h := (leader+1)%nodeCount, c.newHistory()
	c.isolate(follower)
	h.insist(t, leader, request{Call: call{Verb: put}})
	h.insist(t, follower, request{Call: call{Verb: read}, SkipSync: true})
	c.heal()
	if porcupine.CheckOperations(model, h.finish(t)) {
		t.Error("the check has passed a history with a stale read")
	}
}
