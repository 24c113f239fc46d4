package hosts

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// haPlan is what is left to do. An interrupted run, or another client, may have done the rest.
type haPlan struct {
	size    int
	remove  []string     // the IDs of the nodes to replace that are still there
	missing int          // how many nodes to add
	hosts   []remote.SSH // a host for each missing node, or none if the new nodes run on this host
}

// planHA compares the options with the cluster. It counts a node that is starting as if it had started.
func planHA(opts HAOptions, cluster params.Cluster, isRemote bool) (plan haPlan, err error) {
	if plan.remove, err = nodesToReplace(opts.Replace, cluster); err != nil {
		return plan, err
	}
	kept := slices.Clone(cluster.Invited)
	for _, n := range cluster.Nodes {
		kept = append(kept, n.ID)
	}
	plan.size = cmp.Or(opts.Size, max(3, cluster.Size, len(kept)|1)) // the default is rounded up to an odd number
	kept = slices.DeleteFunc(kept, func(id string) bool { return slices.Contains(plan.remove, id) })
	plan.missing = plan.size - len(kept)
	if plan.hosts, err = freeHosts(opts.To, cluster, kept); err != nil {
		return plan, err
	}
	switch {
	case plan.size != 3 && plan.size != 5:
		return plan, fmt.Errorf("a controller can have 3 or 5 nodes, not %d", plan.size)
	case plan.missing < 0:
		return plan, fmt.Errorf("the controller has %d nodes, and cannot shrink; only lost nodes can be removed",
			len(kept))
	case len(opts.To) > 0 && len(plan.hosts) != plan.missing:
		return plan, fmt.Errorf("--to needs a host with no node for each new node: expected %d, got %d",
			plan.missing, len(plan.hosts))
	case len(opts.To) == 0 && plan.missing > 0 && isRemote:
		return plan, fmt.Errorf("the controller is on another host, "+
			"so --to must give a host for each new node (%d in all)", plan.missing)
	}
	return plan, nil
}

// nodesToReplace leaves out the nodes that have been removed already.
func nodesToReplace(ids []string, cluster params.Cluster) (remove []string, err error) {
	for _, id := range ids {
		number, err := strconv.Atoi(id)
		isUp := slices.ContainsFunc(cluster.Nodes, func(n params.NodeStatus) bool {
			return n.ID == id && n.Up && n.Voter
		})
		switch {
		case err != nil, number < 0, number > cluster.LastID, id != strconv.Itoa(number):
			return nil, fmt.Errorf(`there is no node %q to replace; see "plenum nodes"`, id)
		case isUp:
			return nil, fmt.Errorf("cannot replace node %s: it is up, and only a node that is down can be replaced", id)
		case cluster.Has(id) && !slices.Contains(remove, id):
			remove = append(remove, id)
		}
	}
	return remove, nil
}

// freeHosts parses the hosts of --to, and leaves out the hosts of the kept nodes.
func freeHosts(targets []string, cluster params.Cluster, kept []string) (free []remote.SSH, err error) {
	for i, target := range targets {
		if slices.Contains(targets[:i], target) {
			return nil, fmt.Errorf("--to names %s twice, but a host can run only one node", target)
		}
		host, err := remote.ParseSSH(target)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(cluster.Hosts, func(used params.NodeHost) bool {
			return slices.Contains(kept, used.ID) && isSameHost(used.SSH, host)
		}) {
			free = append(free, host)
		}
	}
	return free, nil
}

// isSameHost compares a recorded SSH destination with a host, whichever users they name.
func isSameHost(recorded string, host remote.SSH) bool {
	other, err := remote.ParseSSH(recorded)
	return err == nil && other.Host == host.Host && other.Port == host.Port
}
