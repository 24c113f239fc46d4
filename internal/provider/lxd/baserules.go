package lxd

import (
	"net"
	"net/netip"
	"slices"
	"strings"

	client "github.com/canonical/lxd/client"
	"github.com/canonical/lxd/shared/api"
)

// The descriptions of the base rules, which apply whether or not anything is exposed.
const (
	betweenMachinesRule = "plenum: between machines"
	sshRule             = "plenum: ssh"
	openRule            = "plenum: firewall-mode is none"
	metricsRule         = "plenum: metrics"
)

// baseRules returns the base rules for a bridge, given the host's address on it.
func (c *cloud) baseRules(host netip.Prefix) []api.NetworkACLRule {
	fromHost := func(description, port string) api.NetworkACLRule {
		return api.NetworkACLRule{
			Description: description, Action: "allow", State: "enabled",
			Source: host.Addr().String(), Protocol: "tcp", DestinationPort: port,
		}
	}
	rules := []api.NetworkACLRule{
		// The ACL also filters traffic within the bridge if br_netfilter is on, as it is with Docker.
		{Description: betweenMachinesRule, Action: "allow", State: "enabled", Source: machineCIDRs(host)},
		fromHost(sshRule, "22"),
	}
	if _, port, _ := net.SplitHostPort(c.settings[metricsSetting]); port != "" && port != "0" {
		rules = append(rules, fromHost(metricsRule, port))
	}
	if c.settings[firewallSetting] == "none" {
		rules = append(rules, api.NetworkACLRule{Description: openRule, Action: "allow", State: "enabled"})
	}
	return rules
}

// machineCIDRs lists CIDRs that cover a /24 from its address 2 on, and so leave out the host. A range would be
// shorter, but LXD's xtables driver refuses one.
func machineCIDRs(host netip.Prefix) string {
	var cidrs []string
	for size := 1; size < 8; size++ {
		first := host.Addr().As4()
		first[3] = 1 << size
		cidrs = append(cidrs, netip.PrefixFrom(netip.AddrFrom4(first), 32-size).String())
	}
	return strings.Join(cidrs, ",")
}

// setBaseRules replaces the ACL's base rules. The rule for an earlier metrics-address stays, since an agent keeps the
// address that it was created with.
func (c *cloud) setBaseRules(lxd client.InstanceServer, wanted []api.NetworkACLRule) error {
	return c.editIngress(lxd, func(ingress []api.NetworkACLRule) []api.NetworkACLRule {
		kept := slices.DeleteFunc(ingress, func(r api.NetworkACLRule) bool {
			replaceable := slices.Contains([]string{betweenMachinesRule, sshRule, openRule}, r.Description)
			return replaceable && !slices.Contains(wanted, r)
		})
		return union(kept, wanted)
	})
}

// updateBaseRules applies a change of the model's settings, or of Plenum's version, to a model that has its bridge.
func (c *cloud) updateBaseRules(lxd client.InstanceServer) error {
	host, err := c.hostAddress(lxd)
	if notFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	return c.setBaseRules(lxd, c.baseRules(host))
}
