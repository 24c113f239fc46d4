package facade

import (
	"context"
	"fmt"
	"slices"

	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/internal/wire/agentrpc"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func addUpgrades(t table) {
	agentWatch(t, agentrpc.AgentWatchUpgrade, machineAgent|unitAgent, ofModelNoError(state.View.WantedVersion))
	agentWriteEvenIfFrozen(t, agentrpc.AgentReportUpgrade, machineAgent|unitAgent, (*state.Txn).ReportUpgrade)

	handle(t, params.UpgradeController, controllerUser, upgradeController)
	handle(t, params.ControllerUpgrade, controllerUser|modelUser, controllerUpgrade)
	userWrite(t, params.UpgradeModel, upgradeModel)
	userRead(t, params.ModelUpgrade, func(v state.View, _ rpc.None) (params.Upgrade, error) { return v.Upgrade(), nil })
}

func controllerUpgrade(_ context.Context, s *Session, _ rpc.None) (params.Upgrade, error) {
	return s.State.Upgrade()
}

func upgradeController(ctx context.Context, s *Session, args params.UpgradeControllerArgs) (params.Upgrade, error) {
	if err := s.State.BeginUpgrade(ctx, args); err != nil {
		return params.Upgrade{}, err
	}
	return s.State.Upgrade()
}

func upgradeModel(t *state.Txn, args params.UpgradeModelArgs) (params.Upgrade, error) {
	if args.DryRun {
		return params.Upgrade{Version: version.Current}, t.CheckUpgrade(version.Current)
	}
	err := t.BeginUpgrade(version.Current)
	return t.Upgrade(), err
}

// servedWhileUpgrading lists the methods that an operator needs to follow or retry an upgrade. No other method may
// touch the store until the controller's upgrade steps have run.
var servedWhileUpgrading = []rpc.Name{
	rpc.Name(params.Ping), rpc.Name(params.ListModels), rpc.Name(params.GetFullStatus),
	rpc.Name(params.UpgradeController), rpc.Name(params.ControllerUpgrade), rpc.Name(params.ModelUpgrade),
	rpc.Name(params.ListNodes), rpc.Name(params.GetCluster), rpc.Name(params.ListArrivals),
	rpc.Name(params.ListFeatures), rpc.Name(params.GetControllerVersion),
}

// CheckUpgraded returns an error while the controller has upgrade steps to run.
func (b Backend) CheckUpgraded() error {
	if b.Upgraded == nil || b.Upgraded.IsUnlocked() {
		return nil
	}
	message := fmt.Sprintf(`the controller's upgrade to %s has not finished; see "plenum show-upgrade"`,
		version.Current)
	return &rpc.Error{Code: rpc.TryAgain, Message: message}
}

func (s *Session) checkServedWhileUpgrading(name rpc.Name) error {
	if slices.Contains(servedWhileUpgrading, name) {
		return nil
	}
	return s.CheckUpgraded()
}

// withControllerUpgrade shows a failed upgrade of the controller in a model's status.
func (s *Session) withControllerUpgrade(full params.FullStatus) (params.FullStatus, error) {
	upgrade, err := s.State.Upgrade()
	if len(upgrade.Errors) > 0 && full.Model.Status.Info == "" {
		full.Model.Status.Info = "controller: " + upgrade.Errors[0].Message
	}
	return full, err
}
