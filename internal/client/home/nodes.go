package home

import (
	"net"
	"slices"
	"strings"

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

	// Dir is set for a node on this host whose files are in another client's home.
	Dir string `yaml:"dir,omitempty"`
}

// IsRemote reports whether the node runs on another host.
func (n Node) IsRemote() bool { return n.Host.Host != "" }

// Nodes returns the nodes as this client last saw them in the controller's record. There is at least one.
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

// WithLocalNodes adds to a controller any node that has a directory in this home and is not in the client's files.
func (h Home) WithLocalNodes(c Controller) Controller {
	for _, id := range visibleEntries(h.path("nodes", c.Name)) {
		if isNodeID(id) && !slices.ContainsFunc(c.Nodes(), func(n Node) bool { return n.ID == id }) {
			c.HANodes = append(slices.Clip(c.Nodes()), Node{ID: id})
		}
	}
	return c
}

func isNodeID(name string) bool { return strings.Trim(name, "0123456789") == "" }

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
