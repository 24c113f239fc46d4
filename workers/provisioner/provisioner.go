// Package provisioner keeps a model's instances equal to its machines. It starts those
// that are missing or have vanished, and stops strays and those of dead machines.
package provisioner

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/juju/collections/set"
	"github.com/juju/loggo"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/workers/internal/reconcile"
)

// API is the part of the controller that the worker uses.
type API interface {
	WatchMachines(ctx context.Context) iter.Seq2[api.Machines, error]
	Machines(ctx context.Context) (api.Machines, error)
	PrepareMachine(ctx context.Context, machine api.Credentials) error
	SetInstance(ctx context.Context, instance provider.Instance) error
	ForgetInstance(ctx context.Context, instance provider.Instance) error
	FailMachine(ctx context.Context, failure api.MachineFailure) error
	RemoveMachine(ctx context.Context, id string) error
	SetHandled(ctx context.Context, handled api.Handled) error
}

// Config is what the worker needs.
type Config struct {
	API        API
	Cloud      func(context.Context) (provider.Cloud, error)
	Logger     loggo.Logger
	Registerer prometheus.Registerer

	// Agent is the controller's. New agents are told to reach it as it reaches itself.
	Agent *agent.Agent

	// Binaries is the directory of the binaries that new agents run.
	Binaries string
}

// Run makes one pass over the machines for each change, and one a minute, until ctx
// ends. A pass leaves slow work to jobs, so that one machine never holds up another.
func Run(ctx context.Context, cfg Config) error {
	changes := reconcile.Follow(ctx, cfg.API.WatchMachines)
	defer changes.Close()
	p := provisioner{Config: cfg, jobs: newJobs(changes.Poke)}
	defer p.jobs.stop()
	p.metrics = reconcile.NewMetrics(cfg.Registerer, "provisioner", "machines", &p.backoff)
	for next := (time.Time{}); ; next = reconcile.Earliest(p.backoff.EndPass(), p.relist.EndPass(), reconcile.NextResync()) {
		if err := changes.Wait(ctx, next); err != nil {
			return err
		}
		if err := p.pass(ctx); err != nil {
			return err
		}
	}
}

type provisioner struct {
	Config
	jobs    *jobs
	backoff reconcile.Backoff[attempt]
	relist  reconcile.Backoff[struct{}]
	metrics reconcile.Metrics
	handled *api.Revision
}

// attempt is what backs off, so that a machine which is retried or removed is acted on at once.
type attempt struct {
	machine string
	number  int
}

// stray is the number of an attempt to stop strays, whose failure is not the machine's.
const stray = -1

func attemptOf(m api.MachineInstance) attempt { return attempt{m.ID, m.Attempt} }

// pass reads in an order that makes what it sees safe to act on. Jobs end first, so both
// lists show all that they did. Machines come before instances, so an instance that a
// machine has recorded is listed unless it has really gone.
func (p *provisioner) pass(ctx context.Context) error {
	for _, ended := range p.jobs.collect() {
		if err := p.report(ctx, ended.attempt, ended.err); err != nil {
			return err
		}
	}
	machines, err := p.API.Machines(ctx)
	if err != nil {
		return err
	}
	cloud, err := p.Cloud(ctx)
	if err != nil {
		return err
	}
	instances, listErr := p.list(ctx, cloud)
	w := work{provisioner: p, cloud: cloud, model: machines.Model}
	unclaimed := set.NewStrings(slices.Collect(maps.Keys(instances))...)
	for _, m := range machines.List {
		if listErr != nil {
			err = w.convergeBlind(ctx, m, listErr)
		} else {
			err = w.converge(ctx, m, instances[m.ID])
		}
		if err != nil {
			return err
		}
		unclaimed.Remove(m.ID)
	}
	for _, id := range unclaimed.SortedValues() {
		p.launch(ctx, attempt{id, stray}, func(ctx context.Context) error { return w.stop(ctx, instances[id]) })
	}
	if p.handled != nil && *p.handled == machines.Revision {
		return nil
	}
	p.handled = &machines.Revision
	return p.API.SetHandled(ctx, api.Handled{By: api.ByProvisioner, Revision: machines.Revision})
}

// list returns the instances by machine, and none at all if it is not sure of them.
func (p *provisioner) list(ctx context.Context, cloud provider.Cloud) (byMachine map[string][]provider.Instance, err error) {
	var all []provider.Instance
	err = p.metrics.Call(ctx, "list", func(ctx context.Context) (err error) {
		all, err = cloud.Instances(ctx)
		return err
	})
	if err != nil {
		err = fmt.Errorf("cannot list the model's instances: %w", err)
		p.relist.Fail(struct{}{})
	} else {
		byMachine = map[string][]provider.Instance{}
		for _, instance := range all {
			byMachine[instance.Machine] = append(byMachine[instance.Machine], instance)
		}
	}
	engine.SetHealth(ctx, err)
	return byMachine, err
}

// converge closes the difference between one machine and the instances tagged with its ID.
func (w work) converge(ctx context.Context, m api.MachineInstance, instances []provider.Instance) error {
	own := slices.IndexFunc(instances, func(i provider.Instance) bool { return i.ID == m.Instance.ID })
	if running, busy := w.jobs.running[m.ID]; busy {
		w.backoff.Due(running.attempt) // which keeps its count of failures
		if running.attempt != attemptOf(m) && m.Life == api.Dead {
			running.cancel()
		}
		return nil
	}
	switch {
	case m.Manual && m.Life == api.Dead:
		return w.API.RemoveMachine(ctx, m.ID)
	case m.Manual:
	case m.Life == api.Dead:
		w.launch(ctx, attemptOf(m), func(ctx context.Context) error { return w.remove(ctx, m, instances) })
	case m.Instance.ID == "":
		w.launch(ctx, attemptOf(m), func(ctx context.Context) error { return w.start(ctx, m, instances) })
	case own < 0:
		w.Logger.Warningf("the instance %s of machine %s has vanished", m.Instance.ID, m.ID)
		return w.API.ForgetInstance(ctx, m.Instance)
	default:
		if strays := slices.Concat(instances[:own], instances[own+1:]); len(strays) > 0 {
			w.launch(ctx, attempt{m.ID, stray}, func(ctx context.Context) error { return w.stop(ctx, strays) })
		}
		return w.update(ctx, m.Instance, instances[own])
	}
	return nil
}

// convergeBlind does what needs no list of instances, and shows why the rest must wait.
func (w work) convergeBlind(ctx context.Context, m api.MachineInstance, why error) error {
	switch _, busy := w.jobs.running[m.ID]; {
	case busy:
	case m.Life == api.Dead && (m.Manual || m.Instance.ID == ""):
		return w.API.RemoveMachine(ctx, m.ID) // anything that it left is now a stray
	case m.Life == api.Dead || m.Instance.ID == "":
		return w.API.FailMachine(ctx, api.MachineFailure{Machine: m.ID, Attempt: m.Attempt, Message: why.Error()})
	}
	return nil
}

// update records what has changed about an instance. One that has no address for now
// keeps its last, so that a restart does not ripple through its relations.
func (w work) update(ctx context.Context, recorded, listed provider.Instance) error {
	now := recorded
	now.State = listed.State
	if len(listed.Addresses) > 0 {
		now.Addresses = listed.Addresses
	}
	if reflect.DeepEqual(now, recorded) {
		return nil
	}
	return w.API.SetInstance(ctx, now)
}

func (p *provisioner) launch(ctx context.Context, a attempt, do func(context.Context) error) {
	if _, busy := p.jobs.running[a.machine]; p.backoff.Due(a) && !busy {
		p.jobs.start(ctx, a, do)
	}
}

// report makes one machine's failure its own, unless it is really the worker's.
func (p *provisioner) report(ctx context.Context, a attempt, failure error) error {
	switch {
	case failure == nil, errors.Is(failure, api.ErrDead): // it died meanwhile, which this pass will see
		return nil
	case ctx.Err() != nil, errors.Is(failure, api.ErrConnectionLost):
		return failure
	}
	p.Logger.Errorf("machine %s: %v", a.machine, failure)
	p.backoff.Fail(a)
	if a.number == stray {
		return nil
	}
	return p.API.FailMachine(ctx, api.MachineFailure{Machine: a.machine, Attempt: a.number, Message: failure.Error()})
}
