package main

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-kit/log"
	"github.com/grafana/dskit/modules"
	"github.com/grafana/dskit/services"
	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
)

// A launcher makes an engine and installs a workload on it.
type launcher func(engine.Config, *workload) worker.Worker

func config() engine.Config {
	cfg := engine.DefaultConfig()
	cfg.BounceDelay = 0
	return cfg
}

func plenum(cfg engine.Config, w *workload) worker.Worker {
	e := must(engine.New(cfg))
	check(e.InstallAll(w.manifolds))
	return e
}

// plenumInOrder calls Install for each manifold, inputs first.
func plenumInOrder(cfg engine.Config, w *workload) worker.Worker {
	e := must(engine.New(cfg))
	for _, v := range w.graph {
		check(e.Install(v.name, w.manifolds[v.name]))
	}
	return e
}

// plenumShuffled calls Install for each manifold, in the random order of a map.
func plenumShuffled(cfg engine.Config, w *workload) worker.Worker {
	e := must(engine.New(cfg))
	check(dependency.Install(e, w.manifolds))
	return e
}

func stock(cfg engine.Config, w *workload) worker.Worker {
	e := must(dependency.NewEngine(cfg.EngineConfig))
	check(dependency.Install(e, w.manifolds))
	return e
}

// A trial brings a graph up, and then down. It returns how long the first part took.
type trial func(graph) time.Duration

func (launch launcher) cold(g graph) time.Duration {
	w := newWorkload(g)
	elapsed := stopwatch()
	e := launch(config(), w)
	<-w.up
	defer func() { check(worker.Stop(e)) }()
	return elapsed()
}

// floor is the least that could be called starting a graph: a goroutine for each
// vertex, which waits on its inputs' channels, closes its own, and stays.
func floor(g graph) time.Duration {
	var up, down sync.WaitGroup
	defer down.Wait()
	stop := make(chan struct{})
	defer close(stop)

	elapsed := stopwatch()
	ready := make([]chan struct{}, len(g))
	up.Add(len(g))
	for i, v := range g {
		ready[i] = make(chan struct{})
		down.Go(func() {
			for _, input := range v.inputs {
				<-ready[input]
			}
			close(ready[i])
			up.Done()
			<-stop
		})
	}
	up.Wait()
	return elapsed()
}

// dskitPatience is how long dskit's module manager gets to wire a graph.
const dskitPatience = 5 * time.Second

var errTooSlow = errors.New("too slow")

// dskitManager uses dskit's modules as its documentation shows. It returns
// dskitPatience if it gives up.
func dskitManager(g graph) time.Duration {
	elapsed := stopwatch()
	manager := modules.NewManager(log.NewNopLogger())
	var all []string
	for _, v := range g {
		manager.RegisterModule(v.name, func() (services.Service, error) {
			if elapsed() > dskitPatience {
				return nil, errTooSlow
			}
			return services.NewIdleService(nil, nil), nil
		})
		check(manager.AddDependency(v.name, g.names(v.inputs)...))
		all = append(all, v.name)
	}
	byName, err := manager.InitModuleServices(all...)
	if errors.Is(err, errTooSlow) {
		return dskitPatience
	}
	check(err)
	return runServices(byName, elapsed)
}

// dskitWired is dskit at its best: its module services, told only of their direct
// edges, without the manager that works out the rest.
func dskitWired(g graph) time.Duration {
	elapsed := stopwatch()
	byName := make(map[string]services.Service, len(g))
	dependents := make([][]int, len(g))
	lookUp := func(vertices []int) map[string]services.Service {
		found := make(map[string]services.Service, len(vertices))
		for _, v := range vertices {
			found[g[v].name] = byName[g[v].name]
		}
		return found
	}
	for i, v := range g {
		for _, input := range v.inputs {
			dependents[input] = append(dependents[input], i)
		}
		byName[v.name] = modules.NewModuleService(v.name, log.NewNopLogger(), services.NewIdleService(nil, nil),
			func(string) map[string]services.Service { return lookUp(v.inputs) },
			func(string) map[string]services.Service { return lookUp(dependents[i]) })
	}
	return runServices(byName, elapsed)
}

func runServices(byName map[string]services.Service, elapsed func() time.Duration) time.Duration {
	ctx := context.Background()
	manager := must(services.NewManager(slices.Collect(maps.Values(byName))...))
	check(services.StartManagerAndAwaitHealthy(ctx, manager))
	defer func() { check(services.StopManagerAndAwaitStopped(ctx, manager)) }()
	return elapsed()
}
