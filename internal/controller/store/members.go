package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"

	"github.com/plenum-agents/plenum/internal/base/sleep"
)

const (
	// FirstNode is the ID of the node that a controller begins with.
	FirstNode = "0"

	// MaxNodes is how many nodes a controller can have.
	MaxNodes = 5

	// reconfigureTimeout is generous because etcd refuses a membership change until members have been connected 5 s.
	reconfigureTimeout = 30 * time.Second
)

// Peering holds the addresses and certificates with which the nodes reach one another.
type Peering struct {
	Node    string `json:"node"`
	Address string `json:"address"` // the address that other nodes dial
	Listen  string `json:"listen"`  // an IP address and a port

	// Join maps each node to its Address, as of the time that this node was added. It is needed only until the
	// store has opened once.
	Join map[string]string `json:"join,omitempty"`

	// CertFile holds the certificate that the node presents, and its key. The certificate is issued for CertName.
	// etcd reads the file at each handshake, so it can be replaced while the store runs.
	CertFile, CertName, CAFile string `json:"-"`
}

func memberName(node string) string { return "controller-" + node }

func peerURL(address string) url.URL { return url.URL{Scheme: "https", Host: address} }

func (p Peering) configure(c *embed.Config) {
	c.Name = memberName(cmp.Or(p.Node, FirstNode))
	if p.Address == "" {
		// Nodes that join later find this address in the raft log, so nothing may ever listen on it.
		c.ListenPeerUrls, c.AdvertisePeerUrls = []url.URL{}, []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
		c.InitialCluster = c.InitialClusterFromName(c.Name)
		c.ElectionMs = 5 * c.TickMs // the least that etcd allows; a single member has nobody to wait for
		return
	}
	c.ListenPeerUrls, c.AdvertisePeerUrls = []url.URL{peerURL(p.Listen)}, []url.URL{peerURL(p.Address)}
	c.InitialCluster, c.MaxLearners = c.InitialClusterFromName(c.Name), MaxNodes-1
	c.TlsMinVersion = "TLS1.3"
	// A peer is authenticated by the controller's CA and not by its address, which NAT may change.
	c.PeerTLSInfo = transport.TLSInfo{
		CertFile: p.CertFile, KeyFile: p.CertFile, TrustedCAFile: p.CAFile, ClientCertAuth: true,
		ServerName: p.CertName, SkipClientSANVerify: true,
	}
	if len(p.Join) > 0 {
		var members []string
		for node, address := range p.Join {
			members = append(members, memberName(node)+"="+new(peerURL(address)).String())
		}
		c.InitialCluster, c.ClusterState = strings.Join(members, ","), embed.ClusterStateFlagExisting
	}
}

func (p Peering) stopped() error {
	if p.Address == "" {
		return errors.New("etcd has stopped")
	}
	return errors.New("etcd has stopped, as it does on a node that has been replaced")
}

// Node returns the ID of this node.
func (s *Store) Node() string { return cmp.Or(s.peering.Node, FirstNode) }

// PeerAddress returns where other nodes reach this one's store.
func (s *Store) PeerAddress() string { return s.peering.Address }

// Alone reports whether the node has no listener for peers. That cannot change until the store restarts.
func (s *Store) Alone() bool { return s.peering.Address == "" }

// advertise replaces the first node's placeholder peer address with its real address, once it has one.
func (s *Store) advertise(ctx context.Context) error {
	if s.Alone() || s.Node() != FirstNode || s.member(s.peering.Address) != nil {
		return nil
	}
	_, err := s.client.MemberUpdate(ctx, uint64(s.server.MemberID()),
		[]string{new(peerURL(s.peering.Address)).String()})
	return err
}

func (s *Store) member(address string) *membership.Member {
	for _, m := range s.server.Cluster().Members() {
		if slices.Contains(m.PeerURLs, new(peerURL(address)).String()) {
			return m
		}
	}
	return nil
}

// AddLearner adds a member that receives every change but has no vote, so its failure does no harm. AddLearner,
// Promote and RemoveMember are all safe to repeat.
func (s *Store) AddLearner(ctx context.Context, address string) error {
	return s.reconfigure(ctx, address, func(ctx context.Context, m *membership.Member) (err error) {
		if m == nil {
			_, err = s.client.MemberAddAsLearner(ctx, []string{new(peerURL(address)).String()})
		}
		return err
	})
}

// Promote gives a learner a vote, once it has caught up.
func (s *Store) Promote(ctx context.Context, address string) error {
	return s.reconfigure(ctx, address, func(ctx context.Context, m *membership.Member) (err error) {
		if m == nil {
			return errors.New("there is no such member")
		}
		if m.IsLearner {
			_, err = s.client.MemberPromote(ctx, uint64(m.ID))
		}
		return err
	})
}

// RemoveMember permanently removes a member.
func (s *Store) RemoveMember(ctx context.Context, address string) error {
	return s.reconfigure(ctx, address, func(ctx context.Context, m *membership.Member) (err error) {
		if m != nil {
			_, err = s.client.MemberRemove(ctx, uint64(m.ID))
		}
		return err
	})
}

// reconfigure retries a membership change, because etcd refuses such changes until the cluster is stable.
func (s *Store) reconfigure(
	ctx context.Context, address string, change func(context.Context, *membership.Member) error,
) error {
	for deadline := time.Now().Add(reconfigureTimeout); ; _ = sleep.For(ctx, 100*time.Millisecond) {
		if err := s.Sync(ctx); err != nil {
			return err
		}
		if err := change(ctx, s.member(address)); err == nil {
			return nil
		} else if time.Now().After(deadline) {
			return fmt.Errorf("cannot change the store's member at %s: %w", address, err)
		}
	}
}
