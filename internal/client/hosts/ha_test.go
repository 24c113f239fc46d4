package hosts_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/clienttest"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/client/hosts"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// serveNodes has the fake controller keep a list of nodes. The first ones are voters, which are up or down as given.
func (f fixture) serveNodes(up ...bool) {
	var nodes []params.NodeStatus
	next := 0
	add := func(voter, up bool) string {
		id := strconv.Itoa(next)
		next++
		node := params.Node{ID: id, Addresses: []string{f.fake.Address}, Voter: voter}
		nodes = append(nodes, params.NodeStatus{Node: node, Up: up})
		return id
	}
	for _, isUp := range up {
		add(true, isUp)
	}
	clienttest.Handle(f.fake, params.ListNodes, func(rpc.None) (params.Nodes, error) {
		return params.Nodes{Nodes: slices.Clone(nodes)}, nil
	})
	clienttest.Handle(f.fake, params.InviteNode, func(args params.InviteArgs) (i params.Invitation, _ error) {
		if !args.DryRun {
			i.ID = add(false, true)
		}
		return i, nil
	})
	clienttest.Handle(f.fake, params.PromoteNode, func(id rpc.Box[string]) (rpc.None, error) {
		nodes[slices.IndexFunc(nodes, func(n params.NodeStatus) bool { return n.ID == id.Value })].Voter = true
		return rpc.None{}, nil
	})
	clienttest.Handle(f.fake, params.RemoveNode, func(id rpc.Box[string]) (rpc.None, error) {
		nodes = slices.DeleteFunc(nodes, func(n params.NodeStatus) bool { return n.ID == id.Value })
		return rpc.None{}, nil
	})
}

// wantVoters checks the IDs of the fake controller's nodes, all of which must have a vote.
func (f fixture) wantVoters(s *client.Session, want ...string) {
	f.Helper()
	nodes, err := hosts.ListNodes(f.Context(), s)
	f.must(err)
	var ids []string
	for _, n := range nodes {
		f.same(n.Voter, true)
		ids = append(ids, n.ID)
	}
	f.same(ids, want)
}

func TestEnableHAAndReplaceANode(t *testing.T) {
	f := newFixture(t)
	s := f.bootstrap("local")
	f.serveNodes(true)
	f.must(hosts.EnableHA(t.Context(), s, hosts.HAOptions{}))
	f.wantCommands("bootstrap --data-dir home/nodes/c/1", "bootstrap --data-dir home/nodes/c/2")
	f.wantVoters(s, "0", "1", "2")

	f.serveNodes(true, false, true)
	f.must(hosts.EnableHA(t.Context(), s, hosts.HAOptions{Replace: []string{"1"}}))
	f.wantCommands("bootstrap --data-dir home/nodes/c/3")
	f.same(f.home.NodesOnDisk("c"), []string{"0", "2", "3"})
	f.wantVoters(s, "0", "2", "3")
	f.same(f.record().Nodes(), []home.Node{{ID: "0"}, {ID: "2"}, {ID: "3"}})
}

func TestNodeThatFailsToStartIsRemoved(t *testing.T) {
	f := newFixture(t)
	s := f.bootstrap("local")
	f.serveNodes(true)
	f.write("fail-bootstrap", "")
	f.wantError(hosts.EnableHA(t.Context(), s, hosts.HAOptions{}), "cannot add node 1: bootstrap went wrong")
	f.wantCommands("bootstrap --data-dir home/nodes/c/1")
	f.same(f.home.NodesOnDisk("c"), []string{"0"})
	f.wantVoters(s, "0")
	f.same(f.record().Nodes(), []home.Node{{ID: "0"}})
}

func TestEnableHAChecksBeforeItChangesAnything(t *testing.T) {
	f := newFixture(t)
	s := f.bootstrap("local")
	f.serveNodes(true)
	for want, opts := range map[string]hosts.HAOptions{
		"3 or 5 nodes":     {Size: 4},
		"--to":             {To: []string{"a.invalid"}},
		"a.invalid twice":  {To: []string{"a.invalid", "a.invalid"}},
		"invalid host":     {To: []string{"a.invalid", "a b"}},
		`no node "7"`:      {Replace: []string{"7"}},
		"node 0: it is up": {Replace: []string{"0"}},
	} {
		f.wantError(hosts.EnableHA(t.Context(), s, opts), want)
	}
	f.wantCommands()
	f.wantVoters(s, "0")
}
