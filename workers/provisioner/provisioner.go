// Package provisioner keeps a model's instances in step with its machines. It starts an instance for each machine
// that has none or has lost its own. It stops the instances of dead machines, and stray instances, which no machine
// has recorded. It never stops an instance that another machine holds.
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

	// Agent is the controller's agent. New agents are given its API addresses and CA certificate.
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
	var next time.Time
	for {
		if err := changes.Wait(ctx, next); err != nil {
			return err
		}
		if err := p.pass(ctx); err != nil {
			return err
		}
		next = reconcile.Earliest(p.backoff.EndPass(), p.listBackoff.EndPass(), reconcile.NextResync())
		engine.SetHealth(ctx, errors.Join(p.listBackoff.Problem(), p.backoff.Problem(), errors.Join(p.clashes...)))
	}
}

type provisioner struct {
	Config
	jobs        *jobs
	backoff     reconcile.Backoff[attempt]
	listBackoff reconcile.Backoff[struct{}]
	metrics     reconcile.Metrics
	handled     *api.Revision
	clashes     []error // those that the last pass found, and that are no job's failure
}

// attempt is the key for backoff. It includes the attempt number, so that a machine which an operator retries or
// removes is acted on at once.
type attempt struct {
	machine string
	number  int
}

// strayAttempt is the attempt number of a job that stops stray instances. Such a job's failure is not reported on
// the machine.
const strayAttempt = -1

func attemptOf(m api.MachineInstance) attempt { return attempt{m.ID, m.Attempt} }

// pass reconciles every machine once. The order of its reads makes them safe to act on. Finished jobs are collected
// first, so both lists show all that those jobs did. Machines are read before instances, so a recorded instance is
// missing from the list only if it has really gone.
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
	instances, listErr := p.listInstances(ctx, cloud)
	maps.DeleteFunc(instances, func(machine string, _ []provider.Instance) bool { return isKept(machines, machine) })
	w := reconciler{
		provisioner: p, cloud: cloud, model: machines.Model,
		listed: instances, claims: newClaims(machines.List, instances),
	}
	p.clashes = nil
	unclaimed := set.NewStrings(slices.Collect(maps.Keys(instances))...)
	for _, m := range machines.List {
		if listErr != nil {
			err = w.convergeWithoutList(ctx, m, listErr)
		} else {
			err = w.converge(ctx, m, instances[m.ID])
		}
		if err != nil {
			return err
		}
		unclaimed.Remove(m.ID)
	}
	for _, id := range unclaimed.SortedValues() {
		w.stopStrays(ctx, id, instances[id])
	}
	if p.handled != nil && *p.handled == machines.Revision {
		return nil
	}
	p.handled = &machines.Revision
	return p.API.SetHandled(ctx, api.Handled{By: api.ByProvisioner, Revision: machines.Revision})
}

// isKept reports whether a machine is dead or gone, and has left its instance to the user.
func isKept(machines api.Machines, id string) bool {
	inUse := func(m api.MachineInstance) bool { return m.ID == id && m.Life != api.Dead }
	return slices.Contains(machines.Kept, id) && !slices.ContainsFunc(machines.List, inUse)
}

// listInstances returns the cloud's instances by machine. On an error it returns none, never a partial list.
func (p *provisioner) listInstances(
	ctx context.Context, cloud provider.Cloud,
) (byMachine map[string][]provider.Instance, err error) {
	var all []provider.Instance
	err = p.metrics.Call(ctx, "list", func(ctx context.Context) (err error) {
		all, err = cloud.Instances(ctx)
		return err
	})
	if err != nil {
		err = fmt.Errorf("cannot list the model's instances: %w", err)
		p.listBackoff.Fail(struct{}{}, err)
	} else {
		byMachine = map[string][]provider.Instance{}
		for _, instance := range all {
			byMachine[instance.Machine] = append(byMachine[instance.Machine], instance)
		}
	}
	return byMachine, err
}

// converge reconciles one machine with the instances that are tagged with its ID.
func (w reconciler) converge(ctx context.Context, m api.MachineInstance, instances []provider.Instance) error {
	own := slices.IndexFunc(instances, func(i provider.Instance) bool { return i.ID == m.Instance.ID })
	if running, busy := w.jobs.running[m.ID]; busy {
		w.backoff.Due(running.attempt) // marks the attempt as seen, so that its failure count is kept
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
	case own < 0 && w.isListed(m.Instance.ID):
		w.clashes = append(w.clashes, fmt.Errorf(
			"the cloud lists the instance %s of machine %s as another machine's; the instance is left as it is",
			m.Instance.ID, m.ID))
	case own < 0:
		w.Logger.Warningf("the instance %s of machine %s has vanished", m.Instance.ID, m.ID)
		return w.API.ForgetInstance(ctx, m.Instance)
	default:
		if clash := w.claims.clash(m.ID, m.Instance.ID); clash != nil {
			w.clashes = append(w.clashes, clash)
		}
		isOwn := func(i provider.Instance) bool { return i.ID == m.Instance.ID }
		w.stopStrays(ctx, m.ID, slices.DeleteFunc(slices.Clone(instances), isOwn))
		return w.update(ctx, m.Instance, instances[own])
	}
	return nil
}

// isListed reports whether the cloud has an instance with the ID, whichever machine it is tagged with.
func (w reconciler) isListed(id string) bool {
	for _, instances := range w.listed {
		if slices.ContainsFunc(instances, func(i provider.Instance) bool { return i.ID == id }) {
			return true
		}
	}
	return false
}

// stopStrays starts a job for the instances that are tagged with a machine's ID, but that no machine holds.
func (w reconciler) stopStrays(ctx context.Context, machine string, unrecorded []provider.Instance) {
	clashes, strays := w.claims.clashes(unrecorded)
	w.clashes = append(w.clashes, clashes...)
	if len(strays) > 0 {
		w.launch(ctx, attempt{machine, strayAttempt}, func(ctx context.Context) error { return w.stop(ctx, strays) })
	}
}

// convergeWithoutList is converge for when the instances cannot be listed. It removes a dead machine that has no
// instance to stop, and reports listErr on a machine that has to wait for the list.
func (w reconciler) convergeWithoutList(ctx context.Context, m api.MachineInstance, listErr error) error {
	switch _, busy := w.jobs.running[m.ID]; {
	case busy:
	case m.Life == api.Dead && (m.Manual || m.Instance.ID == ""):
		return w.API.RemoveMachine(ctx, m.ID) // any instance that it leaves is stopped later, as a stray
	case m.Life == api.Dead || m.Instance.ID == "":
		return w.API.FailMachine(ctx, api.MachineFailure{Machine: m.ID, Attempt: m.Attempt, Message: listErr.Error()})
	}
	return nil
}

// update records changes to an instance's state and addresses. An instance that is listed with no address keeps its
// last addresses, so that a reboot does not change its units' relation data.
func (w reconciler) update(ctx context.Context, recorded, listed provider.Instance) error {
	updated := recorded
	updated.State = listed.State
	if len(listed.Addresses) > 0 {
		updated.Addresses = listed.Addresses
	}
	if reflect.DeepEqual(updated, recorded) {
		return nil
	}
	return w.API.SetInstance(ctx, updated)
}

// launch starts a job, unless the attempt is backing off or the machine already has a job.
func (p *provisioner) launch(ctx context.Context, a attempt, do func(context.Context) error) {
	if _, busy := p.jobs.running[a.machine]; p.backoff.Due(a) && !busy {
		p.jobs.start(ctx, a, do)
	}
}

// report records a job's failure on its machine, and backs off. If the worker is stopping or has lost its
// connection, report returns the failure instead.
func (p *provisioner) report(ctx context.Context, a attempt, failure error) error {
	switch {
	case failure == nil, errors.Is(failure, api.ErrDead): // this pass will see that the machine has died
		return nil
	case ctx.Err() != nil, errors.Is(failure, api.ErrConnectionLost):
		return failure
	}
	p.Logger.Errorf("machine %s: %v", a.machine, failure)
	p.backoff.Fail(a, fmt.Errorf("machine %s: %w", a.machine, failure))
	if a.number == strayAttempt {
		return nil
	}
	return p.API.FailMachine(ctx, api.MachineFailure{Machine: a.machine, Attempt: a.number, Message: failure.Error()})
}
