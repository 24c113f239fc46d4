package api

import (
	"context"
	"fmt"
)

// PortRange is the ports From to To of "tcp" or "udp", or all of "icmp".
type PortRange struct {
	Protocol string `json:"protocol"`
	From     int    `json:"from,omitempty"`
	To       int    `json:"to,omitempty"`
}

// String returns the range as 80/tcp, 1000-2000/udp or icmp.
func (p PortRange) String() string {
	switch {
	case p.Protocol == "icmp":
		return p.Protocol
	case p.From == p.To:
		return fmt.Sprintf("%d/%s", p.From, p.Protocol)
	default:
		return fmt.Sprintf("%d-%d/%s", p.From, p.To, p.Protocol)
	}
}

// Overlaps reports whether two ranges have a port in common. ICMP has no ports.
func (p PortRange) Overlaps(other PortRange) bool {
	return p.Protocol == other.Protocol && p.Protocol != "icmp" && p.From <= other.To && other.From <= p.To
}

// OpenedPort is a range that a unit has opened.
type OpenedPort struct {
	Range PortRange `json:"range"`

	// Endpoints are the endpoints that the range is opened for. Empty means all.
	Endpoints []string `json:"endpoints,omitempty"`
}

// MachinePorts returns the opened ports of each unit on this unit's machine.
func (c UnitClient) MachinePorts(ctx context.Context) (map[string][]OpenedPort, error) {
	return get(ctx, c.Conn, unitMachinePorts)
}
