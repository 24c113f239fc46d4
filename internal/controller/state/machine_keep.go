package state

import (
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/store"
)

// keptInstances has the ID of each instance that outlives its machine, by the ID of that machine. Without the record,
// the provisioner would delete the instance as a stray.
var keptInstances = store.NewKind[string]("kept-instance")

// KeepInstance has the provisioner leave a machine's instance in the cloud when the machine is removed. The instance
// still goes with the model.
func (t *Txn) KeepInstance(id string) error {
	m, err := t.machine(id)
	switch {
	case err != nil, m.Manual, m.Instance.ID == "", keptInstances.Has(t, id):
	case m.Life == api.Dead:
		err = invalid("cannot keep the instance of machine %s: it is already being deleted", id)
	default:
		keptInstances.Put(t, id, m.Instance.ID)
		t.stamp(machinesScope)
	}
	return err
}
