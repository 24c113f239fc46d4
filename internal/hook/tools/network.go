package tools

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/plenum-agents/plenum/internal/hook"
)

var errNoAddress = errors.New("the unit's machine has no address yet")

// networkInfo is the output of network-get.
type networkInfo struct {
	Bind    []boundInterface `json:"bind-addresses"`
	Egress  []string         `json:"egress-subnets"`
	Ingress []string         `json:"ingress-addresses"`
}

// The Old fields are the names that older charms know. Only YAML has them.
type boundInterface struct {
	MAC       string         `json:"mac-address"`
	Name      string         `json:"interface-name"`
	Addresses []boundAddress `json:"addresses"`
	OldMAC    *string        `json:"macaddress,omitzero"`
	OldName   *string        `json:"interfacename,omitzero"`
}

type boundAddress struct {
	Hostname string  `json:"hostname"`
	Value    string  `json:"value"`
	CIDR     string  `json:"cidr"`
	OldValue *string `json:"address,omitzero"`
}

// hasBinding reports whether name is an endpoint or extra binding. Every charm has juju-info.
func (c *Context) hasBinding(name string) bool {
	return name == "juju-info" || slices.Contains(c.cfg.Unit.Charm.Bindings, name)
}

func (c *Context) unitGet(_ context.Context, call *hook.Call) error {
	args, err := call.Parse("private-address|public-address")
	switch {
	case err != nil:
		return err
	case args[0] != "private-address" && args[0] != "public-address":
		return hook.Usagef("unknown setting %q", args[0])
	case c.cfg.Unit.Address == "":
		return errNoAddress
	}
	return call.Print(c.cfg.Unit.Address)
}

func (c *Context) networkGet(ctx context.Context, call *hook.Call) error {
	bind := call.Flags.Bool("bind-address", false, "print the address to listen on")
	ingress := call.Flags.Bool("ingress-address", false, "print the address for others to connect to")
	egress := call.Flags.Bool("egress-subnets", false, "print the subnets that connections come from")
	primary := call.Flags.Bool("primary-address", false, "the old name of --bind-address")
	selected := c.relationFlag(call)
	args, err := call.Parse("BINDING")
	if err != nil {
		return err
	}
	if *primary && (*bind || *ingress || *egress) {
		return hook.Usagef("--primary-address must be the only flag specified")
	}
	if call.Flags.Changed("relation") {
		if _, err := selected(); err != nil {
			return err
		}
	}
	if !c.hasBinding(args[0]) {
		return fmt.Errorf("no network config found for binding %q", args[0])
	}
	info, err := describeNetwork(ctx, c.cfg.Unit.Address, call.Format != hook.JSON)
	if err != nil {
		return err
	}
	picked := map[string]any{}
	if *bind || *primary {
		picked["bind-address"] = info.Bind[0].Addresses[0].Value
	}
	if *ingress {
		picked["ingress-address"] = info.Ingress[0]
	}
	if *egress {
		picked["egress-subnets"] = info.Egress
	}
	if len(picked) > 1 {
		return call.Print(picked)
	}
	for _, only := range picked {
		return call.Print(only)
	}
	return call.Print(info)
}

func describeNetwork(ctx context.Context, host string, oldNames bool) (networkInfo, error) {
	if host == "" {
		return networkInfo{}, errNoAddress
	}
	var address boundAddress
	ip, err := netip.ParseAddr(host)
	if err != nil { // a machine that was enrolled by name
		ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		if err != nil {
			return networkInfo{}, fmt.Errorf("cannot resolve the unit's address: %w", err)
		}
		ip, address.Hostname = ips[0].Unmap(), host
	}
	device, subnet, err := findInterface(ip)
	if err != nil {
		return networkInfo{}, fmt.Errorf("cannot list network interfaces: %w", err)
	}
	address.Value, address.CIDR = ip.String(), subnet.String()
	bound := boundInterface{MAC: device.HardwareAddr.String(), Name: device.Name}
	if oldNames {
		bound.OldMAC, bound.OldName, address.OldValue = new(bound.MAC), new(bound.Name), new(address.Value)
	}
	bound.Addresses = []boundAddress{address}
	return networkInfo{
		Bind:    []boundInterface{bound},
		Egress:  []string{netip.PrefixFrom(ip, ip.BitLen()).String()},
		Ingress: []string{ip.String()},
	}, nil
}

// findInterface returns the interface that has ip, and its subnet. The loopback interface has all of 127.0.0.0/8,
// although it lists only one address. An address behind NAT has no interface, and is its own subnet.
func findInterface(ip netip.Addr) (found net.Interface, subnet netip.Prefix, err error) {
	subnet = netip.PrefixFrom(ip, ip.BitLen())
	devices, err := net.Interfaces()
	for _, device := range devices {
		addresses, err := device.Addrs()
		if err != nil {
			return found, subnet, err
		}
		for _, address := range addresses {
			prefix, err := netip.ParsePrefix(address.String())
			if err == nil && (prefix.Addr() == ip || ip.IsLoopback() && prefix.Contains(ip)) {
				return device, prefix.Masked(), nil
			}
		}
	}
	return found, subnet, err
}
