package lxd

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"net/netip"
	"os"
	"slices"
	"strings"

	client "github.com/canonical/lxd/client"
	"github.com/canonical/lxd/shared/api"
)

// nic is a container's device on the model's bridge.
const nic = "eth0"

// ensureModelResources creates the model's ACL, bridge and profile if they are missing, and returns
// the host's address on the bridge.
func (c *cloud) ensureModelResources(lxd client.InstanceServer) (netip.Addr, error) {
	if err := c.ensureACL(lxd); err != nil {
		return netip.Addr{}, fmt.Errorf("cannot create the model's ACL: %w", err)
	}
	host, err := c.ensureBridge(lxd)
	if err != nil {
		return netip.Addr{}, fmt.Errorf("cannot create the model's bridge: %w", err)
	}
	if err := c.setBaseRules(lxd, c.baseRules(host)); err != nil {
		return netip.Addr{}, fmt.Errorf("cannot change the model's ACL: %w", err)
	}
	if err := c.ensureModelProfile(lxd); err != nil {
		return netip.Addr{}, fmt.Errorf("cannot create the model's profile: %w", err)
	}
	return host.Addr(), nil
}

func (c *cloud) ensureACL(lxd client.InstanceServer) error {
	if _, _, err := c.acl(lxd); !notFound(err) {
		return err
	}
	var acl api.NetworkACLsPost
	acl.Name, acl.Config = c.name, map[string]string{modelTag: c.uuid}
	return lxd.CreateNetworkACL(acl)
}

func (c *cloud) acl(lxd client.InstanceServer) (*api.NetworkACL, string, error) {
	acl, etag, err := lxd.GetNetworkACL(c.name)
	if err == nil && !c.owns(acl.Config) {
		err = foreignError{"network ACL", c.name}
	}
	return acl, etag, err
}

// hostAddress returns the host's address on the model's bridge, with the length of the bridge's subnet.
func (c *cloud) hostAddress(lxd client.InstanceServer) (netip.Prefix, error) {
	bridge, _, err := lxd.GetNetwork(c.bridge)
	if err != nil {
		return netip.Prefix{}, err
	}
	if !c.owns(bridge.Config) {
		return netip.Prefix{}, foreignError{"network", c.bridge}
	}
	return netip.ParsePrefix(bridge.Config["ipv4.address"])
}

// ensureBridge is hostAddress for a bridge that may have to be created.
func (c *cloud) ensureBridge(lxd client.InstanceServer) (netip.Prefix, error) {
	if host, err := c.hostAddress(lxd); !notFound(err) {
		return host, err
	}
	// LXD applies the ACL as it creates the bridge, and may refuse the rules of an earlier one.
	if err := c.setBaseRules(lxd, nil); err != nil {
		return netip.Prefix{}, err
	}
	table, err := os.ReadFile("/proc/net/route")
	if err != nil {
		return netip.Prefix{}, err
	}
	host, err := pickSubnet(c.uuid, parseRoutes(string(table)))
	if err != nil {
		return host, err
	}
	network := api.NetworksPost{Name: c.bridge, Type: "bridge"}
	network.Config = map[string]string{
		modelTag: c.uuid, "ipv4.address": host.String(), "ipv4.nat": "true", "ipv6.address": "none",
		"security.acls":                        c.name,
		"security.acls.default.ingress.action": "reject", "security.acls.default.egress.action": "allow",
	}
	return host, lxd.CreateNetwork(network)
}

// pickSubnet returns the first address of a private /24 that no route leads to. LXD can pick
// one too, but takes seconds, since it probes for neighbours.
func pickSubnet(uuid string, routes []netip.Prefix) (netip.Prefix, error) {
	sum := sha256.Sum256([]byte(uuid))
	for _, private := range []struct{ first, second, span int }{{10, 0, 256}, {172, 16, 16}, {192, 168, 1}} {
		for i := range 256 * private.span {
			n := int(binary.BigEndian.Uint16(sum[:])) + i
			address := [4]byte{byte(private.first), byte(private.second + n/256%private.span), byte(n), 1}
			host := netip.PrefixFrom(netip.AddrFrom4(address), 24)
			if !slices.ContainsFunc(routes, host.Overlaps) {
				return host, nil
			}
		}
	}
	return netip.Prefix{}, errors.New("the host has a route to every private subnet, so none is free")
}

// parseRoutes reads the kernel's routing table. It leaves out the default route, and the two /1 routes with
// which a VPN overrides it.
func parseRoutes(table string) (routes []netip.Prefix) {
	for line := range strings.Lines(table) {
		var skip string
		var destination, mask uint32
		_, err := fmt.Sscanf(line, "%s %x %s %s %s %s %s %x",
			&skip, &destination, &skip, &skip, &skip, &skip, &skip, &mask)
		if err != nil {
			continue // the heading
		}
		if length := bits.OnesCount32(mask); length >= 8 {
			address := [4]byte(binary.NativeEndian.AppendUint32(nil, destination))
			routes = append(routes, netip.PrefixFrom(netip.AddrFrom4(address), length))
		}
	}
	return routes
}

// deleteNetwork deletes the model's bridge and ACL.
func (c *cloud) deleteNetwork(lxd client.InstanceServer) error {
	bridge, _, err := lxd.GetNetwork(c.bridge)
	if err == nil && c.owns(bridge.Config) {
		err = lxd.DeleteNetwork(c.bridge)
	}
	if err != nil && !notFound(err) {
		return fmt.Errorf("cannot delete the bridge %s: %w", c.bridge, err)
	}
	acl, _, err := lxd.GetNetworkACL(c.name)
	if err == nil && c.owns(acl.Config) {
		err = lxd.DeleteNetworkACL(c.name)
	}
	if err != nil && !notFound(err) {
		return fmt.Errorf("cannot delete the ACL %s: %w", c.name, err)
	}
	return nil
}
