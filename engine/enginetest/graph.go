package enginetest

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
)

// Graph is an engine under test. Call its methods from the test's goroutine; any
// that cannot do its job ends the test.
type Graph struct {
	// Engine is the engine itself, for its snapshots and events.
	Engine *engine.Engine

	t       testing.TB
	cfg     engine.Config
	faults  map[string]*fault
	stopped bool
}

// Start runs the manifolds and waits for them to settle. The engine has
// [engine.DefaultConfig], as edited by configure, and logs to the test.
//
// The graph is stopped when the test ends. Unless the test has called
// [Graph.Stop], a fatal error or a stuck worker then fails it.
func Start(t testing.TB, manifolds dependency.Manifolds, configure ...func(*engine.Config)) *Graph {
	t.Helper()
	g := &Graph{t: t, cfg: engine.DefaultConfig(), faults: map[string]*fault{}}
	g.cfg.Logger = logger{t}
	for _, edit := range configure {
		edit(&g.cfg)
	}
	var err error
	if g.Engine, err = engine.New(g.cfg); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if g.stopped {
			return
		}
		if err := g.Stop(); err != nil {
			t.Errorf("the engine ended with an error: %v", err)
		}
	})

	faulty := make(dependency.Manifolds, len(manifolds))
	for name, m := range manifolds {
		faulty[name] = g.withFaults(name, m)
	}
	g.apply(g.Engine.InstallAll(faulty))
	return g
}

// Set installs a manifold, in place of any of that name.
func (g *Graph) Set(name string, manifold dependency.Manifold) {
	g.t.Helper()
	manifold = g.withFaults(name, manifold)
	err := g.Engine.Replace(name, manifold)
	if errors.Is(err, engine.ErrNotInstalled) {
		err = g.Engine.Install(name, manifold)
	}
	g.apply(err)
}

// Bounce restarts a manifold.
func (g *Graph) Bounce(name string) {
	g.t.Helper()
	g.apply(g.Engine.Bounce(name))
}

// Uninstall removes a manifold.
func (g *Graph) Uninstall(name string) {
	g.t.Helper()
	g.apply(g.Engine.Uninstall(name))
}

// Stop shuts the engine down, and returns the error of its Wait.
func (g *Graph) Stop() error {
	g.stopped = true
	g.Engine.Kill()
	return g.Engine.Wait()
}

// Pass moves fake time on by d, and then lets the graph settle.
func (g *Graph) Pass(d time.Duration) {
	g.t.Helper()
	time.Sleep(d)
	g.Settle()
}

// Settle moves fake time on until no manifold is held, and any that is starting
// or stopping has been so for Config.StartHold. It does not wait for a backoff.
// Call it after acting on a worker directly, as by opening a gate.
func (g *Graph) Settle() {
	g.t.Helper()
	for deadline := time.Now().Add(g.cfg.StopTimeout); ; time.Sleep(max(g.cfg.BounceDelay, time.Millisecond)) {
		synctest.Wait()
		why, found := g.unsettled()
		if !found {
			return
		}
		if time.Now().After(deadline) {
			g.t.Fatalf("the graph has not settled after %v: %v", g.cfg.StopTimeout, why)
		}
	}
}

func (g *Graph) unsettled() (why engine.Explanation, found bool) {
	for snap := range g.Engine.Snapshot().Tree() {
		for name, m := range snap.Manifolds {
			changing := m.State == engine.Starting || m.State == engine.Stopping
			if m.State == engine.Held || (changing && snap.Time.Sub(m.Since) < g.cfg.StartHold) {
				return snap.Why(name), true
			}
		}
	}
	return why, false
}

// apply checks a change to the engine, and lets it take effect.
func (g *Graph) apply(err error) {
	g.t.Helper()
	if err != nil {
		g.t.Fatal(err)
	}
	g.Settle()
}

type logger struct{ t testing.TB }

func (logger) Tracef(string, ...any)               {}
func (l logger) Debugf(format string, args ...any) { l.t.Logf(format, args...) }
func (l logger) Infof(format string, args ...any)  { l.t.Logf(format, args...) }
func (l logger) Errorf(format string, args ...any) { l.t.Logf(format, args...) }
