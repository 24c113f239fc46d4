package state

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// etcd's list of members is changed separately from this record. A node is added here first and removed here
// last, so an interrupted change can be repeated.
var clusters = store.NewKind[clusterDoc]("cluster")

type clusterDoc struct {
	Nodes  []params.Node `json:"nodes"`
	LastID int           `json:"last-id,omitempty"`
	Cloud  string        `json:"cloud,omitempty"` // see provider.Identified

	// See params.Cluster.
	Size    int               `json:"size,omitempty"`
	Invited []string          `json:"invited,omitempty"`
	Hosts   []params.NodeHost `json:"hosts,omitempty"`
	Failure string            `json:"failure,omitempty"`
}

func (d clusterDoc) find(id string) (int, error) {
	i := slices.IndexFunc(d.Nodes, func(n params.Node) bool { return n.ID == id })
	if i < 0 {
		return i, fmt.Errorf("node %q %w", id, rpc.NotFound)
	}
	return i, nil
}

// Store returns the store that the state is in.
func (c *Controller) Store() *store.Store { return c.store }

func (c *Controller) cluster() (doc clusterDoc, err error) {
	err = c.records.View(func(r *store.Reader) error {
		doc = clusters.Value(r, singleton)
		return nil
	})
	return doc, err
}

// editCluster changes the cluster's record, and sets the controller's addresses to the addresses of its voters.
func (c *Controller) editCluster(ctx context.Context, edit func(*store.Reader, *clusterDoc) error) error {
	return c.records.Update(ctx, func(r *store.Reader, w *store.Writer) error {
		doc := clusters.Value(r, singleton)
		if err := edit(r, &doc); err != nil {
			return err
		}
		if len(doc.Nodes) == 0 {
			return nil // this node has not caught up yet
		}
		clusters.Put(w, singleton, doc)
		controllers.Edit(w, singleton, func(c *controllerDoc) {
			c.Addresses = nil
			for _, node := range doc.Nodes {
				for _, address := range node.Addresses {
					if node.Voter && !slices.Contains(c.Addresses, address) {
						c.Addresses = append(c.Addresses, address)
					}
				}
			}
		})
		return nil
	})
}

// RecordOwnNode records this node and its current peer address, if it is the controller's only node.
func (c *Controller) RecordOwnNode(ctx context.Context) error {
	return c.editCluster(ctx, func(r *store.Reader, doc *clusterDoc) error {
		if c.store.Alone() || len(doc.Nodes) == 1 && doc.Nodes[0].ID == c.store.Node() {
			doc.Nodes = []params.Node{{
				ID: c.store.Node(), Addresses: controllers.Value(r, singleton).Addresses,
				Peer: c.store.PeerAddress(), Voter: true,
			}}
		}
		return nil
	})
}

// Nodes returns the controller's nodes, without their models.
func (c *Controller) Nodes() (nodes []params.NodeStatus, err error) {
	err = c.records.View(func(r *store.Reader) error {
		nodes = nodeStatuses(r)
		return nil
	})
	return nodes, err
}

// AwaitNodes calls check now, and again whenever the nodes change, until check is done or fails.
func (c *Controller) AwaitNodes(ctx context.Context, check func([]params.NodeStatus) (done bool, err error)) error {
	return c.records.Await(ctx, func(r *store.Reader) (bool, error) { return check(nodeStatuses(r)) })
}

func nodeStatuses(r *store.Reader) (nodes []params.NodeStatus) {
	versions := controllerUpgrades.Value(r, singleton).Nodes
	doc := clusters.Value(r, singleton)
	for _, node := range doc.Nodes {
		host, _ := doc.host(node.ID)
		nodes = append(nodes, params.NodeStatus{
			Node: node, Up: r.InSession(node.ID), Version: versions[node.ID].Version, Host: host.Name(),
		})
	}
	return nodes
}

// ListNodes is like Nodes, but also lists the models whose workers each node runs.
func (c *Controller) ListNodes(ctx context.Context) ([]params.NodeStatus, error) {
	nodes, err := c.Nodes()
	if err != nil {
		return nil, err
	}
	err = c.eachModel(ctx, func(m *Model) error {
		_, err := Read(m, func(v View) (rpc.None, error) {
			for i, node := range nodes {
				if node.Up && node.ID == modelLeases.Value(v, singleton).Holder {
					nodes[i].Models = append(node.Models, models.Value(v, singleton).Name)
					slices.Sort(nodes[i].Models)
				}
			}
			return rpc.None{}, nil
		})
		return err
	})
	return nodes, err
}

// AdmitNode adds a node that has no vote yet, and returns the peer address of every node, by ID.
func (c *Controller) AdmitNode(ctx context.Context, a params.Applicant) (members map[string]string, err error) {
	if _, err := c.ownModel(ctx); err != nil {
		return nil, err // a client that is destroying the controller may have listed the nodes already
	}
	a.Voter = false
	err = c.editCluster(ctx, func(r *store.Reader, doc *clusterDoc) error {
		switch invited := doc.closeInvitation(a.ID); {
		case !invited || c.store.Alone():
			return invalid("cannot admit node %q: it was not invited, was abandoned, or has already joined", a.ID)
		case len(a.Addresses) == 0 || a.Peer == "":
			return invalid("node %s has no address", a.ID)
		case a.Version != version.Current:
			return invalid("the controller runs version %s, and the new node's plenumd is %s: "+
				"give that version with --agent-binary", version.Current, a.Version)
		case upgradeOf(r).State == params.UpgradeRunning:
			return invalid("the controller is being upgraded")
		case len(doc.Nodes) >= store.MaxNodes:
			return invalid("a controller has at most %d nodes", store.MaxNodes)
		}
		members = map[string]string{a.ID: a.Peer}
		for _, other := range doc.Nodes {
			members[other.ID] = other.Peer
			if other.Peer == a.Peer || other.Addresses[0] == a.Addresses[0] {
				return invalid("node %s has the same address", other.ID)
			}
		}
		doc.Nodes = append(doc.Nodes, a.Node)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := c.store.AddLearner(ctx, a.Peer); err != nil {
		return nil, err
	}
	if _, err := c.Node(a.ID); errors.Is(err, rpc.NotFound) { // it was removed before etcd had it
		return nil, errors.Join(err, c.store.RemoveMember(ctx, a.Peer))
	}
	return members, nil
}

// Node returns the node with the given ID.
func (c *Controller) Node(id string) (node params.NodeStatus, err error) {
	err = c.records.View(func(r *store.Reader) error {
		i, err := clusters.Value(r, singleton).find(id)
		if err == nil {
			node = nodeStatuses(r)[i]
		}
		return err
	})
	return node, err
}

// PromoteNode gives a node a vote, and publishes its addresses to the agents.
func (c *Controller) PromoteNode(ctx context.Context, node params.Node) error {
	if err := c.store.Promote(ctx, node.Peer); err != nil {
		return err
	}
	if err := wrench.At(ctx, "record-node-promoted"); err != nil {
		return err
	}
	return c.editCluster(ctx, func(_ *store.Reader, doc *clusterDoc) error {
		i, err := doc.find(node.ID)
		if err == nil {
			doc.Nodes[i].Voter = true
		}
		return err
	})
}

// RemoveNode permanently removes a node that is down, has no vote or is only invited. The node's host stays recorded
// until a client has uninstalled the node.
func (c *Controller) RemoveNode(ctx context.Context, id string) error {
	var wasInvited bool
	err := c.editCluster(ctx, func(_ *store.Reader, doc *clusterDoc) error {
		wasInvited = doc.closeInvitation(id)
		return nil
	})
	if err != nil || wasInvited {
		return err
	}
	switch node, err := c.Node(id); {
	case err != nil:
		return err
	case id == c.store.Node(), node.Up && node.Voter:
		return invalid("node %s is up: only a node that is down can be replaced", id)
	default:
		if err := c.store.RemoveMember(ctx, node.Peer); err != nil {
			return err
		}
	}
	if err := wrench.At(ctx, "record-node-removed"); err != nil {
		return err
	}
	return c.editCluster(ctx, func(_ *store.Reader, doc *clusterDoc) error {
		doc.Nodes = slices.DeleteFunc(doc.Nodes, func(n params.Node) bool { return n.ID == id })
		return nil
	})
}
