package facade

import (
	"context"
	"errors"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// These are the methods behind package api.

func addAgent(t table) {
	f := agentFacade{t, "Agent", anyAgent}
	watch(f, "WatchModel", func(v state.View, _ string) (api.Model, error) { return v.Model(), nil })
	watch(f, "WatchMigration", func(v state.View, _ string) (api.Migration, error) { return v.Migration(), nil })
	handle(t, methodOf[rpc.None, []string](f, "WatchAddresses"), f.roles, watchAddresses)
	do(f, "SendLogs", sendLogs)
	write(f, "SetHandled", (*state.Txn).SetHandled)

	f.roles = machineAgent | unitAgent
	write(f, "SetStatus", (*state.Txn).SetAgentStatus)
	// An agent has to be able to log in and report while its model is frozen.
	writeEvenIfFrozen(f, "SetPassword", (*state.Txn).SetPassword)
	writeEvenIfFrozen(f, "SetVersion", (*state.Txn).SetVersion)
	writeEvenIfFrozen(f, "ReportMigration", (*state.Txn).ReportMigration)
}

func addMachine(t table) {
	f := agentFacade{t, "Machine", machineAgent}
	watch(f, "Watch", state.View.Machine)
	read(f, "Read", state.View.Machine)
	write(f, "EnsureDead", noArg((*state.Txn).EnsureMachineDead))
	read(f, "UnpreparedUnits", state.View.UnpreparedUnits)
	write(f, "PrepareUnit", (*state.Txn).PrepareUnit)
	write(f, "FailUnit", (*state.Txn).FailUnit)
	write(f, "RemoveUnit", (*state.Txn).RemoveUnit)
	watch(f, "WatchCommands", state.View.Commands)
	write(f, "StartCommand", (*state.Txn).StartAction)
	write(f, "EndCommand", (*state.Txn).EndCommand)
}

func addProvisioner(t table) {
	f := agentFacade{t, "Provisioner", modelAgent}
	watch(f, "WatchProvider", ofModel(state.View.ProviderConfig))
	read(f, "Provider", ofModel(state.View.ProviderConfig))
	watch(f, "WatchMachines", ofModel(state.View.Machines))
	read(f, "Machines", ofModel(state.View.Machines))
	write(f, "PrepareMachine", noSelf((*state.Txn).PrepareMachine))
	write(f, "SetInstance", noSelf((*state.Txn).SetInstance))
	write(f, "ForgetInstance", noSelf((*state.Txn).ForgetInstance))
	write(f, "FailMachine", noSelf((*state.Txn).FailMachine))
	write(f, "RemoveMachine", noSelf((*state.Txn).RemoveMachine))

	watch(f, "WatchIngress", ofModel(state.View.Ingress))
	read(f, "Ingress", ofModel(state.View.Ingress))
	write(f, "SetIngressResult", noSelf((*state.Txn).SetIngressResult))

	watch(f, "WatchProfiles", ofModel(state.View.MachineProfiles))
	write(f, "SetProfileResult", noSelf((*state.Txn).SetProfileResult))
}

func addUnit(t table) {
	f := agentFacade{t, "Unit", unitAgent}
	watch(f, "Watch", state.View.UnitRevision)
	read(f, "Read", state.View.Unit)
	read(f, "Progress", state.View.Progress)
	write(f, "Commit", (*state.Txn).Commit)
	write(f, "EnsureDead", noArg((*state.Txn).EnsureUnitDead))

	read(f, "WorkloadStatus", state.View.WorkloadStatus)
	write(f, "SetWorkloadStatus", (*state.Txn).SetWorkloadStatus)
	write(f, "SetWorkloadVersion", (*state.Txn).SetWorkloadVersion)
	read(f, "ApplicationStatus", state.View.ApplicationStatus)
	write(f, "SetApplicationStatus", (*state.Txn).SetApplicationStatus)
	read(f, "CharmState", state.View.CharmState)
	read(f, "GoalState", state.View.GoalState)
	read(f, "MachinePorts", state.View.MachinePorts)
	lookUp(f, "RelationData", state.View.RelationData)
	write(f, "StartAction", (*state.Txn).StartAction)
	write(f, "LogAction", (*state.Txn).LogAction)

	read(f, "LeaderSettings", state.View.LeaderSettings)
	write(f, "EditLeaderSettings", (*state.Txn).EditLeaderSettings)
	ask(f, "ClaimLeadership", func(ctx context.Context, s *Session, duration time.Duration) (bool, error) {
		return change(ctx, s, func(t *state.Txn) (bool, error) { return t.ClaimLeadership(s.Self(), duration) })
	})
	do(f, "AwaitVacancy", func(ctx context.Context, s *Session, _ rpc.None) error {
		return s.Model.PollVacancy(ctx, s.Self())
	})
}

func watchAddresses(ctx context.Context, s *Session, seen rpc.Box[rpc.None]) (rpc.Box[[]string], error) {
	return s.State.WatchAddresses(ctx, seen.Digest)
}

// sendLogs files records under the caller's own tag, whatever they say.
func sendLogs(_ context.Context, s *Session, records []api.LogRecord) error {
	messages := make([]params.LogMessage, len(records))
	for i, r := range records {
		messages[i] = params.LogMessage{Tag: s.Tag.String(), Time: r.Time, Level: r.Level, Module: r.Module, Message: r.Message}
	}
	if err := s.Node.Log(s.Model.UUID, messages); err != nil {
		return err
	}
	// If the model has just been removed, this has made its log again.
	if _, err := s.State.Model(s.Model.UUID); errors.Is(err, rpc.ModelNotFound) {
		return s.Logs.Remove(s.Model.UUID)
	}
	return nil
}
