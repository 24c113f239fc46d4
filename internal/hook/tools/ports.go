package tools

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/hook"
)

// portSet has the sorted endpoints of each opened range. An empty list means all endpoints.
type portSet map[api.PortRange][]string

// ports has the machine's opened ports as the controller stores them, and this unit's with the hook's changes.
type ports struct {
	stored  map[string]portSet // by unit
	current portSet
}

func (s portSet) list() []api.OpenedPort {
	list := []api.OpenedPort{}
	for r, endpoints := range s {
		list = append(list, api.OpenedPort{Range: r, Endpoints: endpoints})
	}
	slices.SortFunc(list, func(a, b api.OpenedPort) int {
		return cmp.Or(cmp.Compare(a.Range.Protocol, b.Range.Protocol), cmp.Compare(a.Range.From, b.Range.From))
	})
	return list
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func (c *Context) readPorts(ctx context.Context) error {
	if c.ports != nil {
		return nil
	}
	machine, err := c.cfg.API.MachinePorts(ctx)
	if err != nil {
		return fmt.Errorf("cannot read the opened ports: %w", err)
	}
	c.ports = &ports{stored: map[string]portSet{}, current: portSet{}}
	for unit, opened := range machine {
		c.ports.stored[unit] = portSet{}
		for _, port := range opened {
			c.ports.stored[unit][port.Range] = sortedSet(port.Endpoints)
		}
	}
	maps.Copy(c.ports.current, c.ports.stored[c.cfg.Unit.Name])
	return nil
}

func (c *Context) portsChange() *[]api.OpenedPort {
	if c.ports == nil || maps.EqualFunc(c.ports.stored[c.cfg.Unit.Name], c.ports.current, slices.Equal) {
		return nil
	}
	return new(c.ports.current.list())
}

func (c *Context) openPort(ctx context.Context, call *hook.Call) error {
	port, err := c.parsePort(ctx, call)
	if err != nil {
		return err
	}
	for _, unit := range slices.Sorted(maps.Keys(c.ports.stored)) {
		if unit != c.cfg.Unit.Name {
			if err := c.checkConflict("open", port.Range, unit, c.ports.stored[unit]); err != nil {
				return err
			}
		}
	}
	if err := c.checkConflict("open", port.Range, c.cfg.Unit.Name, c.ports.current); err != nil {
		return err
	}
	before, open := c.ports.current[port.Range]
	if len(port.Endpoints) == 0 || (open && len(before) == 0) {
		c.ports.current[port.Range] = nil
	} else {
		c.ports.current[port.Range] = sortedSet(slices.Concat(before, port.Endpoints))
	}
	return nil
}

func (c *Context) closePort(ctx context.Context, call *hook.Call) error {
	port, err := c.parsePort(ctx, call)
	if err != nil {
		return err
	}
	before, open := c.ports.current[port.Range]
	if !open {
		return c.checkConflict("close", port.Range, c.cfg.Unit.Name, c.ports.current)
	}
	if len(before) == 0 {
		before = c.cfg.Unit.Charm.Bindings
	}
	left := slices.DeleteFunc(sortedSet(before), func(name string) bool {
		return slices.Contains(port.Endpoints, name)
	})
	if len(port.Endpoints) == 0 || len(left) == 0 {
		delete(c.ports.current, port.Range)
	} else {
		c.ports.current[port.Range] = left
	}
	return nil
}

// checkConflict returns an error if wanted overlaps a unit's opened range. This unit may open the same range again.
func (c *Context) checkConflict(verb string, wanted api.PortRange, unit string, opened portSet) error {
	for _, other := range opened.list() {
		if wanted.Overlaps(other.Range) && (unit != c.cfg.Unit.Name || wanted != other.Range) {
			return fmt.Errorf("cannot %s %s (unit %q): port range conflicts with %s (unit %q)",
				verb, wanted, c.cfg.Unit.Name, other.Range, unit)
		}
	}
	return nil
}

// parsePort parses a call of open-port or close-port, and reads the ports for it.
func (c *Context) parsePort(ctx context.Context, call *hook.Call) (port api.OpenedPort, err error) {
	call.Flags.StringSliceVar(&port.Endpoints, "endpoints", nil, "only for these `endpoints`, separated by commas")
	args, err := call.Parse("PORT[-PORT][/PROTOCOL]")
	if err != nil {
		return port, err
	}
	if port.Range, err = parseRange(args[0]); err != nil {
		return port, err
	}
	for i, name := range port.Endpoints {
		port.Endpoints[i] = strings.TrimSpace(name)
		if !c.hasBinding(port.Endpoints[i]) {
			return port, hook.Usagef("the charm has no endpoint %q", port.Endpoints[i])
		}
	}
	return port, c.readPorts(ctx)
}

func parseRange(spec string) (api.PortRange, error) {
	numbers, protocol, hasProtocol := strings.Cut(strings.ToLower(spec), "/")
	if !hasProtocol {
		if numbers == "icmp" {
			return api.PortRange{Protocol: "icmp"}, nil
		}
		protocol = "tcp"
	}
	first, last, isRange := strings.Cut(numbers, "-")
	if !isRange {
		last = first
	}
	from, badFrom := strconv.ParseUint(first, 10, 16)
	to, badTo := strconv.ParseUint(last, 10, 16)
	if badFrom != nil || badTo != nil || from == 0 || from > to || (protocol != "tcp" && protocol != "udp") {
		return api.PortRange{}, hook.Usagef("invalid port range %q: "+
			"expected a value such as 80, 80/tcp, 1000-2000/udp or icmp, with ports from 1 to 65535", spec)
	}
	return api.PortRange{Protocol: protocol, From: int(from), To: int(to)}, nil
}

func (c *Context) openedPorts(ctx context.Context, call *hook.Call) error {
	withEndpoints := call.Flags.Bool("endpoints", false, "show the endpoints of each range")
	if _, err := call.Parse(""); err != nil {
		return err
	}
	if err := c.readPorts(ctx); err != nil {
		return err
	}
	lines := []string{}
	for _, port := range c.ports.current.list() {
		line := port.Range.String()
		if *withEndpoints {
			// The ops library cannot parse a space after the comma.
			line += " (" + cmp.Or(strings.Join(port.Endpoints, ","), "*") + ")"
		}
		lines = append(lines, line)
	}
	return call.Print(lines)
}
