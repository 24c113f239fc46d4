package agentrpc

import (
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

type none = rpc.None

func callOf[P, R any](facade, method string) rpc.AgentCall[P, R] {
	return rpc.AgentCall[P, R]{Facade: facade, Version: 1, Method: method}
}

func watchOf[P, R any](facade, method string) rpc.AgentWatch[P, R] {
	return rpc.AgentWatch[P, R]{Facade: facade, Version: 1, Method: method}
}

// The Agent facade, for agents of more than one kind.
var (
	AgentReportMigration = callOf[api.MigrationReport, none]("Agent", "ReportMigration")
	AgentReportUpgrade   = callOf[api.UpgradeReport, none]("Agent", "ReportUpgrade")
	AgentCallExtension   = callOf[api.ExtensionCall, api.ExtensionReply]("Agent", "CallExtension")
	AgentSendLogs        = callOf[[]api.LogRecord, none]("Agent", "SendLogs")
	AgentSetHandled      = callOf[api.Handled, none]("Agent", "SetHandled")
	AgentSetPassword     = callOf[string, none]("Agent", "SetPassword")
	AgentSetStatus       = callOf[api.Status, none]("Agent", "SetStatus")
	AgentSetVersion      = callOf[string, none]("Agent", "SetVersion")
	AgentWatchAddresses  = watchOf[none, []string]("Agent", "WatchAddresses")
	AgentWatchMigration  = watchOf[none, api.Migration]("Agent", "WatchMigration")
	AgentWatchModel      = watchOf[none, api.Model]("Agent", "WatchModel")
	AgentWatchUpgrade    = watchOf[none, api.Upgrade]("Agent", "WatchUpgrade")
)

// The Machine facade, for a machine agent.
var (
	MachineEndCommand      = callOf[api.ActionResult, none]("Machine", "EndCommand")
	MachineEnsureDead      = callOf[none, none]("Machine", "EnsureDead")
	MachineFailUnit        = callOf[api.Failure, none]("Machine", "FailUnit")
	MachineKeys            = callOf[none, api.Keys]("Machine", "Keys")
	MachinePrepareUnit     = callOf[api.Credentials, none]("Machine", "PrepareUnit")
	MachineRead            = callOf[none, api.Machine]("Machine", "Read")
	MachineRemoveUnit      = callOf[string, none]("Machine", "RemoveUnit")
	MachineReportKeys      = callOf[api.KeysReport, none]("Machine", "ReportKeys")
	MachineStartCommand    = callOf[string, none]("Machine", "StartCommand")
	MachineUnpreparedUnits = callOf[none, []string]("Machine", "UnpreparedUnits")
	MachineWatch           = watchOf[none, api.Machine]("Machine", "Watch")
	MachineWatchCommands   = watchOf[none, []api.Action]("Machine", "WatchCommands")
	MachineWatchKeys       = watchOf[none, api.Keys]("Machine", "WatchKeys")
)

// The Unit facade, for a unit agent.
var (
	UnitApplicationStatus    = callOf[none, api.ApplicationStatus]("Unit", "ApplicationStatus")
	UnitAwaitStarted         = callOf[none, none]("Unit", "AwaitStarted")
	UnitAwaitVacancy         = callOf[none, none]("Unit", "AwaitVacancy")
	UnitCharmState           = callOf[none, api.Settings]("Unit", "CharmState")
	UnitClaimLeadership      = callOf[time.Duration, bool]("Unit", "ClaimLeadership")
	UnitCommit               = callOf[api.Commit, none]("Unit", "Commit")
	UnitEditLeaderSettings   = callOf[api.Edit, none]("Unit", "EditLeaderSettings")
	UnitEnsureDead           = callOf[none, none]("Unit", "EnsureDead")
	UnitGoalState            = callOf[none, api.GoalState]("Unit", "GoalState")
	UnitLeaderSettings       = callOf[none, api.Settings]("Unit", "LeaderSettings")
	UnitLogAction            = callOf[api.ActionMessage, none]("Unit", "LogAction")
	UnitMachinePorts         = callOf[none, map[string][]api.OpenedPort]("Unit", "MachinePorts")
	UnitProgress             = callOf[none, api.Progress]("Unit", "Progress")
	UnitRead                 = callOf[none, api.Unit]("Unit", "Read")
	UnitReadSecret           = callOf[api.SecretQuery, api.SecretContent]("Unit", "ReadSecret")
	UnitRelationData         = callOf[api.Bag, api.Settings]("Unit", "RelationData")
	UnitSecrets              = callOf[none, []api.Secret]("Unit", "Secrets")
	UnitSendMetrics          = callOf[[]api.Metric, none]("Unit", "SendMetrics")
	UnitSetApplicationStatus = callOf[api.Status, none]("Unit", "SetApplicationStatus")
	UnitSetStoragePlaces     = callOf[[]api.StoragePlace, none]("Unit", "SetStoragePlaces")
	UnitSetWorkloadStatus    = callOf[api.Status, none]("Unit", "SetWorkloadStatus")
	UnitSetWorkloadVersion   = callOf[string, none]("Unit", "SetWorkloadVersion")
	UnitStartAction          = callOf[string, none]("Unit", "StartAction")
	UnitWatch                = watchOf[none, api.Revision]("Unit", "Watch")
	UnitWatchMeter           = watchOf[none, api.Meter]("Unit", "WatchMeter")
	UnitWorkloadStatus       = callOf[none, api.Status]("Unit", "WorkloadStatus")
)

// The Provisioner facade, for the workers that manage a model's machines.
var (
	ProvisionerFailMachine      = callOf[api.MachineFailure, none]("Provisioner", "FailMachine")
	ProvisionerForgetInstance   = callOf[provider.Instance, none]("Provisioner", "ForgetInstance")
	ProvisionerIngress          = callOf[none, api.Ingress]("Provisioner", "Ingress")
	ProvisionerMachines         = callOf[none, api.Machines]("Provisioner", "Machines")
	ProvisionerPrepareMachine   = callOf[api.Credentials, none]("Provisioner", "PrepareMachine")
	ProvisionerProvider         = callOf[none, provider.Config]("Provisioner", "Provider")
	ProvisionerRemoveMachine    = callOf[string, none]("Provisioner", "RemoveMachine")
	ProvisionerSetIngressResult = callOf[api.IngressResult, none]("Provisioner", "SetIngressResult")
	ProvisionerSetInstance      = callOf[provider.Instance, none]("Provisioner", "SetInstance")
	ProvisionerSetProfileResult = callOf[api.ProfileResult, none]("Provisioner", "SetProfileResult")
	ProvisionerWatchIngress     = watchOf[none, api.Ingress]("Provisioner", "WatchIngress")
	ProvisionerWatchMachines    = watchOf[none, api.Machines]("Provisioner", "WatchMachines")
	ProvisionerWatchProfiles    = watchOf[none, []api.MachineProfiles]("Provisioner", "WatchProfiles")
	ProvisionerWatchProvider    = watchOf[none, provider.Config]("Provisioner", "WatchProvider")
)

// The Undertaker facade, for the worker that removes a model.
var (
	UndertakerDismantle     = callOf[bool, none]("Undertaker", "Dismantle")
	UndertakerFailTeardown  = callOf[string, none]("Undertaker", "FailTeardown")
	UndertakerRemoveModel   = callOf[[]string, none]("Undertaker", "RemoveModel")
	UndertakerTeardown      = callOf[none, api.Teardown]("Undertaker", "Teardown")
	UndertakerWatchTeardown = watchOf[none, api.Teardown]("Undertaker", "WatchTeardown")
)

// The Links facade, for the remote-relations worker, in the consumer's model.
var (
	LinksEnd       = callOf[string, none]("Links", "End")
	LinksFail      = callOf[api.Failure, none]("Links", "Fail")
	LinksMove      = callOf[api.LinkMove, none]("Links", "Move")
	LinksReceive   = callOf[api.Side, none]("Links", "Receive")
	LinksWatch     = watchOf[none, []api.Link]("Links", "Watch")
	LinksWatchSide = watchOf[string, api.Side]("Links", "WatchSide")
)

// The Offer facade, for the remote-relations worker, in the offer's model.
var (
	OfferReceive        = callOf[api.Side, none]("Offer", "Receive")
	OfferWatchAddresses = watchOf[none, []string]("Offer", "WatchAddresses")
	OfferWatchSide      = watchOf[none, api.Side]("Offer", "WatchSide")
)

// The MigrationSource facade, on the controller that a model leaves.
var (
	MigrationSourceAbort        = callOf[string, none]("MigrationSource", "Abort")
	MigrationSourceExport       = callOf[string, api.Batch]("MigrationSource", "Export")
	MigrationSourceForgetTarget = callOf[int, none]("MigrationSource", "ForgetTarget")
	MigrationSourcePlan         = callOf[none, api.MigrationPlan]("MigrationSource", "Plan")
	MigrationSourceSetPhase     = callOf[api.Phase, none]("MigrationSource", "SetPhase")
	MigrationSourceWarn         = callOf[string, none]("MigrationSource", "Warn")
	MigrationSourceWatchReports = watchOf[none, api.Reports]("MigrationSource", "WatchReports")
)

// The MigrationTarget facade, on the controller that a model moves to.
var (
	MigrationTargetActivate    = callOf[api.Arrival, none]("MigrationTarget", "Activate")
	MigrationTargetAwaitAgents = callOf[api.ForArrival[time.Duration], []string]("MigrationTarget", "AwaitAgents")
	MigrationTargetBegin       = callOf[api.ForArrival[api.Candidate], none]("MigrationTarget", "Begin")
	MigrationTargetCheck       = callOf[api.Candidate, none]("MigrationTarget", "Check")
	MigrationTargetDiscard     = callOf[api.Arrival, none]("MigrationTarget", "Discard")
	MigrationTargetImport      = callOf[api.ForArrival[api.Batch], none]("MigrationTarget", "Import")
)
