package provisioner

import (
	"fmt"
	"slices"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
)

// claim is a machine's hold on an instance ID. An ID should have one, but a faulty cloud may give two machines the
// same ID. Stopping the instance of either machine would then destroy the other's.
type claim struct {
	machine  string
	recorded bool // the machine's record has the ID; otherwise only the cloud's tag ties the two
	dead     bool
}

// claims has the claims of existing machines, by instance ID.
type claims map[string][]claim

func newClaims(machines []api.MachineInstance, listed map[string][]provider.Instance) claims {
	all := claims{}
	for _, m := range machines {
		dead := m.Life == api.Dead
		if m.Instance.ID != "" && !m.Manual {
			all[m.Instance.ID] = append(all[m.Instance.ID], claim{machine: m.ID, recorded: true, dead: dead})
		}
		for _, instance := range listed[m.ID] {
			if instance.ID != m.Instance.ID {
				all[instance.ID] = append(all[instance.ID], claim{machine: m.ID, dead: dead})
			}
		}
	}
	return all
}

// clash returns an error if the instance must not be stopped on the machine's behalf, because another machine holds it.
// A record outranks a tag, and a dead machine holds nothing.
func (cs claims) clash(machine, instance string) error {
	recorded := slices.ContainsFunc(cs[instance], func(c claim) bool { return c.machine == machine && c.recorded })
	for _, other := range cs[instance] {
		if other.machine != machine && !other.dead && (other.recorded || !recorded) {
			return fmt.Errorf("the cloud has given the instance ID %q to both machine %s and machine %s; "+
				"the instance is not stopped while machine %[2]s holds it", instance, other.machine, machine)
		}
	}
	return nil
}

// clashes returns the clash of each listed instance that another machine holds, and the other instances.
func (cs claims) clashes(listed []provider.Instance) (found []error, free []provider.Instance) {
	for _, instance := range listed {
		if err := cs.clash(instance.Machine, instance.ID); err != nil {
			found = append(found, err)
		} else {
			free = append(free, instance)
		}
	}
	return found, free
}
