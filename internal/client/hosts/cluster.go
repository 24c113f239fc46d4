package hosts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// The controller records the host of each node. The client's files have a copy, for when the controller is down.

// SyncNodes brings s.Controller.Nodes and the client's files up to date with the controller's record. It first gives
// the controller the hosts that only this client knows, as it does for the nodes that a released client has added.
// It does nothing with a controller that is too old to record hosts.
func SyncNodes(ctx context.Context, s *client.Session) error {
	_, err := syncCluster(ctx, s)
	if errors.Is(err, rpc.NotImplemented) {
		return nil
	}
	return err
}

func syncCluster(ctx context.Context, s *client.Session) (params.Cluster, error) {
	cluster, err := client.Call(ctx, s, params.GetCluster, rpc.None{})
	if err != nil {
		return cluster, err
	}
	if hosts := unrecordedHosts(s, cluster); len(hosts) > 0 {
		cluster, err = client.Call(ctx, s, params.RecordNodeHosts, params.NodeHosts{Hosts: hosts})
		if err != nil {
			return cluster, fmt.Errorf("cannot record the nodes' hosts in the controller: %w", err)
		}
	}
	if cluster.LastID == 0 {
		return cluster, nil // the controller has only ever had the node that bootstrap recorded
	}
	nodes, err := nodesInReach(s, cluster)
	if err != nil {
		return cluster, err
	}
	return cluster, recordNodes(s, nodes)
}

// unrecordedHosts returns the hosts that this client knows and that the controller would record.
func unrecordedHosts(s *client.Session, cluster params.Cluster) (hosts []params.NodeHost) {
	for _, n := range s.Home.WithLocalNodes(s.Controller).Nodes() {
		_, recorded := cluster.Host(n.ID)
		// A copy of the client's files on another host also says that the nodes are local.
		isCertain := n.IsRemote() || exists(nodeDir(s.Home, s.Controller, n))
		if !recorded && isCertain && (cluster.Has(n.ID) || len(cluster.Hosts) == 0) {
			hosts = append(hosts, describeHost(s, n))
		}
	}
	return hosts
}

func describeHost(s *client.Session, n home.Node) params.NodeHost {
	if n.IsRemote() {
		return params.NodeHost{ID: n.ID, SSH: n.Host.String(), Address: n.Address}
	}
	hostname, _ := os.Hostname() // only for display
	return params.NodeHost{ID: n.ID, Hostname: hostname, Dir: nodeDir(s.Home, s.Controller, n)}
}

// nodesInReach returns the nodes that may have files, except for those that are on another client's own host.
func nodesInReach(s *client.Session, cluster params.Cluster) ([]home.Node, error) {
	known := map[string]home.Node{}
	for _, n := range s.Home.WithLocalNodes(s.Controller).Nodes() {
		// The host of a node that the controller has forgotten may have another node by now.
		if cluster.Has(n.ID) || !n.IsRemote() && exists(nodeDir(s.Home, s.Controller, n)) {
			known[n.ID] = n
		}
	}
	for _, host := range cluster.Hosts {
		switch own := s.Home.NodeDir(s.Controller.Name, host.ID); {
		case known[host.ID].IsRemote(): // the user may reach the host under another name
		case host.SSH != "":
			ssh, err := remote.ParseSSH(host.SSH)
			if err != nil {
				return nil, fmt.Errorf("cannot read the host of node %s: %w", host.ID, err)
			}
			known[host.ID] = home.Node{ID: host.ID, Host: ssh, Address: host.Address}
		case exists(own), host.Dir == own && isThisHost(host):
			known[host.ID] = home.Node{ID: host.ID}
		case belongsTo(host.Dir, s.Controller):
			known[host.ID] = home.Node{ID: host.ID, Dir: host.Dir}
		default:
			delete(known, host.ID)
		}
	}
	var nodes []home.Node
	for _, id := range natural.Keys(known) {
		nodes = append(nodes, known[id])
	}
	return nodes, nil
}

// nodesOutOfReach returns the nodes that another client started on its own host, if that is not this host.
func nodesOutOfReach(s *client.Session, cluster params.Cluster) []params.NodeHost {
	return slices.DeleteFunc(slices.Clone(cluster.Hosts), func(host params.NodeHost) bool {
		isKnown := slices.ContainsFunc(s.Controller.HANodes, func(n home.Node) bool { return n.ID == host.ID })
		return cluster.LastID == 0 || isKnown || isThisHost(host)
	})
}

func isThisHost(host params.NodeHost) bool {
	hostname, err := os.Hostname()
	return err == nil && host.Hostname == hostname
}

// nodeDir returns where a node on this host keeps its files. It returns a directory in another client's home only
// while that directory belongs to the controller, because the other client may have used it again since.
func nodeDir(h home.Home, c home.Controller, n home.Node) string {
	if n.Dir != "" && belongsTo(n.Dir, c) {
		return n.Dir
	}
	return h.NodeDir(c.Name, n.ID)
}

func belongsTo(dataDir string, c home.Controller) bool {
	a, err := agent.Open(dataDir)
	return err == nil && a.Config().ControllerUUID == c.UUID
}

// localAddress returns the api-address of the nodes on this host.
func localAddress(c home.Controller) string { return cmp.Or(c.LocalAddress, hostOf(c.Addresses[0])) }

func recordNodes(s *client.Session, nodes []home.Node) error {
	if reflect.DeepEqual(nodes, s.Controller.HANodes) && s.Controller.LocalAddress != "" {
		return nil
	}
	s.Controller.LocalAddress, s.Controller.HANodes = localAddress(s.Controller), nodes
	return s.Home.RecordNodes(s.Controller)
}

// findAllNodes is SyncNodes for a controller that is about to be removed. Unless force is set, it fails if a node
// would be left running. If the controller does not answer, the client's files are all that is known.
func findAllNodes(ctx context.Context, s *client.Session, force bool) error {
	cluster, err := syncCluster(ctx, s)
	if _, answered := errors.AsType[*rpc.Error](err); answered && !errors.Is(err, rpc.NotImplemented) &&
		!client.IsOutage(err) {
		s.Report.Warnf("any nodes that another client has added may be left running: %v", err)
	}
	if err != nil {
		return ctx.Err()
	}
	for _, host := range nodesOutOfReach(s, cluster) {
		if !force && cluster.Has(host.ID) {
			return fmt.Errorf("cannot remove controller %q: node %s was started on %s, which this client cannot "+
				"reach; run the command there, or add --force", s.Controller.Name, host.ID, host.Name())
		}
		s.Report.Warnf("%s", leftOutOfReach(host))
	}
	return nil
}
