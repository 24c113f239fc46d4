package provider

import "context"

// Firewall is a [Cloud] that can limit what reaches its instances from outside. Every port is closed
// until a rule opens it. Rules that others made are neither listed nor changed.
type Firewall interface {
	// Rules returns the rules that SetRules has made, by machine ID, in any order. A rule
	// that no longer matches its instance, such as a rule for an address that the instance
	// has lost, is returned with an empty Source, so that the caller replaces it.
	Rules(ctx context.Context) (map[string][]Rule, error)

	// SetRules replaces a machine's rules. With no rules it closes all the machine's ports, and
	// must succeed even if the instance is gone.
	SetRules(ctx context.Context, machine string, rules []Rule) error
}

// Rule lets one source reach a range of ports.
type Rule struct {
	Protocol string `json:"protocol"`       // "tcp", "udp" or "icmp"
	From     int    `json:"from,omitempty"` // the first port; zero for icmp
	To       int    `json:"to,omitempty"`   // the last port
	Source   string `json:"source"`         // a CIDR, such as "0.0.0.0/0"
}
