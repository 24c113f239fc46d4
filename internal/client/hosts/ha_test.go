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

// serveNodes has the fake controller keep a list of nodes as the first release does, with no hosts. The first nodes
// are voters, which are up or down as given.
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

// The controller has a node on each of the hosts a, b and c. Node 1 was on c too, and nodes 2 and 3 are not
// uninstalled yet. This client's files know none of that.
func TestEnableHACarriesOnFromTheControllersRecord(t *testing.T) {
	f := newFixture(t)
	s := f.bootstrap("manual/a.invalid")
	cluster := params.Cluster{Size: 3, LastID: 5, Hosts: []params.NodeHost{
		{ID: "0", SSH: "a.invalid"}, {ID: "1", SSH: "old@c.invalid", Address: "c"},
		{ID: "2", SSH: "d.invalid", Address: "d"}, {ID: "3", Hostname: "elsewhere.invalid", Dir: "/no/such/node"},
		{ID: "4", SSH: "b.invalid", Address: "b"}, {ID: "5", SSH: "c.invalid", Address: "c"},
	}}
	for _, id := range []string{"0", "4", "5"} {
		node := params.Node{ID: id, Addresses: []string{f.fake.Address}, Voter: true}
		cluster.Nodes = append(cluster.Nodes, params.NodeStatus{Node: node, Up: true})
	}
	clienttest.Handle(f.fake, params.GetCluster, func(rpc.None) (params.Cluster, error) { return cluster, nil })
	clienttest.Answer(f.fake, params.InviteNode, params.Invitation{}, nil)
	clienttest.Answer(f.fake, params.ResizeCluster, rpc.None{}, nil)
	clienttest.Handle(f.fake, params.ForgetNodeHost, func(id rpc.Box[string]) (rpc.None, error) {
		cluster.Hosts = slices.DeleteFunc(cluster.Hosts, func(h params.NodeHost) bool { return h.ID == id.Value })
		return rpc.None{}, nil
	})

	opts := hosts.HAOptions{Replace: []string{"2"}, To: []string{"b.invalid", "new@c.invalid"}}
	f.must(hosts.EnableHA(t.Context(), s, opts))
	f.wantCommands("ssh uninstall") // only on d
	f.wantReport("Node 2 has already been removed")
	f.wantReport("node 3 was started on elsewhere.invalid")
	var known []string
	for _, n := range f.record().Nodes() {
		known = append(known, n.ID+" "+n.Host.String())
	}
	f.same(known, []string{"0 a.invalid", "4 b.invalid", "5 c.invalid"})

	cluster.Hosts[2] = params.NodeHost{ID: "5", Hostname: "elsewhere.invalid", Dir: "/no/such/node"}
	s.Controller.HANodes = s.Controller.HANodes[:2]
	f.wantError(hosts.DestroyController(t.Context(), s, hosts.DestroyOptions{}), "node 5 was started on elsewhere")
	f.wantCommands()
}
