package cluster

import (
	"strconv"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/internal/wire/params"
)

// clusterOf has a node for each letter: V is a voter and L a learner, in lower case if down, and i is an invitation.
func clusterOf(size int, nodes string) params.Cluster {
	c := params.Cluster{Size: size}
	for i, kind := range nodes {
		if kind == 'i' {
			c.Invited = append(c.Invited, strconv.Itoa(i))
			continue
		}
		c.Nodes = append(c.Nodes, params.NodeStatus{
			Node: params.Node{ID: strconv.Itoa(i), Voter: kind == 'V' || kind == 'v'}, Up: kind == 'V' || kind == 'L',
		})
	}
	return c
}

func TestPromotionWaitsForAllTheNewNodes(t *testing.T) {
	for _, test := range []struct {
		size           int
		nodes, promote string
	}{
		{3, "VL", ""}, {3, "VLi", ""}, {3, "VLl", ""}, {3, "VLL", "1"}, {3, "VVL", "2"}, {3, "VVV", ""},
		{5, "VLL", ""}, {5, "VLLLL", "1"}, {5, "VVLl", "2"}, {5, "VVVL", ""}, {5, "VvVLL", "3"},
		{0, "VL", ""}, {0, "VLL", "1"}, // a released client gives no size
	} {
		planner := membershipPlanner{hasInviter: func(string) bool { return true }}
		got := planner.next(clusterOf(test.size, test.nodes), time.Now())
		if got != (membershipChange{promote: test.promote}) {
			t.Errorf("%s, of %d nodes: got %+v, want to promote %q", test.nodes, test.size, got, test.promote)
		}
	}
}

func TestOnlyAnAbandonedNodeIsRemoved(t *testing.T) {
	var hasInviter bool
	planner, now := membershipPlanner{hasInviter: func(string) bool { return hasInviter }}, time.Now()
	for i, step := range []struct {
		after         time.Duration
		hasInviter    bool
		nodes, remove string
	}{
		{0, true, "Vi", ""},
		{time.Hour, true, "Vi", ""},
		{time.Hour, false, "Vi", ""},
		{invitedGrace, false, "Vi", "1"},
		{0, false, "Vl", ""}, // its admission gives it more time
		{admittedGrace - 1, false, "Vl", ""},
		{0, false, "VL", ""},
		{time.Hour, false, "Vl", ""}, // and so does having been up
		{admittedGrace, false, "Vl", "1"},
		{0, false, "VvV", ""},
		{time.Hour, false, "VvV", ""},
	} {
		now, hasInviter = now.Add(step.after), step.hasInviter
		if got := planner.next(clusterOf(3, step.nodes), now); got != (membershipChange{remove: step.remove}) {
			t.Errorf("step %d: got %+v, want to remove %q", i, got, step.remove)
		}
	}
}
