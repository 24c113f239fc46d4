// Package provisioner gives each of a model's machines an instance, and stops the
// instances of those that are dead.
package provisioner

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/juju/loggo"
	"github.com/juju/names/v4"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/workers/internal/reconcile"
)

const (
	// parallelism is how many machines are worked on at once.
	parallelism = 16

	// machineTimeout keeps a cloud that hangs on one machine from ending all later passes.
	machineTimeout = 15 * time.Minute
)

// API is the part of the controller that the worker uses.
type API interface {
	WatchMachines(ctx context.Context) iter.Seq2[api.Machines, error]
	Machines(ctx context.Context) (api.Machines, error)
	PrepareMachine(ctx context.Context, machine api.Credentials) error
	SetInstance(ctx context.Context, instance provider.Instance) error
	FailMachine(ctx context.Context, failure api.Failure) error
	RemoveMachine(ctx context.Context, id string) error
	SetHandled(ctx context.Context, handled api.Handled) error
}

// Config is what the worker needs.
type Config struct {
	API        API
	Cloud      provider.Cloud
	Logger     loggo.Logger
	Registerer prometheus.Registerer

	// Agent is the controller's. New agents are told to reach it as it reaches itself.
	Agent *agent.Agent

	// Binaries is the directory of the binaries that new agents run.
	Binaries string
}

// Run makes one pass over the machines for each change, until ctx ends.
func Run(ctx context.Context, cfg Config) error {
	changes := reconcile.Follow(ctx, cfg.API.WatchMachines)
	defer changes.Close()
	p := provisioner{Config: cfg}
	p.metrics = reconcile.NewMetrics(cfg.Registerer, "provisioner", "machines", &p.backoff)
	for retryAt := (time.Time{}); ; retryAt = p.backoff.EndPass() {
		if err := changes.Wait(ctx, retryAt); err != nil {
			return err
		}
		if err := p.pass(ctx); err != nil {
			return err
		}
	}
}

type provisioner struct {
	Config
	backoff reconcile.Backoff[api.MachineInstance] // so a change to a machine is acted on at once
	metrics reconcile.Metrics
}

func (p *provisioner) pass(ctx context.Context) error {
	machines, err := p.API.Machines(ctx)
	if err != nil {
		return err
	}
	began := time.Now()
	instances, err := p.Cloud.Instances(ctx)
	p.metrics.Observe("list", began, err)
	if err != nil {
		return fmt.Errorf("cannot list the model's instances: %w", err)
	}
	owned := map[string][]string{}
	for _, instance := range instances {
		owned[instance.Machine] = append(owned[instance.Machine], instance.ID)
	}

	var group errgroup.Group
	group.SetLimit(parallelism)
	for _, m := range machines.List {
		if m.Life == api.Dead || m.Instance == "" {
			group.Go(func() error {
				failure := p.backoff.Try(m, func() error { return p.converge(ctx, machines.Model, m, owned[m.ID]) })
				return p.report(ctx, m.ID, failure)
			})
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return p.API.SetHandled(ctx, api.Handled{By: api.ByProvisioner, Revision: machines.Revision})
}

// report makes one machine's failure its own, unless it is really the worker's.
func (p *provisioner) report(ctx context.Context, id string, failure error) error {
	switch {
	case failure == nil, errors.Is(failure, api.ErrDead): // it died meanwhile, which brings another pass
		return nil
	case ctx.Err() != nil, errors.Is(failure, api.ErrConnectionLost):
		return failure
	}
	p.Logger.Errorf("machine %s: %v", id, failure)
	return p.API.FailMachine(ctx, api.Failure{Name: id, Message: failure.Error()})
}

// converge deals with a machine that is dead, or has no instance recorded. Any instance
// of the second kind is left from a try that was cut short, and has never logged in.
func (p *provisioner) converge(ctx context.Context, model api.Model, m api.MachineInstance, instances []string) error {
	ctx, cancel := context.WithTimeout(ctx, machineTimeout)
	defer cancel()
	for _, id := range instances {
		p.Logger.Infof("stopping the instance %s of machine %s", id, m.ID)
		began := time.Now()
		err := p.Cloud.StopInstance(ctx, id)
		p.metrics.Observe("stop", began, err)
		if err != nil {
			return fmt.Errorf("cannot stop the instance %s: %w", id, err)
		}
	}
	if m.Life == api.Dead {
		return p.API.RemoveMachine(ctx, m.ID)
	}
	return p.start(ctx, model, m.ID)
}

func (p *provisioner) start(ctx context.Context, model api.Model, id string) error {
	controller, password := p.Agent.Config(), rand.Text()
	config, err := agent.Config{
		Tag: names.NewMachineTag(id), ControllerUUID: controller.ControllerUUID, ModelUUID: model.UUID,
		APIAddresses: controller.APIAddresses, CACert: controller.CACert, OldPassword: password,
		UpgradedTo: model.AgentVersion, LoggingConfig: model.LoggingConfig, MetricsAddress: model.MetricsAddress,
	}.Marshal()
	if err != nil {
		return err
	}
	if err := p.API.PrepareMachine(ctx, api.Credentials{Name: id, Password: password}); err != nil {
		return err
	}
	began := time.Now()
	instance, err := p.Cloud.StartInstance(ctx, provider.StartParams{Machine: id, AgentConfig: config, Binaries: p.Binaries})
	p.metrics.Observe("start", began, err)
	if err != nil {
		return fmt.Errorf("cannot start an instance: %w", err)
	}
	p.Logger.Infof("started the instance %s for machine %s", instance.ID, id)
	instance.Machine = id
	return p.API.SetInstance(ctx, instance)
}
