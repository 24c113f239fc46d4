// Code generated from internal/wire/agentrpc/methods.go by go generate. DO NOT EDIT.

package api

import (
	"time"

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
	agentReportMigration = callOf[MigrationReport, none]("Agent", "ReportMigration")
	agentReportUpgrade   = callOf[UpgradeReport, none]("Agent", "ReportUpgrade")
	agentCallExtension   = callOf[ExtensionCall, ExtensionReply]("Agent", "CallExtension")
	agentSendLogs        = callOf[[]LogRecord, none]("Agent", "SendLogs")
	agentSetHandled      = callOf[Handled, none]("Agent", "SetHandled")
	agentSetPassword     = callOf[string, none]("Agent", "SetPassword")
	agentSetStatus       = callOf[Status, none]("Agent", "SetStatus")
	agentSetVersion      = callOf[string, none]("Agent", "SetVersion")
	agentWatchAddresses  = watchOf[none, []string]("Agent", "WatchAddresses")
	agentWatchMigration  = watchOf[none, Migration]("Agent", "WatchMigration")
	agentWatchModel      = watchOf[none, Model]("Agent", "WatchModel")
	agentWatchUpgrade    = watchOf[none, Upgrade]("Agent", "WatchUpgrade")
)

// The Machine facade, for a machine agent.
var (
	machineEndCommand      = callOf[ActionResult, none]("Machine", "EndCommand")
	machineEnsureDead      = callOf[none, none]("Machine", "EnsureDead")
	machineFailUnit        = callOf[Failure, none]("Machine", "FailUnit")
	machineKeys            = callOf[none, Keys]("Machine", "Keys")
	machinePrepareUnit     = callOf[Credentials, none]("Machine", "PrepareUnit")
	machineRead            = callOf[none, Machine]("Machine", "Read")
	machineRemoveUnit      = callOf[string, none]("Machine", "RemoveUnit")
	machineReportKeys      = callOf[KeysReport, none]("Machine", "ReportKeys")
	machineStartCommand    = callOf[string, none]("Machine", "StartCommand")
	machineUnpreparedUnits = callOf[none, []string]("Machine", "UnpreparedUnits")
	machineWatch           = watchOf[none, Machine]("Machine", "Watch")
	machineWatchCommands   = watchOf[none, []Action]("Machine", "WatchCommands")
	machineWatchKeys       = watchOf[none, Keys]("Machine", "WatchKeys")
)

// The Unit facade, for a unit agent.
var (
	unitApplicationStatus    = callOf[none, ApplicationStatus]("Unit", "ApplicationStatus")
	unitAwaitStarted         = callOf[none, none]("Unit", "AwaitStarted")
	unitAwaitVacancy         = callOf[none, none]("Unit", "AwaitVacancy")
	unitCharmState           = callOf[none, Settings]("Unit", "CharmState")
	unitClaimLeadership      = callOf[time.Duration, bool]("Unit", "ClaimLeadership")
	unitCommit               = callOf[Commit, none]("Unit", "Commit")
	unitEditLeaderSettings   = callOf[Edit, none]("Unit", "EditLeaderSettings")
	unitEnsureDead           = callOf[none, none]("Unit", "EnsureDead")
	unitGoalState            = callOf[none, GoalState]("Unit", "GoalState")
	unitLeaderSettings       = callOf[none, Settings]("Unit", "LeaderSettings")
	unitLogAction            = callOf[ActionMessage, none]("Unit", "LogAction")
	unitMachinePorts         = callOf[none, map[string][]OpenedPort]("Unit", "MachinePorts")
	unitProgress             = callOf[none, Progress]("Unit", "Progress")
	unitRead                 = callOf[none, Unit]("Unit", "Read")
	unitReadSecret           = callOf[SecretQuery, SecretContent]("Unit", "ReadSecret")
	unitRelationData         = callOf[Bag, Settings]("Unit", "RelationData")
	unitSecrets              = callOf[none, []Secret]("Unit", "Secrets")
	unitSendMetrics          = callOf[[]Metric, none]("Unit", "SendMetrics")
	unitSetApplicationStatus = callOf[Status, none]("Unit", "SetApplicationStatus")
	unitSetStoragePlaces     = callOf[[]StoragePlace, none]("Unit", "SetStoragePlaces")
	unitSetWorkloadStatus    = callOf[Status, none]("Unit", "SetWorkloadStatus")
	unitSetWorkloadVersion   = callOf[string, none]("Unit", "SetWorkloadVersion")
	unitStartAction          = callOf[string, none]("Unit", "StartAction")
	unitWatch                = watchOf[none, Revision]("Unit", "Watch")
	unitWatchMeter           = watchOf[none, Meter]("Unit", "WatchMeter")
	unitWorkloadStatus       = callOf[none, Status]("Unit", "WorkloadStatus")
)

// The Provisioner facade, for the workers that manage a model's machines.
var (
	provisionerFailMachine      = callOf[MachineFailure, none]("Provisioner", "FailMachine")
	provisionerForgetInstance   = callOf[provider.Instance, none]("Provisioner", "ForgetInstance")
	provisionerIngress          = callOf[none, Ingress]("Provisioner", "Ingress")
	provisionerMachines         = callOf[none, Machines]("Provisioner", "Machines")
	provisionerPrepareMachine   = callOf[Credentials, none]("Provisioner", "PrepareMachine")
	provisionerProvider         = callOf[none, provider.Config]("Provisioner", "Provider")
	provisionerRemoveMachine    = callOf[string, none]("Provisioner", "RemoveMachine")
	provisionerSetIngressResult = callOf[IngressResult, none]("Provisioner", "SetIngressResult")
	provisionerSetInstance      = callOf[provider.Instance, none]("Provisioner", "SetInstance")
	provisionerSetProfileResult = callOf[ProfileResult, none]("Provisioner", "SetProfileResult")
	provisionerWatchIngress     = watchOf[none, Ingress]("Provisioner", "WatchIngress")
	provisionerWatchMachines    = watchOf[none, Machines]("Provisioner", "WatchMachines")
	provisionerWatchProfiles    = watchOf[none, []MachineProfiles]("Provisioner", "WatchProfiles")
	provisionerWatchProvider    = watchOf[none, provider.Config]("Provisioner", "WatchProvider")
)

// The Undertaker facade, for the worker that removes a model.
var (
	undertakerDismantle     = callOf[bool, none]("Undertaker", "Dismantle")
	undertakerFailTeardown  = callOf[string, none]("Undertaker", "FailTeardown")
	undertakerRemoveModel   = callOf[[]string, none]("Undertaker", "RemoveModel")
	undertakerTeardown      = callOf[none, Teardown]("Undertaker", "Teardown")
	undertakerWatchTeardown = watchOf[none, Teardown]("Undertaker", "WatchTeardown")
)

// The Links facade, for the remote-relations worker, in the consumer's model.
var (
	linksEnd       = callOf[string, none]("Links", "End")
	linksFail      = callOf[Failure, none]("Links", "Fail")
	linksMove      = callOf[LinkMove, none]("Links", "Move")
	linksReceive   = callOf[Side, none]("Links", "Receive")
	linksWatch     = watchOf[none, []Link]("Links", "Watch")
	linksWatchSide = watchOf[string, Side]("Links", "WatchSide")
)

// The Offer facade, for the remote-relations worker, in the offer's model.
var (
	offerReceive        = callOf[Side, none]("Offer", "Receive")
	offerWatchAddresses = watchOf[none, []string]("Offer", "WatchAddresses")
	offerWatchSide      = watchOf[none, Side]("Offer", "WatchSide")
)

// The MigrationSource facade, on the controller that a model leaves.
var (
	migrationSourceAbort        = callOf[string, none]("MigrationSource", "Abort")
	migrationSourceExport       = callOf[string, Batch]("MigrationSource", "Export")
	migrationSourceForgetTarget = callOf[int, none]("MigrationSource", "ForgetTarget")
	migrationSourcePlan         = callOf[none, MigrationPlan]("MigrationSource", "Plan")
	migrationSourceSetPhase     = callOf[Phase, none]("MigrationSource", "SetPhase")
	migrationSourceWarn         = callOf[string, none]("MigrationSource", "Warn")
	migrationSourceWatchReports = watchOf[none, Reports]("MigrationSource", "WatchReports")
)

// The MigrationTarget facade, on the controller that a model moves to.
var (
	migrationTargetActivate    = callOf[Arrival, none]("MigrationTarget", "Activate")
	migrationTargetAwaitAgents = callOf[ForArrival[time.Duration], []string]("MigrationTarget", "AwaitAgents")
	migrationTargetBegin       = callOf[ForArrival[Candidate], none]("MigrationTarget", "Begin")
	migrationTargetCheck       = callOf[Candidate, none]("MigrationTarget", "Check")
	migrationTargetDiscard     = callOf[Arrival, none]("MigrationTarget", "Discard")
	migrationTargetImport      = callOf[ForArrival[Batch], none]("MigrationTarget", "Import")
)
