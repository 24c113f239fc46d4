// Command jujud is plenumd with one more worker in every unit, a cloud of its own, and an extension.
// The pages embedding.md, providers.md and extensions.md in docs/framework walk through it.
package main

import (
	"github.com/juju/worker/v3/dependency"

	"example.com/jujud/inventory"

	"github.com/plenum-agents/plenum/agent/extension"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/cmd/daemon"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/manifolds/machine"
	"github.com/plenum-agents/plenum/manifolds/unit"
)

func unitGraph(cfg unit.ManifoldsConfig) dependency.Manifolds {
	graph := unit.Manifolds(cfg)
	graph["disk-monitor"] = unit.IfNotMigrating(engine.Run(func(in *engine.In) DiskConfig {
		return DiskConfig{Agent: unit.Agent.Need(in), Metrics: cfg.Registerer}
	}, monitorDisk))
	return graph
}

func machineGraph(cfg machine.ManifoldsConfig) dependency.Manifolds {
	graph := machine.Manifolds(cfg)
	graph["inventory"] = machine.IfNotMigrating(engine.Run(machine.APICaller.Need, inventory.Run))
	return graph
}

func main() {
	daemon.Main(daemon.Options{
		Version: "1.0.0", Unit: unitGraph, UpgradeSteps: upgradeSteps,
		Providers: provider.Registry{"nimbus": Nimbus{}},
		Machine:   machineGraph, Extensions: []*extension.Extension{inventory.Extension},
	})
}
