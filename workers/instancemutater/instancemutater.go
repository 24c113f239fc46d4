// Package instancemutater keeps the LXD profiles of each machine's instance equal to the
// required ones and those of its charms.
package instancemutater

import (
	"context"
	"iter"
	"reflect"
	"sync"

	"github.com/juju/loggo"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/workers/internal/reconcile"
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

// Run keeps one child for each machine that takes profiles, until ctx ends. If the
// cloud has no profiles it is done at once.
func Run(ctx context.Context, cfg Config) error {
	cloud, err := cfg.Cloud(ctx)
	if _, has := cloud.(provider.Profiles); err != nil || !has {
		return err
	}
	m := &mutater{Config: cfg, children: map[string]*child{}}
	m.metrics = reconcile.NewMetrics(cfg.Registerer, "instance_mutater", "machines", &m.backoff)
	defer m.wg.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for machines, err := range cfg.API.WatchProfiles(ctx) {
		if err != nil {
			return err
		}
		m.follow(ctx, machines)
	}
	return nil
}

type mutater struct {
	Config
	children map[string]*child // by machine
	wg       sync.WaitGroup
	backoff  reconcile.Backoff[*child]
	metrics  reconcile.Metrics
}

// follow starts, tells and ends the children. A machine with a new instance gets a new one.
func (m *mutater) follow(ctx context.Context, machines []api.MachineProfiles) {
	gone := m.children
	m.children = map[string]*child{}
	for _, machine := range machines {
		c := gone[machine.Machine]
		if c != nil && c.told.Instance == machine.Instance {
			delete(gone, machine.Machine)
			if !reflect.DeepEqual(c.told.Wanted, machine.Wanted) {
				c.tell(machine)
			}
		} else {
			c = m.start(ctx, machine)
		}
		m.children[machine.Machine] = c
	}
	for _, c := range gone {
		c.cancel()
	}
}

func (m *mutater) start(ctx context.Context, machine api.MachineProfiles) *child {
	ctx, cancel := context.WithCancel(ctx)
	c := &child{mutater: m, cancel: cancel, told: machine, news: make(chan []api.CharmProfile, 1), machine: machine}
	m.wg.Go(func() { c.run(ctx) })
	return c
}
