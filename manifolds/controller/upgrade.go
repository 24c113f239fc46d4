package controller

import (
	"context"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/controller"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/manifolds/internal/common"
	"github.com/plenum-agents/plenum/workers/upgrader"
	"github.com/plenum-agents/plenum/workers/upgradesteps"
)

// The keys of the upgrade gates and their flags.
var (
	UpgradeStepsGate = common.UpgradeStepsGate
	UpgradeStepsFlag = common.UpgradeStepsFlag
	UpgradeCheckGate = common.UpgradeCheckGate
	UpgradeCheckFlag = common.UpgradeCheckFlag
)

// IfFullyUpgraded runs a manifold only once both upgrade gates are open.
func IfFullyUpgraded(m dependency.Manifold) dependency.Manifold { return common.IfFullyUpgraded(m) }

// upgrades depends on the API server, so that a new version that cannot serve is rolled back.
func upgrades(in *engine.In, cfg ManifoldsConfig) controller.Upgrades {
	in.After(APIServer.Name())
	return controller.Upgrades{Controller: store.Need(in), Node: node.Need(in), Bin: cfg.Binaries}
}

func checkVersion(cfg ManifoldsConfig) dependency.Manifold {
	return common.CheckVersion(cfg.Logging, func(in *engine.In) upgrader.API { return upgrades(in, cfg) })
}

// runUpgradeSteps converts the store before any other step. It does so at every upgrade, because an embedder's
// version numbers do not show whether Plenum's formats have changed.
func runUpgradeSteps(cfg ManifoldsConfig) dependency.Manifold {
	return engine.Run(func(in *engine.In) upgradesteps.Config {
		api := upgrades(in, cfg)
		return upgradesteps.Config{
			Agent: Agent.Need(in), API: api, Gate: UpgradeStepsGate.Opens(in),
			Logger: common.Logger(cfg.Logging, "upgrade-steps-runner"),
			From:   cfg.PreviousVersion, To: version.Current, PreCheck: cfg.PreUpgradeCheck,
			Steps: append([]upgradesteps.Step{{
				Description: "convert the store",
				Run:         func(ctx context.Context, _ *agent.Agent) error { return api.UpgradeStore(ctx) },
			}}, cfg.UpgradeSteps...),
		}
	}, upgradesteps.Run)
}
