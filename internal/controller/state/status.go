package state

import (
	"maps"
	"slices"
	"strconv"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/store"
)

const (
	// These bound the statuses that are kept of each kind, for each entity.
	historyLength = 100
	historyBytes  = 256 << 10

	maxStatusMessage = 64 << 10
)

var (
	statuses = store.NewKind[statusDoc]("status")         // by KIND/NAME
	history  = store.NewKind[statusDoc]("status-history") // by KIND/NAME/SLOT, a ring
)

type statusDoc struct {
	api.Status
	Number int `json:"number"` // how many statuses the entity has had
}

// statusKind says which of an entity's statuses is meant. The values are Juju's.
type statusKind string

const (
	workloadStatus     statusKind = "workload"
	unitAgentStatus    statusKind = "juju-unit"
	applicationStatus  statusKind = "application"
	instanceStatus     statusKind = "machine"
	machineAgentStatus statusKind = "juju-machine"
	modificationStatus statusKind = "modification" // of a machine's profiles
	firewallStatus     statusKind = "firewall"     // set only while a machine's rules are failing
)

// workloadCodes are ordered from the most urgent to the least.
var workloadCodes = []api.StatusCode{
	api.StatusBlocked, api.StatusMaintenance, api.StatusWaiting, api.StatusActive, api.StatusTerminated,
	api.StatusUnknown,
}

var statusCodes = map[statusKind][]api.StatusCode{
	workloadStatus:    workloadCodes,
	applicationStatus: workloadCodes,
	unitAgentStatus: {
		api.StatusAllocating, api.StatusExecuting, api.StatusIdle, api.StatusRebooting, api.StatusError,
	},
	instanceStatus:     {api.StatusPending, api.StatusRunning, api.StatusStopped, api.StatusError},
	modificationStatus: {api.StatusIdle, api.StatusApplied, api.StatusError},
	machineAgentStatus: {api.StatusPending, api.StatusStarted, api.StatusError},
}

func (k statusKind) id(name string) string { return string(k) + "/" + name }

func (v View) status(kind statusKind, name string) api.Status {
	return statuses.Value(v, kind.id(name)).Status
}

func (t *Txn) setStatus(kind statusKind, name string, status api.Status) error {
	if !slices.Contains(statusCodes[kind], status.Code) {
		return invalid("invalid status %q, expected one of %v", status.Code, statusCodes[kind])
	}
	if len(status.Message) > maxStatusMessage {
		return invalid("a status message is limited to %d bytes", maxStatusMessage)
	}
	t.putStatus(kind, name, status)
	return nil
}

func (t *Txn) putStatus(kind statusKind, name string, status api.Status) {
	old := statuses.Value(t, kind.id(name))
	if old.Code == status.Code && old.Message == status.Message && maps.Equal(old.Data, status.Data) {
		return
	}
	status.Since = t.now
	doc := statusDoc{Status: status, Number: old.Number + 1}
	statuses.Put(t, kind.id(name), doc)
	history.Put(t, kind.id(name)+"/"+strconv.Itoa(doc.Number%historyLength), doc)
	t.trimHistory(kind.id(name), doc.Number)
}

// trimHistory deletes the oldest statuses until the rest fit in historyBytes. It always keeps the latest.
func (t *Txn) trimHistory(id string, latest int) {
	var total int64
	for _, size := range history.Sizes(t, id+"/") {
		total += size
	}
	if total <= historyBytes {
		return
	}
	sizes := maps.Collect(history.Sizes(t, id+"/"))
	for n := latest + 1; n < latest+historyLength && total > historyBytes; n++ {
		slot := id + "/" + strconv.Itoa(n%historyLength)
		history.Delete(t, slot)
		total -= sizes[slot]
	}
}

func (t *Txn) removeStatus(name string, kinds ...statusKind) {
	for _, kind := range kinds {
		statuses.Delete(t, kind.id(name))
		history.DeleteUnder(t, kind.id(name))
	}
}

// SetWorkloadStatus sets a unit's status.
func (t *Txn) SetWorkloadStatus(self string, status api.Status) error {
	if _, err := t.liveUnit(self); err != nil {
		return err
	}
	return t.setStatus(workloadStatus, self, status)
}

// WorkloadStatus returns a unit's status.
func (v View) WorkloadStatus(self string) (api.Status, error) {
	return v.status(workloadStatus, self), v.exists(self)
}

// SetApplicationStatus sets the status of the application that a unit leads.
func (t *Txn) SetApplicationStatus(self string, status api.Status) error {
	if err := t.mustLead(self); err != nil {
		return err
	}
	return t.setStatus(applicationStatus, applicationOf(self), status)
}

// ApplicationStatus returns the status of the application that a unit leads.
func (v View) ApplicationStatus(self string) (api.ApplicationStatus, error) {
	app := applicationOf(self)
	all := api.ApplicationStatus{Status: v.status(applicationStatus, app), Units: map[string]api.Status{}}
	if all.Status.Code == "" {
		all.Status.Code = api.StatusUnknown
	}
	for _, u := range units.Under(v, app) {
		all.Units[u.Name] = v.status(workloadStatus, u.Name)
	}
	return all, v.mustLead(self)
}
