// Package cluster shares between a controller's nodes what the store does not replicate: which agents are
// connected, blobs and logs. It also adds nodes. A single-node controller is a cluster with no peers.
package cluster

import (
	"context"
	"crypto/tls"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/juju/loggo"
	"golang.org/x/sync/singleflight"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/internal/controller/blob"
	"github.com/plenum-agents/plenum/internal/controller/logs"
	"github.com/plenum-agents/plenum/internal/controller/pki"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// Dir is a node's data directory.
type Dir interface {
	// OpenToPeers makes the store listen for peers from its next start, on the host of the given API address.
	OpenToPeers(apiAddress, caCert string) error

	PeerCertFile() string

	// Keys returns the files that every node needs, by name.
	Keys() (map[string][]byte, error)
}

// Config is what a node needs.
type Config struct {
	Agent  *agent.Agent
	Dir    Dir
	State  *state.Controller
	Blobs  *blob.Store
	Logs   *logs.Store
	Logger loggo.Logger
}

// Node is this process's part of the controller.
type Node struct {
	cfg   Config
	store *store.Store

	tls    *tls.Config // nil while the node is alone
	client *http.Client

	quorum   quorum
	presence presence
	fetching singleflight.Group
	opening  sync.Mutex

	mu       sync.Mutex
	outboxes map[string]*outbox // by node
}

// Run passes the node to ready, and tracks its peers until ctx ends. The node admits no requests unless
// [RunQuorum] runs too.
func Run(ctx context.Context, cfg Config, ready func(*Node)) (err error) {
	n := &Node{cfg: cfg, store: cfg.State.Store(), outboxes: map[string]*outbox{}}
	n.quorum.lose(store.ErrNoQuorum)
	n.presence.counts, n.presence.unpublished = map[string]int{}, map[string]bool{}
	n.presence.latest = &presenceChange{}
	if !n.store.Alone() {
		if n.tls, err = pki.PeerConfig(cfg.Dir.PeerCertFile(), cfg.Agent.Config().CACert); err != nil {
			return err
		}
	}
	n.client = &http.Client{Transport: &http.Transport{
		DialContext: rpc.Dialer().DialContext, TLSClientConfig: n.tls, IdleConnTimeout: 10 * time.Second,
	}}
	defer n.client.CloseIdleConnections()

	ctx, cancel := context.WithCancel(ctx)
	var wg sync.WaitGroup
	defer wg.Wait()
	defer cancel()
	wg.Go(func() { n.store.FollowMarks(ctx, n.presence.announce) })
	ready(n)
	return cfg.State.AwaitNodes(ctx, func(nodes []params.NodeStatus) (bool, error) {
		n.reconcileOutboxes(ctx, &wg, n.others(nodes))
		return false, n.saveAddresses(nodes)
	})
}

func (n *Node) others(nodes []params.NodeStatus) []params.NodeStatus {
	return slices.DeleteFunc(slices.Clone(nodes), func(node params.NodeStatus) bool {
		return node.ID == n.store.Node()
	})
}

// saveAddresses keeps every voter's addresses in agent.conf, for the models' workers to give to new machines.
// This node's own addresses stay first, because the first address is where the node listens.
func (n *Node) saveAddresses(nodes []params.NodeStatus) error {
	own := slices.IndexFunc(nodes, func(node params.NodeStatus) bool { return node.ID == n.store.Node() })
	if own < 0 || n.store.Alone() {
		return nil
	}
	addresses := slices.Clone(nodes[own].Addresses)
	for _, node := range nodes {
		for _, address := range node.Addresses {
			if node.Voter && !slices.Contains(addresses, address) {
				addresses = append(addresses, address)
			}
		}
	}
	if slices.Equal(addresses, n.cfg.Agent.Config().APIAddresses) {
		return nil
	}
	return n.cfg.Agent.Change(func(c *agent.Config) { c.APIAddresses = addresses })
}
