// Package uitest has a graph to draw in tests: the 24 manifolds of a unit agent,
// with real gates, flags and fortresses around workers that do nothing.
package uitest

import (
	"context"
	"maps"
	"time"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/flags"
	"github.com/plenum-agents/plenum/flags/fortress"
	"github.com/plenum-agents/plenum/flags/gate"
	"github.com/plenum-agents/plenum/internal/base/sleep"
)

const (
	stepsGate = engine.Key[*gate.Lock]("upgrade-steps-gate")
	checkGate = engine.Key[*gate.Lock]("upgrade-check-gate")
	migration = engine.Key[*fortress.Fortress]("migration-fortress")
	charmDir  = engine.Key[*fortress.Fortress]("charm-dir")
)

// Unit returns a graph with the shape of a unit agent's. The workers named in
// faults fail to start, with the given error.
func Unit(faults map[string]error) dependency.Manifolds {
	graph := dependency.Manifolds{
		stepsGate.Name():     gate.Manifold(stepsGate, gate.NewLock()),
		checkGate.Name():     gate.Manifold(checkGate, gate.NewLock()),
		"upgrade-steps-flag": gate.Flag("upgrade-steps-flag", stepsGate),
		"upgrade-check-flag": gate.Flag("upgrade-check-flag", checkGate),
		migration.Name(): engine.Housing{
			Flags: []string{"upgrade-steps-flag", "upgrade-check-flag"},
		}.Decorate(fortress.Manifold(migration)),
		"migration-inactive-flag": flags.Manifold("migration-inactive-flag",
			func(in *engine.In) bool { in.After("api-caller"); return true },
			func(_ context.Context, value bool, set func(bool)) error { set(value); return nil }),
	}
	housed := dependency.Manifolds{charmDir.Name(): fortress.Manifold(charmDir)}
	for into, workers := range map[*dependency.Manifolds][]fakeWorker{&graph: freeWorkers, &housed: housedWorkers} {
		for _, w := range workers {
			(*into)[w.name] = w.manifold(faults[w.name])
		}
	}
	for name, m := range housed {
		housed[name] = engine.Housing{Flags: []string{"migration-inactive-flag"}, Occupy: migration.Name()}.Decorate(m)
	}
	maps.Copy(graph, housed)
	return graph
}

var freeWorkers = []fakeWorker{
	{"agent", 2, nil, nil},
	{"api-config-watcher", 3, []string{"agent"}, nil},
	{"api-caller", 42, []string{"agent", "api-config-watcher"}, nil},
	{"log-sender", 9, []string{"api-caller"}, nil},
	{"upgrader", 24, connected, func(in *engine.In) job { stepsGate.Awaits(in); return opens(checkGate.Opens(in)) }},
	{"upgrade-steps-runner", 12, connected, func(in *engine.In) job { return opens(stepsGate.Opens(in)) }},
	{"migration-minion", 14, connected, func(in *engine.In) job { return guards(migration.Opens(in)) }},
}

var housedWorkers = []fakeWorker{
	{"logging-config-updater", 6, connected, nil},
	{"api-address-updater", 8, connected, nil},
	{"proxy-config-updater", 7, connected, nil},
	{"leadership-tracker", 21, connected, nil},
	{"hook-retry-strategy", 10, connected, nil},
	{"uniter", 36, []string{"agent", "api-caller", "leadership-tracker", "hook-retry-strategy"},
		func(in *engine.In) job { return guards(charmDir.Opens(in)) }},
	{"metric-spool", 4, []string{"agent"}, nil},
	{"metric-collect", 5, []string{"agent", "metric-spool"},
		func(in *engine.In) job { charmDir.Awaits(in); return nil }},
	{"meter-status", 11, []string{"agent"},
		func(in *engine.In) job { engine.Key[string]("api-caller").Maybe(in); return nil }},
	{"metric-sender", 6, []string{"agent", "api-caller", "metric-spool"}, nil},
}

var connected = []string{"agent", "api-caller"}

// fakeWorker is a worker that takes a while to start, and then does at most one job.
type fakeWorker struct {
	name   string
	millis time.Duration
	needs  []string
	wire   func(*engine.In) job
}

type job func() error

func opens(lock *gate.Lock) job       { return func() error { lock.Unlock(); return nil } }
func guards(f *fortress.Fortress) job { return func() error { return f.Unlock() } }

func (w fakeWorker) manifold(fault error) dependency.Manifold {
	return engine.Provide(engine.Key[string](w.name), func(in *engine.In) job {
		for _, name := range w.needs {
			in.After(name)
		}
		if w.wire == nil {
			return nil
		}
		return w.wire(in)
	}, func(ctx context.Context, do job, ready func(string)) error {
		if fault != nil {
			return fault
		}
		engine.SetReport(ctx, func() map[string]any { return map[string]any{"stands-in-for": w.name} })
		if err := sleep.For(ctx, w.millis*time.Millisecond); err != nil {
			return err
		}
		ready(w.name)
		if do != nil && sleep.For(ctx, 2*time.Millisecond) == nil {
			if err := do(); err != nil {
				return err
			}
		}
		<-ctx.Done()
		return nil
	})
}
