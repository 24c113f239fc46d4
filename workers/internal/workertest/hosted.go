package workertest

import (
	"context"
	"testing"

	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
)

// Hosted is a worker that runs on an engine, as the manifold "worker". The engine also has its one input, "input".
type Hosted struct{ *engine.Engine }

// Host runs a worker on an engine until the test ends. It calls config at each start of the worker.
func Host[C any](t testing.TB, run func(context.Context, C) error, config func() C) Hosted {
	t.Helper()
	cfg := engine.DefaultConfig()
	cfg.Logger = Logger()
	e, err := engine.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := worker.Stop(e); err != nil {
			t.Errorf("the engine failed: %v", err)
		}
	})
	input := engine.Key[struct{}]("input")
	hosted := engine.Run(input.Need, func(ctx context.Context, _ struct{}) error { return run(ctx, config()) })
	err = e.InstallAll(dependency.Manifolds{
		"input":  engine.Value(input, struct{}{}),
		"worker": engine.Policy{StopTimeout: engine.Forever}.Decorate(hosted),
	})
	if err != nil {
		t.Fatal(err)
	}
	return Hosted{e}
}

// Health returns why the worker is degraded, or "".
func (h Hosted) Health() string { return h.Snapshot().Manifolds["worker"].Degraded }
