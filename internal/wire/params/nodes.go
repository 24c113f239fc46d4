package params

import "github.com/plenum-agents/plenum/internal/wire/rpc"

// The nodes of a controller. A client invites one and starts it, the node has itself
// admitted, and the client promotes it. PromoteNode and RemoveNode take its ID.
var (
	ListNodes = rpc.Method[rpc.None, Nodes]{Facade: "Plenum", Version: 1, Method: "ListNodes"}

	// InviteNode answers TryAgain, or not at all, while a lone controller opens itself to peers.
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
	Models  []string `json:"models,omitempty"` // those whose workers it runs
}

// NodeName returns the name of a node's agent.
func NodeName(id string) string {
	if id == "0" {
		return "controller"
	}
	return "controller-" + id
}

// InviteArgs describes the node to come.
type InviteArgs struct {
	Remote bool `json:"remote"` // on another host than the first node's
	DryRun bool `json:"dry-run"`
}

// Invitation is what a new node needs to ask for its admission, with the user's password.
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

// Admission is all that the nodes of a controller share.
type Admission struct {
	UUID           string            `json:"uuid"`
	Password       string            `json:"password"` // of the controller's agent
	LoggingConfig  string            `json:"logging-config"`
	MetricsAddress string            `json:"metrics-address"`
	Keys           map[string][]byte `json:"keys"`    // by file name
	Members        map[string]string `json:"members"` // the Peer of each node, the new one too
}
