package state

import "github.com/plenum-agents/plenum/agent/api"

// MachinePorts returns the opened ports of each unit on a unit's machine.
func (v View) MachinePorts(self string) (map[string][]api.OpenedPort, error) {
	opened := map[string][]api.OpenedPort{}
	for _, name := range machines.Value(v, units.Value(v, self).Machine).Units {
		if ports := units.Value(v, name).Ports; len(ports) > 0 {
			opened[name] = ports
		}
	}
	return opened, v.exists(self)
}

func (t *Txn) setPorts(self string, ports []api.OpenedPort) error {
	opened, err := t.MachinePorts(self)
	if err != nil {
		return err
	}
	opened[self] = ports
	for _, port := range ports {
		if !validRange(port.Range) {
			return invalid("invalid port range %v", port.Range)
		}
		for unit, others := range opened {
			for _, other := range others {
				if port.Range.Overlaps(other.Range) && (unit != self || port.Range != other.Range) {
					return invalid("cannot open %v (unit %q): port range conflicts with %v (unit %q)",
						port.Range, self, other.Range, unit)
				}
			}
		}
	}
	units.Edit(t, self, func(u *unitDoc) { u.Ports = ports })
	t.stampFirewall()
	return nil
}

func validRange(p api.PortRange) bool {
	if p.Protocol == "icmp" {
		return p.From == 0 && p.To == 0
	}
	return (p.Protocol == "tcp" || p.Protocol == "udp") && 1 <= p.From && p.From <= p.To && p.To <= 65535
}

func (u unitDoc) openedPorts() []string {
	ports := []string{}
	for _, port := range u.Ports {
		ports = append(ports, port.Range.String())
	}
	return ports
}
