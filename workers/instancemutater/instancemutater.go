// Package instancemutater keeps the LXD profiles of each machine's instance up to date. An instance gets the
// profiles that the cloud requires, and the profiles of its units' charms.
package instancemutater

import (
	"context"
	"iter"

	"github.com/juju/loggo"
	"github.com/juju/worker/v3/dependency"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/workers/internal/reconcile"
	"github.com/plenum-agents/plenum/workers/keyed"
)

// API is the part of the controller that the worker uses.
type API interface {
	WatchProfiles(ctx context.Context) iter.Seq2[[]api.MachineProfiles, error]
	SetProfileResult(ctx context.Context, result api.ProfileResult) error
}

// Config is what the worker needs.
type Config struct {
	API        API
	Cloud      func(context.Context) (provider.Cloud, error)
	Logger     loggo.Logger
	Registerer prometheus.Registerer
}

// Run keeps one worker for each machine that can have profiles, until ctx ends. If the cloud does not support
// profiles, Run returns nil at once.
func Run(ctx context.Context, cfg Config) error {
	cloud, err := cfg.Cloud(ctx)
	if _, has := cloud.(provider.Profiles); err != nil || !has {
		return err
	}
	m := &mutater{Config: cfg}
	m.metrics = reconcile.NewMetrics(cfg.Registerer, "instance_mutater", "machines", &m.backoff)
	return keyed.Run(ctx, keyed.Config[string]{Items: m.watchInstances, Manifold: m.manifold}, nil)
}

type mutater struct {
	Config
	machines engine.Live[map[string]api.MachineProfiles] // by ID
	backoff  reconcile.Backoff[*child]
	metrics  reconcile.Metrics
}

// watchInstances yields each machine's instance ID, so that a machine's worker restarts only when the machine gets
// a new instance. The workers see all other changes through m.machines.
func (m *mutater) watchInstances(ctx context.Context) iter.Seq2[map[string]string, error] {
	return func(yield func(map[string]string, error) bool) {
		for list, err := range m.API.WatchProfiles(ctx) {
			machines, instances := map[string]api.MachineProfiles{}, map[string]string{}
			for _, machine := range list {
				machines[machine.Machine], instances[machine.Machine] = machine, machine.Instance
			}
			m.machines.Set(machines)
			if !yield(instances, err) {
				return
			}
		}
	}
}

func (m *mutater) manifold(machine, instance string) dependency.Manifold {
	return engine.Run(engine.Fixed(m), func(ctx context.Context, m *mutater) error {
		c := &child{mutater: m, machine: m.machines.Get()[machine]}
		if c.machine.Instance == instance { // otherwise the key is about to be replaced or removed
			c.run(ctx)
		}
		return nil
	})
}
