package engine_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
)

func TestAwaitReturnsTheErrorOfAManifoldThatGaveUp(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		never := engine.Serve(engine.Fixed(0), func(ctx context.Context, _ int, _ func()) error {
			<-ctx.Done()
			return nil
		})
		r.install(dependency.Manifolds{
			"a-slow": never, "db": engine.Restart{Limit: 2}.Decorate(failing(errBoom)), "api": idle("db"),
		})
		for _, names := range [][]string{{"db"}, {"api"}, {"a-slow", "db"}, nil} {
			err := r.Await(t.Context(), names...)
			wantText(t, err, "gave up after 2 failures: boom")
			if !errors.Is(err, errBoom) {
				t.Errorf("Await(%q) returned %v", names, err)
			}
		}
		if err := r.AwaitReady(t.Context()); !errors.Is(err, errBoom) {
			t.Errorf("AwaitReady returned %v", err)
		}
	})
}

func TestAwaitCountsAFinishedJob(t *testing.T) {
	withRig(t, func(_ *testing.T, r *rig) {
		r.install(dependency.Manifolds{"job": run(func(context.Context) error { return nil }), "server": idle()})
		r.wantState(engine.Finished, "job")
		r.must(r.Await(t.Context()))
	})
}

func TestAwaitReadyWaitsForNestedWorkersToSaySo(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		server := engine.Serve(engine.Fixed(0), func(ctx context.Context, _ int, ready func()) error {
			time.Sleep(5 * time.Second)
			ready()
			<-ctx.Done()
			return nil
		})
		began := time.Now()
		if err := r.Install("app", nested(dependency.Manifolds{"server": server})); err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		wantText(t, r.AwaitReady(ctx), "deadline exceeded", "main/app: server is starting")
		r.must(r.AwaitReady(t.Context()))
		if waited := time.Since(began); waited != 5*time.Second {
			t.Errorf("waited %v", waited)
		}
	})
}
