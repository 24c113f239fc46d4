package hosts

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/host/service"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// HAOptions say which nodes a controller should have.
type HAOptions struct {
	Size        int      // 3 or 5; 0 means 3, unless there are more already
	To          []string // a [USER@]HOST[:PORT] for each new node; none means this host
	Replace     []string // the IDs of lost nodes to remove
	AgentBinary string   // the plenumd to run, if not the default one
}

// EnableHA removes a controller's lost nodes, adds the missing ones, and gives each a vote.
// After a failure it can be run again.
func EnableHA(ctx context.Context, controller *client.Session, opts HAOptions) error {
	ha := haChange{controller, opts}
	list, err := client.Call(ctx, ha, params.ListNodes, rpc.None{})
	if err != nil {
		return err
	}
	lost, newNodes, err := ha.plan(list.Nodes)
	if err != nil {
		return err
	}
	check := params.InviteArgs{Remote: len(opts.To) > 0, DryRun: true}
	if _, err := client.Call(ctx, ha, params.InviteNode, check); err != nil {
		return err
	}
	for _, id := range lost { // first, since a new node may be on the same host
		if err := ha.remove(ctx, id); err != nil {
			return err
		}
		ha.Report.Infof("Removed node %s.", id)
	}
	if len(newNodes) > 0 {
		if err := ha.addAll(ctx, newNodes); err != nil {
			return err
		}
	}
	return ha.promoteAll(ctx)
}

// haChange is one run of EnableHA.
type haChange struct {
	*client.Session
	HAOptions
}

// newNode is a node that has not been started yet.
type newNode struct {
	host     remote.SSH
	settings map[string]string
	start    starter // nil for a node on this host
}

// plan returns the nodes to remove, including any that failed to join, and the nodes to add.
func (ha haChange) plan(nodes []params.NodeStatus) (lost []string, newNodes []newNode, err error) {
	for _, id := range ha.Replace {
		switch i := slices.IndexFunc(nodes, func(n params.NodeStatus) bool { return n.ID == id }); {
		case i < 0:
			return nil, nil, fmt.Errorf(`there is no node %q to replace; see "plenum nodes"`, id)
		case nodes[i].Up && nodes[i].Voter:
			return nil, nil, fmt.Errorf("cannot replace node %s: "+
				"it is up, and only a node that is down can be replaced", id)
		}
	}
	for _, n := range nodes {
		if slices.Contains(ha.Replace, n.ID) || !n.Voter && !n.Up {
			lost = append(lost, n.ID)
		}
	}
	size := cmp.Or(ha.Size, max(3, len(nodes)|1)) // the default is rounded up to an odd number
	missing := size - len(nodes) + len(lost)
	switch {
	case size != 3 && size != 5:
		return nil, nil, fmt.Errorf("a controller can have 3 or 5 nodes, not %d", size)
	case missing < 0:
		return nil, nil, fmt.Errorf("the controller has %d nodes, and cannot shrink; only lost nodes can be removed",
			len(nodes))
	case len(ha.To) > 0 && len(ha.To) != missing:
		return nil, nil, fmt.Errorf("--to needs a host for each new node: expected %d, got %d", missing, len(ha.To))
	case len(ha.To) == 0 && missing > 0 && ha.Controller.IsRemote():
		return nil, nil, fmt.Errorf("the controller is on another host, "+
			"so --to must give a host for each new node (%d in all)", missing)
	}
	newNodes = make([]newNode, missing)
	for i, target := range ha.To {
		if slices.Contains(ha.To[:i], target) {
			return nil, nil, fmt.Errorf("--to names %s twice, but a host can run only one node", target)
		}
		if newNodes[i].host, err = remote.ParseSSH(target); err != nil {
			return nil, nil, err
		}
	}
	return lost, newNodes, nil
}

// addAll checks every host before it adds any node. The new nodes have no vote yet, so a failure
// leaves the controller as available as it was.
func (ha haChange) addAll(ctx context.Context, newNodes []newNode) error {
	d, err := ha.daemon()
	if err != nil {
		return err
	}
	for i := range newNodes {
		n := &newNodes[i]
		if len(ha.To) == 0 {
			n.settings = map[string]string{"api-port": "0", "api-address": ha.localAddress()}
			continue
		}
		n.settings = map[string]string{}
		if n.start, err = d.remoteStarter(ctx, n.host, n.settings); err != nil {
			return fmt.Errorf("cannot add a node on %s: %w", n.host, err)
		}
	}
	for _, n := range newNodes {
		if err := ha.add(ctx, d, n); err != nil {
			return err
		}
	}
	if len(ha.To) == 0 && !slices.ContainsFunc(ha.Controller.Nodes(), home.Node.IsRemote) {
		ha.Report.Warnf("all the nodes are on this host: " +
			"the controller survives the loss of a process, but not of the host")
	}
	return nil
}

// daemon prefers the plenumd of an existing node, which has the right version and providers.
func (ha haChange) daemon() (daemon, error) {
	for _, p := range controllerProcesses(ha.Session) {
		if own := daemonOf(p.Dir); ha.AgentBinary == "" && p.Tunnel == nil && exists(string(own)) {
			return own, nil
		}
	}
	return findDaemon(ha.AgentBinary)
}

// localAddress is the api-address of the nodes on this host.
func (ha haChange) localAddress() string {
	return cmp.Or(ha.Controller.LocalAddress, hostOf(ha.Controller.Addresses[0]))
}

func (ha haChange) recordNodes(nodes []home.Node) error {
	ha.Controller.LocalAddress, ha.Controller.HANodes = ha.localAddress(), nodes
	return ha.Home.RecordNodes(ha.Controller)
}

func (ha haChange) add(ctx context.Context, d daemon, n newNode) error {
	defer ha.Report.Progress("adding a node").Stop()
	invitation, err := client.CallWithRetry(ctx, ha, params.InviteNode, params.InviteArgs{Remote: n.start != nil})
	if err != nil {
		return fmt.Errorf("cannot add a node: %w", err)
	}
	node := home.Node{ID: invitation.ID, Host: n.host}
	if n.start == nil {
		n.start = d.localStarter(ha.Home.NodeDir(ha.Controller.Name, node.ID))
	} else {
		node.Address = n.settings["api-address"]
	}
	// Record the node first, so that it can be removed however far its start gets.
	if err := ha.recordNodes(append(ha.Controller.Nodes(), node)); err != nil {
		return err
	}
	request, err := json.Marshal(params.Bootstrap{
		Provider: ha.Controller.Cloud, AdminPassword: ha.Controller.Password, Settings: n.settings, Join: &invitation,
	})
	if err == nil {
		_, err = n.start(ctx, request)
	}
	if err != nil {
		cleanupErr := ha.remove(context.WithoutCancel(ctx), node.ID)
		return errors.Join(fmt.Errorf("cannot add node %s: %w", node.ID, err), cleanupErr)
	}
	return nil
}

// remove takes a node out of the controller, and then uninstalls it if its host answers.
func (ha haChange) remove(ctx context.Context, id string) error {
	_, err := client.CallWithRetry(ctx, ha, params.RemoveNode, rpc.Box[string]{Value: id})
	if err != nil && !errors.Is(err, rpc.NotFound) {
		return fmt.Errorf("cannot remove node %s: %w", id, err)
	}
	nodes := slices.Clone(ha.Controller.Nodes())
	i := slices.IndexFunc(nodes, func(n home.Node) bool { return n.ID == id })
	if i < 0 {
		return nil // another client added it, so its host is unknown here
	}
	err = removeNodes(ctx, ha.Home, ha.Controller, nodes[i:i+1])
	if isRemoteError(err) && ctx.Err() == nil {
		warnAgentLeft(ha.Report, "node "+id, service.Controller, err)
	} else if err != nil {
		return err
	}
	return ha.recordNodes(slices.Delete(nodes, i, i+1))
}

func (ha haChange) promoteAll(ctx context.Context) error {
	list, err := client.CallWithRetry(ctx, ha, params.ListNodes, rpc.None{})
	if err != nil {
		return err
	}
	for i, n := range list.Nodes {
		if n.Voter {
			continue
		}
		progress := ha.Report.Progress("copying the controller to node " + n.ID)
		_, err := client.CallWithRetry(ctx, ha, params.PromoteNode, rpc.Box[string]{Value: n.ID})
		progress.Stop()
		if err != nil {
			return fmt.Errorf("cannot give node %s a vote: %w\nTry again, or add --replace %[1]s", n.ID, err)
		}
		list.Nodes[i].Voter = true
		if err := recordAddresses(ha.Session, list.Nodes); err != nil {
			return err
		}
		ha.Report.Infof("Added node %s at %s.", n.ID, n.Addresses[0])
	}
	for _, n := range list.Nodes {
		if !n.Up {
			ha.Report.Warnf(`node %s is down: start it with "plenum start-controller", or add --replace %[1]s`, n.ID)
		}
	}
	ha.Report.Infof("Controller %q has %d nodes.", ha.Controller.Name, len(list.Nodes))
	return recordAddresses(ha.Session, list.Nodes)
}
