package facade

import (
	"context"
	"errors"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/agentrpc"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// These are the methods that package api calls.

func addAgent(t table) {
	agentWatch(t, agentrpc.AgentWatchModel, anyAgent, ofModelNoError(state.View.Model))
	agentWatch(t, agentrpc.AgentWatchMigration, anyAgent, ofModelNoError(state.View.Migration))
	handle(t, agentrpc.AgentWatchAddresses.Boxed(), anyAgent, watchAddresses)
	handleBoxedNoResult(t, agentrpc.AgentSendLogs, anyAgent, sendLogs)
	agentWrite(t, agentrpc.AgentSetHandled, anyAgent, (*state.Txn).SetHandled)

	agentWrite(t, agentrpc.AgentSetStatus, machineAgent|unitAgent, (*state.Txn).SetAgentStatus)
	// An agent has to be able to log in and report while its model is frozen.
	agentWriteEvenIfFrozen(t, agentrpc.AgentSetPassword, machineAgent|unitAgent, (*state.Txn).SetPassword)
	agentWriteEvenIfFrozen(t, agentrpc.AgentSetVersion, machineAgent|unitAgent, (*state.Txn).SetVersion)
	agentWriteEvenIfFrozen(t, agentrpc.AgentReportMigration, machineAgent|unitAgent, (*state.Txn).ReportMigration)
}

func addMachine(t table) {
	agentWatch(t, agentrpc.MachineWatch, machineAgent, state.View.Machine)
	agentRead(t, agentrpc.MachineRead, machineAgent, state.View.Machine)
	agentWrite(t, agentrpc.MachineEnsureDead, machineAgent, noArg((*state.Txn).EnsureMachineDead))
	agentRead(t, agentrpc.MachineUnpreparedUnits, machineAgent, state.View.UnpreparedUnits)
	agentWrite(t, agentrpc.MachinePrepareUnit, machineAgent, (*state.Txn).PrepareUnit)
	agentWrite(t, agentrpc.MachineFailUnit, machineAgent, (*state.Txn).FailUnit)
	agentWrite(t, agentrpc.MachineRemoveUnit, machineAgent, (*state.Txn).RemoveUnit)
	agentWatch(t, agentrpc.MachineWatchCommands, machineAgent, state.View.Commands)
	agentWrite(t, agentrpc.MachineStartCommand, machineAgent, (*state.Txn).StartAction)
	agentWrite(t, agentrpc.MachineEndCommand, machineAgent, (*state.Txn).EndCommand)
}

func addProvisioner(t table) {
	agentWatch(t, agentrpc.ProvisionerWatchProvider, modelAgent, ofModel(state.View.ProviderConfig))
	agentRead(t, agentrpc.ProvisionerProvider, modelAgent, ofModel(state.View.ProviderConfig))
	agentWatch(t, agentrpc.ProvisionerWatchMachines, modelAgent, ofModel(state.View.Machines))
	agentRead(t, agentrpc.ProvisionerMachines, modelAgent, ofModel(state.View.Machines))
	agentWrite(t, agentrpc.ProvisionerPrepareMachine, modelAgent, noSelf((*state.Txn).PrepareMachine))
	agentWrite(t, agentrpc.ProvisionerSetInstance, modelAgent, noSelf((*state.Txn).SetInstance))
	agentWrite(t, agentrpc.ProvisionerForgetInstance, modelAgent, noSelf((*state.Txn).ForgetInstance))
	agentWrite(t, agentrpc.ProvisionerFailMachine, modelAgent, noSelf((*state.Txn).FailMachine))
	agentWrite(t, agentrpc.ProvisionerRemoveMachine, modelAgent, noSelf((*state.Txn).RemoveMachine))

	agentWatch(t, agentrpc.ProvisionerWatchIngress, modelAgent, ofModel(state.View.Ingress))
	agentRead(t, agentrpc.ProvisionerIngress, modelAgent, ofModel(state.View.Ingress))
	agentWrite(t, agentrpc.ProvisionerSetIngressResult, modelAgent, noSelf((*state.Txn).SetIngressResult))

	agentWatch(t, agentrpc.ProvisionerWatchProfiles, modelAgent, ofModel(state.View.MachineProfiles))
	agentWrite(t, agentrpc.ProvisionerSetProfileResult, modelAgent, noSelf((*state.Txn).SetProfileResult))
}

func addUnit(t table) {
	agentWatch(t, agentrpc.UnitWatch, unitAgent, state.View.UnitRevision)
	agentRead(t, agentrpc.UnitRead, unitAgent, state.View.Unit)
	agentRead(t, agentrpc.UnitProgress, unitAgent, state.View.Progress)
	agentWrite(t, agentrpc.UnitCommit, unitAgent, (*state.Txn).Commit)
	agentWrite(t, agentrpc.UnitEnsureDead, unitAgent, noArg((*state.Txn).EnsureUnitDead))

	agentRead(t, agentrpc.UnitWorkloadStatus, unitAgent, state.View.WorkloadStatus)
	agentWrite(t, agentrpc.UnitSetWorkloadStatus, unitAgent, (*state.Txn).SetWorkloadStatus)
	agentWrite(t, agentrpc.UnitSetStoragePlaces, unitAgent, (*state.Txn).SetStoragePlaces)
	agentWrite(t, agentrpc.UnitSetWorkloadVersion, unitAgent, (*state.Txn).SetWorkloadVersion)
	agentRead(t, agentrpc.UnitApplicationStatus, unitAgent, state.View.ApplicationStatus)
	agentWrite(t, agentrpc.UnitSetApplicationStatus, unitAgent, (*state.Txn).SetApplicationStatus)
	agentRead(t, agentrpc.UnitCharmState, unitAgent, state.View.CharmState)
	agentRead(t, agentrpc.UnitGoalState, unitAgent, state.View.GoalState)
	agentRead(t, agentrpc.UnitMachinePorts, unitAgent, state.View.MachinePorts)
	agentReadWithArg(t, agentrpc.UnitRelationData, unitAgent, state.View.RelationData)
	agentWrite(t, agentrpc.UnitStartAction, unitAgent, (*state.Txn).StartAction)
	agentWrite(t, agentrpc.UnitLogAction, unitAgent, (*state.Txn).LogAction)

	agentRead(t, agentrpc.UnitLeaderSettings, unitAgent, state.View.LeaderSettings)
	agentWrite(t, agentrpc.UnitEditLeaderSettings, unitAgent, (*state.Txn).EditLeaderSettings)
	agentWriteWithResult(t, agentrpc.UnitClaimLeadership, unitAgent, (*state.Txn).ClaimLeadership)
	handleBoxedNoResult(t, agentrpc.UnitAwaitVacancy, unitAgent, awaitVacancy)
}

func awaitVacancy(ctx context.Context, s *Session, _ rpc.None) error {
	return s.Model.PollVacancy(ctx, s.Self())
}

func watchAddresses(ctx context.Context, s *Session, seen rpc.Box[rpc.None]) (rpc.Box[[]string], error) {
	return s.State.WatchAddresses(ctx, seen.Digest)
}

// sendLogs stores records under the caller's own tag, so that no agent can log as another.
func sendLogs(_ context.Context, s *Session, records []api.LogRecord) error {
	messages := make([]params.LogMessage, len(records))
	for i, r := range records {
		messages[i] = params.LogMessage{
			Tag: s.Tag.String(), Time: r.Time, Level: r.Level, Module: r.Module, Message: r.Message,
			Location: r.Location,
		}
	}
	if err := s.Node.Log(s.Model.UUID, messages); err != nil {
		return err
	}
	// If the model has just been removed, the write above has recreated its log.
	if _, err := s.State.Model(s.Model.UUID); errors.Is(err, rpc.ModelNotFound) {
		return s.Logs.Remove(s.Model.UUID)
	}
	return nil
}
