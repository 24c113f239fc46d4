package home

import (
	"net"

	"github.com/plenum-agents/plenum/internal/host/remote"
)

// firstNode is the ID of the node that bootstrap makes.
const firstNode = "0"

// Node is where one of a controller's nodes runs.
type Node struct {
	ID string `yaml:"id"`

	// These are set for a node on another host.
	Host    remote.SSH `yaml:"ssh,omitempty"`
	Address string     `yaml:"address,omitempty"`
}

// IsRemote reports whether the node runs on another host.
func (n Node) IsRemote() bool { return n.Host.Host != "" }

// Nodes returns the nodes that this client has created. There is at least one.
func (c Controller) Nodes() []Node {
	if len(c.HANodes) > 0 {
		return c.HANodes
	}
	first := Node{ID: firstNode, Host: c.Host}
	if c.IsRemote() && len(c.Addresses) > 0 {
		first.Address, _, _ = net.SplitHostPort(c.Addresses[0])
	}
	return []Node{first}
}

// NodeDir returns where a node of the named controller keeps its files, if it runs on this host.
func (h Home) NodeDir(name, id string) string {
	if id == firstNode {
		return h.DataDir(name)
	}
	return h.path("nodes", name, id)
}

// RecordNodes saves a controller's HANodes, LocalAddress and Addresses, and nothing else.
func (h Home) RecordNodes(c Controller) error {
	return h.update(func(f *files) error {
		if record, found := f.controllers.ByName[c.Name]; found {
			record.Nodes, record.LocalAddress, record.Addresses = c.HANodes, c.LocalAddress, c.Addresses
			f.controllers.ByName[c.Name] = record
		}
		return nil
	})
}
