package state

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// This file has what lets any client carry on an enable-ha: the wanted size, the open invitations and the hosts.

// Cluster returns the controller's nodes, and the state of any change to them.
func (c *Controller) Cluster() (cluster params.Cluster, err error) {
	err = c.records.View(func(r *store.Reader) error {
		cluster = clusterOf(r)
		return nil
	})
	return cluster, err
}

// AwaitCluster waits until the cluster satisfies wanted.
func (c *Controller) AwaitCluster(ctx context.Context, wanted func(params.Cluster) bool) error {
	return c.records.Await(ctx, func(r *store.Reader) (bool, error) { return wanted(clusterOf(r)), nil })
}

func clusterOf(r *store.Reader) params.Cluster {
	doc := clusters.Value(r, singleton)
	return params.Cluster{
		Size: doc.Size, LastID: doc.LastID, Nodes: nodeStatuses(r), Invited: doc.Invited, Hosts: doc.Hosts,
		Failure: doc.Failure,
	}
}

// ResizeCluster records how many nodes the controller should have. It begins a new attempt, so it clears the failure.
func (c *Controller) ResizeCluster(ctx context.Context, size int) error {
	if size != 3 && size != store.MaxNodes {
		return invalid("a controller can have 3 or %d nodes, not %d", store.MaxNodes, size)
	}
	return c.editCluster(ctx, func(_ *store.Reader, doc *clusterDoc) error {
		doc.Size, doc.Failure = size, ""
		return nil
	})
}

// SetClusterFailure records why the nodes cannot be changed. An empty text clears the failure.
func (c *Controller) SetClusterFailure(ctx context.Context, failure string) error {
	return c.editCluster(ctx, func(_ *store.Reader, doc *clusterDoc) error {
		doc.Failure = failure
		return nil
	})
}

// NewNodeID invites a node whose host is not known, and returns an ID that no node has ever had.
func (c *Controller) NewNodeID(ctx context.Context) (id string, err error) {
	err = c.editCluster(ctx, func(_ *store.Reader, doc *clusterDoc) error {
		id = doc.invite()
		return nil
	})
	return id, err
}

// InviteNode invites a node, and records its host before anything is installed there. The node's ID must be the
// next one, which proves that no other client has invited a node since the caller read the cluster.
func (c *Controller) InviteNode(ctx context.Context, host params.NodeHost) error {
	if err := checkNodeHost(host); err != nil {
		return err
	}
	return c.editCluster(ctx, func(_ *store.Reader, doc *clusterDoc) error {
		if doc.invite() != host.ID {
			return fmt.Errorf("cannot invite node %s, because a later invitation %w", host.ID, rpc.AlreadyExists)
		}
		doc.Hosts = append(doc.Hosts, host)
		return nil
	})
}

func (d *clusterDoc) invite() (id string) {
	d.LastID++
	id = strconv.Itoa(d.LastID)
	d.Invited = append(d.Invited, id)
	return id
}

// closeInvitation reports whether the node had an open invitation.
func (d *clusterDoc) closeInvitation(id string) bool {
	i := slices.Index(d.Invited, id)
	if i >= 0 {
		d.Invited = slices.Delete(d.Invited, i, i+1)
	}
	return i >= 0
}

// has reports whether a node is a member or is invited.
func (d clusterDoc) has(id string) bool {
	_, err := d.find(id)
	return err == nil || slices.Contains(d.Invited, id)
}

func (d clusterDoc) host(id string) (params.NodeHost, bool) {
	return params.Cluster{Hosts: d.Hosts}.Host(id)
}

// RecordNodeHosts adds hosts that only a client knew. It never changes a host that is recorded.
//
// It takes the host of a removed node only while no host is recorded. After that, such a host can only come from an
// outdated copy of the controller's own record.
func (c *Controller) RecordNodeHosts(ctx context.Context, hosts []params.NodeHost) error {
	for _, host := range hosts {
		if err := checkNodeHost(host); err != nil {
			return err
		}
	}
	return c.editCluster(ctx, func(_ *store.Reader, doc *clusterDoc) error {
		isFirst := len(doc.Hosts) == 0
		for _, host := range hosts {
			_, recorded := doc.host(host.ID)
			number, _ := strconv.Atoi(host.ID) // checked above
			if !recorded && (doc.has(host.ID) || isFirst && number <= doc.LastID) {
				doc.Hosts = append(doc.Hosts, host)
			}
		}
		return nil
	})
}

// ForgetNodeHost drops the host of a removed node, once a client has uninstalled the node. It is safe to repeat.
func (c *Controller) ForgetNodeHost(ctx context.Context, id string) error {
	return c.editCluster(ctx, func(_ *store.Reader, doc *clusterDoc) error {
		if doc.has(id) {
			return invalid("cannot forget the host of node %s, because the node has not been removed", id)
		}
		doc.Hosts = slices.DeleteFunc(doc.Hosts, func(host params.NodeHost) bool { return host.ID == id })
		return nil
	})
}

func checkNodeHost(host params.NodeHost) error {
	if _, err := strconv.ParseUint(host.ID, 10, 31); err != nil {
		return invalid("%q is not the ID of a node", host.ID)
	}
	if (host.SSH == "") == (host.Dir == "") {
		return invalid("the host of node %s needs either an SSH destination or a directory", host.ID)
	}
	if _, err := remote.ParseSSH(host.SSH); host.SSH != "" && err != nil {
		return invalid("node %s: %v", host.ID, err)
	}
	return nil
}
