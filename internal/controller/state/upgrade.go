package state

import (
	"fmt"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// versionDoc records the progress of one agent's upgrades.
type versionDoc struct {
	Version  string `json:"version,omitempty"`  // of its binaries
	Upgraded string `json:"upgraded,omitempty"` // of its data

	// Failed counts only during the attempt that it was reported in.
	Failed        api.UpgradeReport `json:"failed,omitzero"`
	FailedAttempt int               `json:"failed-attempt,omitempty"`
}

func (d *versionDoc) setRunning(running string) {
	if d.Version == "" {
		d.Upgraded = running // a new agent has no upgrade to finish
	}
	d.Version = running
}

func (d *versionDoc) report(report api.UpgradeReport, attempt int) {
	if report.Failure != "" {
		report.Failure = report.Failure[:min(len(report.Failure), maxStatusMessage)]
		d.Failed, d.FailedAttempt = report, attempt
		return
	}
	// An agent that has been rolled back reports the old version. That report must not clear the failure.
	d.Upgraded = report.Version
	if version.Compare(report.Version, d.Failed.Version) >= 0 {
		d.Failed, d.FailedAttempt = api.UpgradeReport{}, 0
	}
}

func (d versionDoc) failure(wanted api.Upgrade) string {
	if d.FailedAttempt != wanted.Attempt {
		return ""
	}
	return d.Failed.Failure
}

// addTo adds the agent's progress to an upgrade. It leaves out an agent that has never run.
func (d versionDoc) addTo(u *params.Upgrade, entity string, wanted api.Upgrade) {
	switch failure := d.failure(wanted); {
	case failure != "":
		u.State, u.Errors = params.UpgradeFailed, append(u.Errors, params.Obstacle{Entity: entity, Message: failure})
	case d.Version != "" && version.Compare(d.Upgraded, wanted.Version) < 0:
		message := fmt.Sprintf("it has yet to upgrade from %s to %s", d.Version, wanted.Version)
		if d.Version == wanted.Version {
			message = "it is running the upgrade steps for " + wanted.Version
		}
		u.Awaited = append(u.Awaited, params.Obstacle{Entity: entity, Message: message})
		if u.State == params.UpgradeDone {
			u.State = params.UpgradeRunning
		}
	}
}

// SetVersion records which version an agent runs.
func (t *Txn) SetVersion(self, running string) error {
	return t.editAgent(self, func(a *agentDoc) { a.setRunning(running) })
}

// ReportUpgrade records the result of an agent's upgrade.
func (t *Txn) ReportUpgrade(self string, report api.UpgradeReport) error {
	return t.editAgent(self, func(a *agentDoc) { a.report(report, t.WantedVersion().Attempt) })
}

// WantedVersion returns the version that the model's agents should run.
func (v View) WantedVersion() api.Upgrade {
	m := models.Shared(v, singleton)
	return api.Upgrade{Version: m.AgentVersion, Attempt: m.UpgradeAttempt}
}

// Upgrade returns the progress of the model's latest upgrade.
func (v View) Upgrade() params.Upgrade {
	wanted := v.WantedVersion()
	u := params.Upgrade{Version: wanted.Version, State: params.UpgradeDone}
	for name, agent := range agents.All(v) {
		agent.addTo(&u, describe(name), wanted)
	}
	return u
}

// upgradeNote describes an unfinished upgrade, for the model's status.
func (v View) upgradeNote() string {
	if v.WantedVersion().Attempt == 0 {
		return "" // never upgraded, so skip reading the agents
	}
	if u := v.Upgrade(); u.State != params.UpgradeDone {
		return fmt.Sprintf("upgrade to %s: %s", u.Version, u.State)
	}
	return ""
}

// CheckUpgrade refuses a version that the model cannot be upgraded to now.
func (v View) CheckUpgrade(to string) error {
	switch from := v.WantedVersion().Version; {
	case version.Compare(to, from) < 0:
		return invalid("cannot downgrade the model from %s to %s", from, to)
	case !v.Migration().Phase.Inactive():
		return invalid("cannot upgrade the model while it migrates")
	}
	return nil
}

// BeginUpgrade asks the model's agents to run a version, or to retry a failed upgrade to that version.
func (t *Txn) BeginUpgrade(to string) error {
	if err := t.CheckUpgrade(to); err != nil {
		return err
	}
	if latest := t.Upgrade(); latest.Version != to || latest.State == params.UpgradeFailed {
		models.Edit(t, singleton, func(m *modelDoc) { m.AgentVersion, m.UpgradeAttempt = to, m.UpgradeAttempt+1 })
		t.stamp(modelScope)
	}
	return nil
}

// shownAgentStatus returns an agent's status, or an error status if the agent's upgrade has failed.
func (v View) shownAgentStatus(kind statusKind, name string) params.Status {
	shown := shownStatus(v.status(kind, name))
	if agent := agents.Value(v, name); agent.Failed.Failure != "" && agent.failure(v.WantedVersion()) != "" {
		shown.Status, shown.Info = string(api.StatusError), agent.Failed.Failure
	}
	return shown
}
