// Command jujud is plenumd with one more worker in every unit, and a cloud of its own.
// docs/framework/embedding.md and docs/framework/providers.md walk through it.
package main

import (
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/cmd/daemon"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/manifolds/unit"
)

func unitGraph(cfg unit.ManifoldsConfig) dependency.Manifolds {
	graph := unit.Manifolds(cfg)
	graph["disk-monitor"] = unit.IfNotMigrating(engine.Run(func(in *engine.In) DiskConfig {
		return DiskConfig{Agent: unit.Agent.Need(in), Metrics: cfg.Registerer}
	}, monitorDisk))
	return graph
}

func main() {
	daemon.Main(daemon.Options{
		Version: "1.0.0", Unit: unitGraph, UpgradeSteps: upgradeSteps,
		Providers: provider.Registry{"nimbus": Nimbus{}},
	})
}
