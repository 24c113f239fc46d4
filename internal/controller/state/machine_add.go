package state

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/internal/wire/constraints"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// Traits returns what the model's provider can do.
func (m *Model) Traits() (provider.Traits, error) {
	return Read(m, func(v View) (provider.Traits, error) {
		return m.controller.providers.Traits(models.Value(v, singleton).Provider), nil
	})
}

func (t *Txn) traits() provider.Traits {
	return t.controller.providers.Traits(models.Value(t, singleton).Provider)
}

var basePattern = regexp.MustCompile(`^[a-z][a-z0-9-]*@[a-z0-9.]+$`)

func checkBase(base string) error {
	if base != "" && !basePattern.MatchString(base) {
		return invalid("invalid base %q: expected one such as ubuntu@24.04", base)
	}
	return nil
}

// AddMachine adds a machine for the provisioner to start, and returns its ID. The
// model's base and constraints fill in what is not given.
func (t *Txn) AddMachine(base string, asked constraints.Value) (string, error) {
	if t.traits().Manual {
		return "", &rpc.Error{
			Code: rpc.NotSupported,
			Message: `this model's provider cannot start machines: ` +
				`enrol a host with "plenum add-machine ssh:[USER@]HOST"`,
		}
	}
	model := models.Value(t, singleton)
	m := machineDoc{Base: cmp.Or(base, model.setting("default-base")), Constraints: asked.Or(model.Constraints)}
	id := t.addMachine(m, api.StatusPending)
	return id, cmp.Or(t.mustBeAlive(), checkBase(m.Base))
}

// EnrolMachine adds a host that exists already, and returns its ID. The provisioner
// neither starts nor stops it.
func (t *Txn) EnrolMachine(host provider.Instance) (string, error) {
	for id, m := range machines.All(t) {
		if m.Instance.ID == host.ID {
			return "", fmt.Errorf("cannot enrol %s: it is machine %s, which %w", host.ID, id, rpc.AlreadyExists)
		}
	}
	id := t.addMachine(machineDoc{Manual: true, Instance: host}, api.StatusRunning)
	return id, cmp.Or(t.mustBeAlive(), checkBase(host.Base))
}

func (t *Txn) addMachine(m machineDoc, instance api.StatusCode) string {
	m.ID, m.Life = strconv.Itoa(t.next("machine")), api.Alive
	m.Instance.Machine = m.ID
	machines.Put(t, m.ID, m)
	t.putStatus(instanceStatus, m.ID, api.Status{Code: instance})
	t.putStatus(machineAgentStatus, m.ID, api.Status{Code: api.StatusPending})
	t.stamp(machinesScope, agentScope(m.ID))
	return m.ID
}

// machineFor returns a machine for a unit that has no placement. It adds a new machine, unless the provider
// cannot start machines and an enrolled host is empty.
func (t *Txn) machineFor(app applicationDoc, taken []string) (string, error) {
	if t.traits().Manual {
		for _, m := range t.allMachines() {
			if m.Life == api.Alive && len(m.Units) == 0 && !slices.Contains(taken, m.ID) {
				return m.ID, nil
			}
		}
	}
	return t.AddMachine(app.Base, app.Constraints)
}

// ModelConstraints returns the constraints of every new machine.
func (v View) ModelConstraints() constraints.Value { return models.Value(v, singleton).Constraints }

// SetModelConstraints replaces the constraints of every new machine.
func (t *Txn) SetModelConstraints(value constraints.Value) {
	models.Edit(t, singleton, func(m *modelDoc) { m.Constraints = value })
}

// Constraints returns the constraints for an application's new machines.
func (v View) Constraints(name string) (constraints.Value, error) {
	app, err := v.application(name)
	return app.Constraints, err
}

// SetConstraints replaces the constraints for an application's new machines.
func (t *Txn) SetConstraints(name string, value constraints.Value) error {
	app, err := t.aliveApplication(name)
	if err != nil {
		return err
	}
	if app.Subordinate && value.String() != "" {
		return invalid("%q is a subordinate: it has no machines of its own to constrain", name)
	}
	app.Constraints = value
	applications.Put(t, name, app)
	return nil
}
