package state

import (
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
)

// PrepareHost sets the first password of an enrolled machine, and returns its host's hardware.
func (t *Txn) PrepareHost(machine api.Credentials) (provider.Hardware, error) {
	m, err := t.machine(machine.Name)
	switch {
	case err != nil:
	case !m.Manual:
		err = invalid("machine %s was not enrolled: its provider installs its agent", m.ID)
	case m.Life != api.Alive:
		err = invalid("machine %s is being removed", m.ID)
	case t.status(machineAgentStatus, m.ID).Code != api.StatusPending:
		err = invalid("machine %s already has an agent", m.ID)
	default:
		err = t.SetPassword(m.ID, machine.Password)
	}
	return m.Instance.Hardware, err
}
