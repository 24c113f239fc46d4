// Package deployer keeps a machine's record of its units in step with the model. It does not run the units: the
// unit host does, with or without a connection to the controller.
package deployer

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/juju/loggo"
	"github.com/juju/names/v4"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/workers/internal/reconcile"
)

// API is the part of the controller that the worker uses.
type API interface {
	Watch(ctx context.Context) iter.Seq2[api.Machine, error]
	Read(ctx context.Context) (api.Machine, error)
	UnpreparedUnits(ctx context.Context) ([]string, error)
	PrepareUnit(ctx context.Context, unit api.Credentials) error
	FailUnit(ctx context.Context, failure api.Failure) error
	RemoveUnit(ctx context.Context, name string) error
	SetHandled(ctx context.Context, handled api.Handled) error
}

// Host is the machine's record of its units.
type Host interface {
	Units() []string
	Add(cfg agent.Config) error
	Remove(ctx context.Context, name string) error
}

// Repairer is a [Host] that can replace a unit's damaged agent.conf.
type Repairer interface {
	Damaged() []string
	Repair(ctx context.Context, cfg agent.Config) error
}

// Config is what the worker needs.
type Config struct {
	API        API
	Host       Host
	Agent      *agent.Agent // the machine's agent
	Logger     loggo.Logger
	Registerer prometheus.Registerer
}

// Run adds and removes units until ctx ends.
func Run(ctx context.Context, cfg Config) error {
	changes := reconcile.Follow(ctx, cfg.API.Watch)
	defer changes.Close()
	d := deployer{Config: cfg}
	d.metrics = reconcile.NewMetrics(cfg.Registerer, "deployer", "units", &d.backoff)
	if err := d.removeUnprepared(ctx); err != nil {
		return err
	}
	if repairer, ok := cfg.Host.(Repairer); ok {
		d.repairer, d.damaged = repairer, repairer.Damaged()
	}
	var retryAt time.Time
	for {
		if err := changes.Wait(ctx, retryAt); err != nil {
			return err
		}
		if err := d.pass(ctx); err != nil {
			return err
		}
		retryAt = d.backoff.EndPass()
		engine.SetHealth(ctx, d.backoff.Problem())
	}
}

type deployer struct {
	Config
	backoff reconcile.Backoff[job]
	metrics reconcile.Metrics

	repairer Repairer
	damaged  []string // the units that still need a new agent.conf
}

// job is a unit and what to do with it. It is the key for backoff, so a removal does not wait for the backoff of a
// failed deployment.
type job struct {
	unit   string
	remove bool
}

// removeUnprepared removes local units for which the controller has no password, since they could never log in.
// That happens only after restoring a backup that was made while the units were being added.
func (d *deployer) removeUnprepared(ctx context.Context) error {
	unprepared, err := d.API.UnpreparedUnits(ctx)
	for _, name := range unprepared {
		if slices.Contains(d.Host.Units(), name) {
			d.Logger.Warningf("deploying unit %s again, because the controller does not know its agent", name)
			err = errors.Join(err, d.Host.Remove(ctx, name))
		}
	}
	return err
}

func (d *deployer) pass(ctx context.Context) error {
	deployed := d.Host.Units()
	machine, err := d.API.Read(ctx)
	if err != nil {
		return err
	}
	all := slices.AppendSeq(slices.Clone(deployed), maps.Keys(machine.Units))
	slices.Sort(all)
	for _, name := range slices.Compact(all) {
		life, wanted := machine.Units[name]
		next := job{unit: name, remove: !wanted || life == api.Dead}
		if !next.remove && slices.Contains(deployed, name) && !slices.Contains(d.damaged, name) {
			continue
		}
		failure := d.backoff.Try(next, func() error { return d.runJob(ctx, next) })
		if failure == nil {
			continue
		}
		if ctx.Err() != nil || errors.Is(failure, api.ErrConnectionLost) {
			return failure
		}
		d.Logger.Errorf("%v", failure)
		if err := d.API.FailUnit(ctx, api.Failure{Name: name, Message: failure.Error()}); !okOrGone(err) {
			return err
		}
	}
	return d.API.SetHandled(ctx, api.Handled{By: api.ByDeployer, Revision: machine.Revision})
}

func (d *deployer) runJob(ctx context.Context, j job) (failure error) {
	verb, do := "deploy", d.deploy
	if j.remove {
		verb, do = "remove", d.remove
	}
	began := time.Now()
	if err := do(ctx, j.unit); !okOrGone(err) {
		failure = fmt.Errorf("cannot %s unit %s: %w", verb, j.unit, err)
	}
	d.metrics.Observe(verb, began, failure)
	return failure
}

// okOrGone reports whether err is nil, or says that the unit has died or been removed since the pass began. Such a
// change triggers another pass.
func okOrGone(err error) bool {
	return err == nil || errors.Is(err, api.ErrNotFound) || errors.Is(err, api.ErrDead)
}

// deploy sets the unit's password on the controller before it records the unit. If it is interrupted in between,
// the next attempt sets a new password.
func (d *deployer) deploy(ctx context.Context, name string) error {
	cfg := d.Agent.Config()
	cfg.Tag, cfg.Password, cfg.OldPassword, cfg.MetricsAddress = names.NewUnitTag(name), "", rand.Text(), ""
	damaged := slices.Contains(d.damaged, name)
	credentials := api.Credentials{Name: name, Password: cfg.OldPassword, KeepProgress: damaged}
	if err := d.API.PrepareUnit(ctx, credentials); err != nil {
		return err
	}
	if damaged {
		d.Logger.Warningf("the %s of unit %s is damaged; writing a new one", agent.ConfigFile, name)
		return d.repair(ctx, cfg)
	}
	d.Logger.Infof("deploying unit %s", name)
	return d.Host.Add(cfg)
}

func (d *deployer) repair(ctx context.Context, cfg agent.Config) error {
	if err := d.repairer.Repair(ctx, cfg); err != nil {
		return err
	}
	d.damaged = slices.DeleteFunc(d.damaged, func(name string) bool { return name == cfg.Tag.Id() })
	return nil
}

func (d *deployer) remove(ctx context.Context, name string) error {
	d.Logger.Infof("removing unit %s", name)
	if err := d.Host.Remove(ctx, name); err != nil {
		return err
	}
	return d.API.RemoveUnit(ctx, name)
}
