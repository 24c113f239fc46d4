package hosts

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/plenum-agents/plenum/internal/base/shell"
	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/host/service"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// HAOptions say which nodes a controller should have.
type HAOptions struct {
	Size        int      // 3 or 5; 0 means 3, unless more were asked for before
	To          []string // a [USER@]HOST[:PORT] for each new node; none means this host
	Replace     []string // the IDs of lost nodes to remove
	AgentBinary string   // the plenumd to run, if not the default one
}

// EnableHA removes a controller's lost nodes, adds the missing ones, and waits until each has a vote. Each step is
// chosen from the controller's record, so EnableHA carries on the work of an earlier run, or of a run beside it.
func EnableHA(ctx context.Context, controller *client.Session, opts HAOptions) error {
	ha := &haChange{Session: controller, HAOptions: opts, checked: map[remote.SSH]newNode{}}
	before, err := ha.awaitCluster(ctx)
	if err != nil {
		return err
	}
	if err := ha.begin(ctx, before); err != nil {
		return err
	}
	for {
		cluster, err := ha.awaitCluster(ctx)
		if err != nil {
			return err
		}
		// This comes first, since a new node may be on the host of a removed one.
		if err := ha.uninstallRemoved(ctx, cluster); err != nil {
			return err
		}
		plan, err := planHA(ha.HAOptions, cluster, ha.Controller.IsRemote())
		switch {
		case err != nil:
		case plan.missing > 0:
			err = ha.addNext(ctx, cluster, plan)
		case cluster.Settled():
			return ha.finish(before, cluster)
		default:
			err = ha.awaitVotes(ctx, cluster)
		}
		if err != nil {
			return err
		}
	}
}

// haChange is one run of EnableHA.
type haChange struct {
	*client.Session
	HAOptions

	isOld   bool                   // the controller is of the first release
	checked map[remote.SSH]newNode // the hosts that were found fit for a node
}

// newNode is a node that has not been started yet.
type newNode struct {
	host     remote.SSH
	settings map[string]string
	start    starter // nil for a node on this host
}

// readCluster waits through an outage, because adding the first node restarts the controller's store.
func (ha *haChange) readCluster(ctx context.Context) (params.Cluster, error) {
	return client.Retry(ctx, func() (params.Cluster, error) {
		cluster, err := syncCluster(ctx, ha.Session)
		ha.isOld = errors.Is(err, rpc.NotImplemented)
		if ha.isOld {
			return ha.readOldCluster(ctx)
		}
		return cluster, err
	})
}

// awaitCluster reads the cluster once no new node is starting. Such a node either starts or is removed by the
// controller. It does not wait for the nodes that are to be replaced.
func (ha *haChange) awaitCluster(ctx context.Context) (params.Cluster, error) {
	progress := ha.Report.Progress("reading the controller's nodes")
	defer progress.Stop()
	for {
		cluster, err := ha.readCluster(ctx)
		if err != nil || !cluster.Starting() || slices.ContainsFunc(ha.Replace, cluster.Has) {
			return cluster, err
		}
		progress.Set("waiting for a node that is starting")
		if ha.isOld {
			err = ha.removeAbandoned(ctx, cluster)
		} else {
			err = sleep.For(ctx, client.RetryDelay)
		}
		if err != nil {
			return cluster, err
		}
	}
}

// begin checks the options, records the size in the controller, and removes the nodes that are to be replaced.
func (ha *haChange) begin(ctx context.Context, cluster params.Cluster) error {
	plan, err := planHA(ha.HAOptions, cluster, ha.Controller.IsRemote())
	if err != nil {
		return err
	}
	check := params.InviteArgs{Remote: len(ha.To) > 0, DryRun: true}
	if _, err := client.CallWithRetry(ctx, ha, params.InviteNode, check); err != nil {
		return err
	}
	if !ha.isOld {
		if _, err := client.CallWithRetry(ctx, ha, params.ResizeCluster, rpc.Box[int]{Value: plan.size}); err != nil {
			return err
		}
	}
	for _, id := range ha.Replace {
		if !slices.Contains(plan.remove, id) {
			ha.Report.Infof("Node %s has already been removed.", id)
			continue
		}
		if err := ha.remove(ctx, id); err != nil {
			return err
		}
		ha.Report.Infof("Removed node %s.", id)
	}
	ha.Size, ha.Replace = plan.size, nil
	return nil
}

// addNext adds one node, after it has checked the hosts of all the missing nodes. A new node has no vote, so a
// failure leaves the controller as available as it was.
func (ha *haChange) addNext(ctx context.Context, cluster params.Cluster, plan haPlan) error {
	d, err := ha.daemon()
	if err != nil {
		return err
	}
	if len(plan.hosts) == 0 {
		settings := map[string]string{"api-port": "0", "api-address": localAddress(ha.Controller)}
		return ha.add(ctx, d, cluster, newNode{settings: settings})
	}
	for _, host := range plan.hosts {
		if _, isChecked := ha.checked[host]; isChecked {
			continue
		}
		n := newNode{host: host, settings: map[string]string{}}
		if n.start, err = d.remoteStarter(ctx, host, n.settings); err != nil {
			return fmt.Errorf("cannot add a node on %s: %w", host, err)
		}
		ha.checked[host] = n
	}
	return ha.add(ctx, d, cluster, ha.checked[plan.hosts[0]])
}

// daemon prefers the plenumd of an existing node, which has the right version and providers.
func (ha *haChange) daemon() (daemon, error) {
	for _, p := range controllerProcesses(ha.Session) {
		if own := daemonOf(p.Dir); ha.AgentBinary == "" && p.Tunnel == nil && exists(string(own)) {
			return own, nil
		}
	}
	return findDaemon(ha.AgentBinary)
}

// add invites a node and starts it. It does nothing if another client has invited a node since cluster was read.
func (ha *haChange) add(ctx context.Context, d daemon, cluster params.Cluster, n newNode) error {
	defer ha.Report.Progress("adding a node").Stop()
	// The controller keeps a node that is not running for as long as the connection that invited it lasts.
	defer ha.Disconnect()

	node := home.Node{ID: strconv.Itoa(cluster.LastID + 1), Host: n.host}
	if node.IsRemote() {
		node.Address = n.settings["api-address"]
	}
	args := params.InviteArgs{Remote: node.IsRemote(), Host: describeHost(ha.Session, node)}
	invitation, err := client.CallWithRetry(ctx, ha, params.InviteNode, args)
	if errors.Is(err, rpc.AlreadyExists) {
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot add a node: %w", err)
	}
	node.ID = invitation.ID // an old controller chooses the ID itself
	if !node.IsRemote() {
		n.start = d.localStarter(nodeDir(ha.Home, ha.Controller, node))
	}
	// Record the node first, so that it can be removed however far its start gets, even with the controller down.
	if err := recordNodes(ha.Session, append(slices.Clip(ha.Controller.Nodes()), node)); err != nil {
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
func (ha *haChange) remove(ctx context.Context, id string) error {
	_, err := client.CallWithRetry(ctx, ha, params.RemoveNode, rpc.Box[string]{Value: id})
	if err != nil && !errors.Is(err, rpc.NotFound) {
		return fmt.Errorf("cannot remove node %s: %w", id, err)
	}
	cluster, err := ha.readCluster(ctx)
	if err != nil {
		return err
	}
	return ha.uninstallRemoved(ctx, cluster)
}

// uninstallRemoved uninstalls the nodes that are no longer in the cluster, and then forgets their hosts.
func (ha *haChange) uninstallRemoved(ctx context.Context, cluster params.Cluster) error {
	for _, host := range nodesOutOfReach(ha.Session, cluster) {
		if !cluster.Has(host.ID) {
			ha.Report.Warnf("%s", leftOutOfReach(host))
		}
	}
	var kept []home.Node
	for _, n := range ha.Controller.Nodes() {
		// Another client may have added a node in this home since cluster was read.
		number, _ := strconv.Atoi(n.ID)
		if cluster.Has(n.ID) || !ha.isOld && number > cluster.LastID {
			kept = append(kept, n)
		} else if err := ha.uninstall(ctx, cluster, n); err != nil {
			return err
		}
	}
	for _, host := range cluster.Hosts {
		if ha.isOld || cluster.Has(host.ID) {
			continue
		}
		if _, err := client.CallWithRetry(ctx, ha, params.ForgetNodeHost, rpc.Box[string]{Value: host.ID}); err != nil {
			return err
		}
	}
	if len(kept) == len(ha.Controller.Nodes()) {
		return nil
	}
	return recordNodes(ha.Session, kept)
}

func (ha *haChange) uninstall(ctx context.Context, cluster params.Cluster, n home.Node) error {
	if n.IsRemote() && hostIsInUse(cluster, n) {
		return nil // a host has one agent, so the removed node is gone and the agent there is a member
	}
	err := removeNodes(ctx, ha.Home, ha.Controller, []home.Node{n})
	if isRemoteError(err) && ctx.Err() == nil {
		warnAgentLeft(ha.Report, "node "+n.ID, service.Controller, err)
		return nil
	}
	return err
}

// hostIsInUse reports whether the cluster has a node on the host of a removed node.
func hostIsInUse(cluster params.Cluster, removed home.Node) bool {
	return slices.ContainsFunc(cluster.Hosts, func(host params.NodeHost) bool {
		return cluster.Has(host.ID) && isSameHost(host.SSH, removed.Host)
	}) || slices.ContainsFunc(cluster.Nodes, func(n params.NodeStatus) bool {
		host, _ := cluster.Host(n.ID)
		return host.Dir == "" && hostOf(n.Addresses[0]) == removed.Address
	})
}

// leftOutOfReach tells the user how to remove a node that is on another client's own host.
func leftOutOfReach(host params.NodeHost) string {
	return fmt.Sprintf("node %s was started on %s, which this client cannot reach; to remove it, run this there: %s",
		host.ID, host.Name(), shell.Quote(string(daemonOf(host.Dir)), "destroy", "--data-dir", host.Dir))
}

// awaitVotes waits until the controller has given every node a vote, or a node is gone or down.
func (ha *haChange) awaitVotes(ctx context.Context, cluster params.Cluster) (err error) {
	defer ha.Report.Progress("copying the controller to the new nodes").Stop()
	if ha.isOld {
		return ha.promoteAll(ctx, cluster)
	}
	// A failure may be passing, as when a node has just restarted.
	const patience = 10 * time.Second
	for lastFine := time.Now(); len(cluster.Nodes) == ha.Size && !cluster.Settled() && !cluster.Starting(); {
		if cluster.Failure == "" {
			lastFine = time.Now()
		} else if time.Since(lastFine) > patience {
			return fmt.Errorf("%s\nThe controller keeps trying; fix the cause, or replace the node with --replace",
				cluster.Failure)
		}
		if err := sleep.For(ctx, client.RetryDelay); err != nil {
			return err
		}
		if cluster, err = ha.readCluster(ctx); err != nil {
			return err
		}
		if err := recordAddresses(ha.Session, cluster.Nodes); err != nil {
			return err
		}
	}
	return nil
}

// finish reports the outcome, and records the nodes' addresses.
func (ha *haChange) finish(before, now params.Cluster) error {
	added := false
	for _, n := range now.Nodes {
		if !slices.ContainsFunc(before.Nodes, func(old params.NodeStatus) bool { return old.ID == n.ID && old.Voter }) {
			added = true
			ha.Report.Infof("Added node %s at %s.", n.ID, n.Addresses[0])
		}
		if !n.Up {
			ha.Report.Warnf(`node %s is down: start it with "plenum start-controller", or add --replace %[1]s`, n.ID)
		}
	}
	if added && !slices.ContainsFunc(ha.Controller.Nodes(), home.Node.IsRemote) {
		ha.Report.Warnf("all the nodes are on this host: " +
			"the controller survives the loss of a process, but not of the host")
	}
	ha.Report.Infof("Controller %q has %d nodes.", ha.Controller.Name, len(now.Nodes))
	return recordAddresses(ha.Session, now.Nodes)
}
