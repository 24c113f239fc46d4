package state

import (
	"slices"
	"strings"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/extend"
)

// ModelAgent is the name of the agent that runs a model's own workers.
const ModelAgent = "model"

var agents = store.NewKind[agentDoc]("agent") // by name

var reconcilers = []api.Reconciler{
	api.ByProvisioner, api.ByFirewaller, api.ByMachiner, api.ByDeployer, api.ByUniter, api.ByLoggingConfig,
	api.ByMetering, byKeyUpdater,
}

type agentDoc struct {
	versionDoc
	PasswordHash string                          `json:"password-hash,omitempty"`
	Handled      map[api.Reconciler]api.Revision `json:"handled,omitempty"`
	Migration    api.MigrationReport             `json:"migration,omitzero"` // the agent's latest report

	// These are for a machine's SSH keys. An agent on the controller's host, or of an old version, installs none.
	UpdatesKeys bool     `json:"updates-keys,omitempty"`
	KeysFailure string   `json:"keys-failure,omitempty"`
	HostKeys    []string `json:"host-keys,omitempty"`
}

func isUnit(self string) bool { return strings.Contains(self, "/") }

// describe returns an agent's name for use in messages, such as "unit web/0".
func describe(self string) string {
	switch {
	case self == ModelAgent:
		return self
	case isUnit(self):
		return "unit " + self
	default:
		return "machine " + self
	}
}

// exists returns an error if an agent's machine or unit has been removed. An agent can stay connected after
// that, and must not write records for it.
func (v View) exists(self string) (err error) {
	switch {
	case self == ModelAgent, isUnit(self) && units.Has(v, self):
	case isUnit(self):
		_, err = v.unit(self)
	default:
		_, err = v.machine(self)
	}
	return err
}

func (t *Txn) editAgent(self string, edit func(*agentDoc)) error {
	agents.Edit(t, self, edit)
	return t.exists(self)
}

// SetAgentStatus sets the status of a machine's or unit's agent.
func (t *Txn) SetAgentStatus(self string, status api.Status) error {
	if err := t.exists(self); err != nil {
		return err
	}
	if isUnit(self) {
		return t.setStatus(unitAgentStatus, self, status)
	}
	return t.setStatus(machineAgentStatus, self, status)
}

// SetHandled records the revision that one of an agent's reconcilers has handled.
func (t *Txn) SetHandled(self string, handled api.Handled) error {
	if !slices.Contains(reconcilers, handled.By) {
		return invalid("%q is not a reconciler that wait follows", handled.By)
	}
	if int64(handled.Revision) >= t.Revision() {
		return invalid("revision %d has not happened yet", handled.Revision)
	}
	if handled.Status != nil {
		if err := t.SetAgentStatus(self, *handled.Status); err != nil {
			return err
		}
	}
	return t.editAgent(self, func(a *agentDoc) {
		if a.Handled == nil {
			a.Handled = map[api.Reconciler]api.Revision{}
		}
		a.Handled[handled.By] = handled.Revision
		if handled.By == api.ByMachiner {
			a.UpdatesKeys = handled.UpdatesKeys
		}
	})
}

func (t *Txn) removeAgent(self string) {
	agents.Delete(t, self)
	annotations.Delete(t, agentTag(self).String())
	stamps.Delete(t, string(agentScope(self)))
	if isUnit(self) {
		t.removeExtensionRecords(extend.Unit, self)
	} else {
		t.removeExtensionRecords(extend.Machine, self)
	}
}
