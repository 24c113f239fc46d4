package params

import "github.com/plenum-agents/plenum/internal/wire/rpc"

// Methods that manage a controller's nodes. To add a node, a client calls InviteNode and starts the node, the node
// calls AdmitNode, and the client calls PromoteNode. PromoteNode and RemoveNode take the node's ID.
var (
	ListNodes = rpc.Method[rpc.None, Nodes]{Facade: "Plenum", Version: 1, Method: "ListNodes"}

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
