package params

import (
	"cmp"
	"fmt"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// The states that are selectors. As in Juju, "started" and "pending" are not.
var (
	WorkloadStates = []string{"active", "blocked", "maintenance", "terminated", "unknown", "waiting"}
	agentStates    = []string{"allocating", "error", "executing", "failed", "idle", "rebooting"}
)

// selectors are the patterns of a status, by kind. An entity is selected if it matches any one.
type selectors struct {
	exposed  *bool
	names    []string // every pattern is also a name, since an application may be called "active"
	ports    []api.PortRange
	networks []netip.Prefix
}

func parseSelectors(patterns []string) (s selectors, err error) {
	if patterns[0] == "exposed" {
		s.exposed = new(true)
	} else if len(patterns) > 1 && patterns[0] == "not" && patterns[1] == "exposed" {
		s.exposed, patterns = new(false), patterns[2:]
	}
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil {
			return s, fmt.Errorf("invalid name %q: %w", pattern, err)
		}
		s.names = append(s.names, pattern)
		if network, err := netip.ParsePrefix(pattern); err == nil {
			s.networks = append(s.networks, network)
		} else if address, err := netip.ParseAddr(pattern); err == nil {
			s.networks = append(s.networks, netip.PrefixFrom(address, address.BitLen()))
		} else if ports, isRange := parsePortRange(pattern); isRange {
			if ports.From < 1 || ports.From > ports.To || ports.To > 65535 {
				return s, fmt.Errorf("the port range %q is %w: expected ports from 1 to 65535, the lower one first",
					pattern, rpc.NotValid)
			}
			s.ports = append(s.ports, ports)
		}
	}
	return s, nil
}

var portRange = regexp.MustCompile(`^(\d+)(?:-(\d+))?/(tcp|udp)$`)

func parsePortRange(text string) (_ api.PortRange, isRange bool) {
	parts := portRange.FindStringSubmatch(strings.ToLower(text))
	if parts == nil {
		return api.PortRange{}, false
	}
	// A number that is too large becomes the largest, which is not a port either.
	from, _ := strconv.Atoi(parts[1])
	to, _ := strconv.Atoi(cmp.Or(parts[2], parts[1]))
	return api.PortRange{Protocol: parts[3], From: from, To: to}, true
}

func (s selectors) matchName(name string) bool {
	return name != "" && slices.ContainsFunc(s.names, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // the patterns were checked
		return matched
	})
}

func (s selectors) matchState(state string, selectable []string) bool {
	return slices.Contains(selectable, state) && slices.Contains(s.names, state)
}

func (s selectors) matchApplication(name string, app ApplicationStatus) bool {
	return s.matchName(name) || s.exposed != nil && *s.exposed == app.Exposed
}

func (s selectors) matchMachine(id string, m MachineStatus) bool {
	inNetwork := func(text string) bool {
		address, _ := netip.ParseAddr(text) // no network contains the zero address
		return slices.ContainsFunc(s.networks, func(network netip.Prefix) bool { return network.Contains(address) })
	}
	return s.matchName(id) || s.matchState(m.Summary().Status, agentStates) ||
		inNetwork(m.DNSName) || slices.ContainsFunc(m.Addresses, inNetwork)
}

func (s selectors) matchUnit(name string, u UnitStatus) bool {
	app, _, _ := strings.Cut(name, "/")
	agent := u.AgentStatus.Status
	if u.WorkloadStatus.Status == "error" {
		agent = "error" // see UnitStatus
	}
	overlaps := func(text string) bool {
		opened, _ := parsePortRange(text)
		return slices.ContainsFunc(s.ports, opened.Overlaps)
	}
	isLeaderOf := func(pattern string) bool {
		pattern, isLeader := strings.CutSuffix(pattern, "/leader")
		matched, _ := path.Match(pattern, app)
		return isLeader && matched
	}
	return s.matchName(name) || u.Leader && slices.ContainsFunc(s.names, isLeaderOf) ||
		s.matchState(agent, agentStates) || s.matchState(u.WorkloadStatus.Status, WorkloadStates) ||
		len(s.ports) > 0 && slices.ContainsFunc(u.OpenedPorts, overlaps)
}
