package params

import (
	"cmp"
	"slices"

	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// Methods that manage a controller's nodes. To add a node, a client calls InviteNode and starts the node, and the node
// calls AdmitNode. The controller then promotes the node, so only released clients call PromoteNode. It removes a new
// node that is not running soon after the connection that invited the node has ended.
//
// PromoteNode, RemoveNode and ForgetNodeHost take the node's ID.
var (
	ListNodes = rpc.Method[rpc.None, Nodes]{Facade: "Plenum", Version: 1, Method: "ListNodes"}

	GetCluster = rpc.Method[rpc.None, Cluster]{Facade: "Plenum", Version: 1, Method: "GetCluster"}

	// ResizeCluster takes the number of nodes that the controller should have.
	ResizeCluster = rpc.Method[rpc.Box[int], rpc.None]{Facade: "Plenum", Version: 1, Method: "ResizeCluster"}

	// RecordNodeHosts adds the hosts that the controller does not know.
	RecordNodeHosts = rpc.Method[NodeHosts, Cluster]{Facade: "Plenum", Version: 1, Method: "RecordNodeHosts"}

	// ForgetNodeHost says that a removed node has been uninstalled.
	ForgetNodeHost = rpc.Method[rpc.Box[string], rpc.None]{Facade: "Plenum", Version: 1, Method: "ForgetNodeHost"}

	// InviteNode fails with TryAgain, or loses its connection, while a single-node controller starts to accept peers.
	InviteNode  = rpc.Method[InviteArgs, Invitation]{Facade: "Plenum", Version: 1, Method: "InviteNode"}
	AdmitNode   = rpc.Method[Applicant, Admission]{Facade: "Plenum", Version: 1, Method: "AdmitNode"}
	PromoteNode = rpc.Method[rpc.Box[string], rpc.None]{Facade: "Plenum", Version: 1, Method: "PromoteNode"}
	RemoveNode  = rpc.Method[rpc.Box[string], rpc.None]{Facade: "Plenum", Version: 1, Method: "RemoveNode"}
)

// Nodes are a controller's nodes, oldest first.
type Nodes struct {
	Nodes []NodeStatus `json:"nodes"`
}

// Node is a member of a controller.
type Node struct {
	ID        string   `json:"id"`
	Addresses []string `json:"addresses"`      // of its API; other nodes use the first
	Peer      string   `json:"peer,omitempty"` // the address of its store
	Voter     bool     `json:"voter"`          // false while it is joining
}

// NodeStatus is a node as it is now.
type NodeStatus struct {
	Node
	Up      bool     `json:"up"`
	Version string   `json:"version,omitempty"`
	Models  []string `json:"models,omitempty"` // the models whose workers this node runs
	Host    string   `json:"host,omitempty"`   // see NodeHost.Name
}

// NodeHost says where a node's files are.
type NodeHost struct {
	ID string `json:"id"` // of the node

	// These are set for a node that was installed over SSH.
	SSH     string `json:"ssh,omitempty"` // [USER@]HOST[:PORT]
	Address string `json:"address,omitempty"`

	// These are set for a node that a client started on its own host.
	Hostname string `json:"hostname,omitempty"`
	Dir      string `json:"dir,omitempty"`
}

// Name returns the host as a user knows it.
func (h NodeHost) Name() string { return cmp.Or(h.SSH, h.Hostname) }

// NodeHosts are the parameters of RecordNodeHosts.
type NodeHosts struct {
	Hosts []NodeHost `json:"hosts"`
}

// Cluster is a controller's nodes, and the state of any change to them.
type Cluster struct {
	Size    int          `json:"size"`    // as last given to ResizeCluster, or 0
	LastID  int          `json:"last-id"` // the highest ID that any node has had
	Nodes   []NodeStatus `json:"nodes"`   // oldest first
	Invited []string     `json:"invited"` // the IDs of the nodes that have yet to call AdmitNode

	// Hosts also covers the invited nodes, and the removed nodes that no client has uninstalled yet.
	Hosts []NodeHost `json:"hosts"`

	// Failure is why the controller cannot promote or remove a new node. The controller keeps trying.
	Failure string `json:"failure"`
}

// Has reports whether a node is a member or is invited.
func (c Cluster) Has(id string) bool {
	return slices.Contains(c.Invited, id) || slices.ContainsFunc(c.Nodes, func(n NodeStatus) bool { return n.ID == id })
}

// Host returns a node's host, if it is recorded.
func (c Cluster) Host(id string) (host NodeHost, found bool) {
	i := slices.IndexFunc(c.Hosts, func(h NodeHost) bool { return h.ID == id })
	if i < 0 {
		return host, false
	}
	return c.Hosts[i], true
}

// Starting reports whether a new node is not running yet.
func (c Cluster) Starting() bool {
	return len(c.Invited) > 0 || slices.ContainsFunc(c.Nodes, func(n NodeStatus) bool { return !n.Voter && !n.Up })
}

// Settled reports whether no node is invited, and every node has a vote.
func (c Cluster) Settled() bool {
	return len(c.Invited) == 0 && !slices.ContainsFunc(c.Nodes, func(n NodeStatus) bool { return !n.Voter })
}

// NodeName returns the name of a node's agent.
func NodeName(id string) string {
	if id == "0" {
		return "controller"
	}
	return "controller-" + id
}

// InviteArgs describes the node that is to be added.
type InviteArgs struct {
	Remote bool `json:"remote"` // the node is not on the first node's host
	DryRun bool `json:"dry-run"`

	// Host is where the node will run. Its ID must follow Cluster.LastID, or the call fails with AlreadyExists.
	// A released client gives no host.
	Host NodeHost `json:"host,omitzero"`
}

// Invitation is what a new node needs, besides the user's password, to call AdmitNode.
type Invitation struct {
	InviteArgs
	ID        string   `json:"id"`
	Addresses []string `json:"addresses"`
	CACert    string   `json:"ca-cert"`
}

// Applicant is a new node that has chosen its ports.
type Applicant struct {
	Node
	Version string `json:"version"`
}

// Admission is the identity, keys and settings that all the nodes of a controller share.
type Admission struct {
	UUID           string            `json:"uuid"`
	Password       string            `json:"password"` // of the controller's agent
	LoggingConfig  string            `json:"logging-config"`
	MetricsAddress string            `json:"metrics-address"`
	Keys           map[string][]byte `json:"keys"`    // by file name
	Members        map[string]string `json:"members"` // the Peer address of each node, including the new node
}
