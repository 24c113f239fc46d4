package engine_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
)

func TestOptionalManifoldIsLeftOutOfReadiness(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		spare := engine.Policy{Optional: true}
		r.install(dependency.Manifolds{
			"cache":   spare.Decorate(failing(errBoom)),
			"tenants": spare.Decorate(nested(dependency.Manifolds{"broken": failing(errBoom)})),
		})
		r.must(r.AwaitReady(t.Context()))
		r.install(dependency.Manifolds{"api": idle("cache")})
		wantText(t, r.Snapshot().Ready(), "api is waiting for cache", "boom")
	})
}

func TestMustRunMakesFinishingAFailure(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		mustRun := engine.Policy{MustRun: true}
		r.install(dependency.Manifolds{
			"quits": mustRun.Decorate(run(func(context.Context) error { return nil })),
			"stays": mustRun.Decorate(idle()),
		})
		r.wantState(engine.Backoff, "quits")
		wantText(t, r.Why("quits"), "returned nil", "must run")
		r.must(worker.Stop(r))
		r.must(r.StopError())
	})
}

func consumeUntilBlocked(ctx context.Context, unblock <-chan struct{}) error {
	for range 10 {
		time.Sleep(time.Second)
		engine.Beat(ctx)
	}
	select {
	case <-unblock:
	case <-ctx.Done():
		return nil
	}
	engine.Beat(ctx)
	defer engine.Park(ctx, "the queue is empty")()
	<-ctx.Done()
	return nil
}

func TestMissedHeartbeatIsNamedWithItsStack(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		unblock := make(chan struct{})
		consumer := run(func(ctx context.Context) error { return consumeUntilBlocked(ctx, unblock) })
		r.install(dependency.Manifolds{"consumer": engine.Policy{Heartbeat: 2 * time.Second}.Decorate(consumer)})
		pass(11 * time.Second)
		r.must(r.Snapshot().Healthy())

		pass(2 * time.Second)
		wantText(t, r.Snapshot().Healthy(), "main: consumer has missed its heartbeat")
		wantText(t, r.Snapshot().RootCauses(), "consumer has missed its heartbeat of 2s")
		wantText(t, r.logged(), `"consumer" has missed its heartbeat of 2s`, "consumeUntilBlocked")

		close(unblock)
		pass(time.Hour) // parked, so it owes no beat
		r.must(r.Snapshot().Healthy())
		if status := r.status("consumer"); status.Stuck || status.StartCount != 1 {
			t.Errorf("it has not recovered: %+v", status)
		}
	})
}

func TestUnresponsiveWorkerIsRestarted(t *testing.T) {
	policy := engine.Policy{Heartbeat: 2 * time.Second, RestartUnresponsive: true}
	withRig(t, func(t *testing.T, r *rig) {
		r.install(dependency.Manifolds{"w": policy.Decorate(idle())})
		pass(3 * time.Second)
		wantText(t, r.Why("w"), "w failed", "it missed its heartbeat of 2s")
		pass(3 * time.Second)
		r.wantState(engine.Started, "w")
		r.must(r.Snapshot().Healthy())
	})
	withRig(t, func(t *testing.T, r *rig) {
		r.install(dependency.Manifolds{"deadlocked": policy.Decorate(r.slowToStop("deadlocked", time.Hour))})
		pass(time.Minute)
		wantText(t, r.Snapshot().Healthy(), "deadlocked has missed its heartbeat")
		r.Kill()
		pass(time.Hour)
	})
}

func TestStartTimeout(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		slow := engine.Serve(engine.Fixed(0), func(ctx context.Context, _ int, ready func()) error {
			select {
			case <-time.After(2 * time.Minute):
				ready()
			case <-ctx.Done():
			}
			<-ctx.Done()
			return ctx.Err()
		})
		r.install(dependency.Manifolds{
			"hasty":   engine.Policy{StartTimeout: time.Minute}.Decorate(slow),
			"patient": engine.Policy{StartTimeout: time.Hour}.Decorate(slow),
			"forever": engine.Policy{StartTimeout: engine.Forever}.Decorate(slow),
		})
		pass(61 * time.Second)
		wantText(t, r.Why("hasty"), "hasty failed", "it did not start within 1m0s")
		wantText(t, r.Why("patient"), "patient is starting")
		wantText(t, r.Why("forever"), "forever is stuck starting")
		pass(time.Minute)
		r.wantState(engine.Started, "patient", "forever")
	})
}

func TestBadPolicyIsRefused(t *testing.T) {
	job := engine.Once("w", engine.Fixed(0), func(context.Context, int) (int, error) { return 0, nil })
	for want, m := range map[string]dependency.Manifold{
		"negative duration":                engine.Policy{Heartbeat: -1}.Decorate(idle()),
		"but no Heartbeat":                 engine.Policy{RestartUnresponsive: true}.Decorate(idle()),
		"only for a manifold made":         engine.Policy{Rerun: true}.Decorate(idle()),
		"does not keep running":            engine.Policy{MustRun: true}.Decorate(job),
		"not one of the manifold's inputs": engine.Policy{ParksAt: "keep"}.Decorate(idle()),
	} {
		wantText(t, engine.Check(dependency.Manifolds{"w": m}), want)
	}
}

func TestPolicySurvivesAReplacedOutputOrStart(t *testing.T) {
	output := func(worker.Worker, any) error { return errors.New("mine") }
	wrap := func(start dependency.StartFunc) dependency.StartFunc {
		return func(dc dependency.Context) (worker.Worker, error) { return start(dc) }
	}
	withRig(t, func(t *testing.T, r *rig) {
		limited := engine.Restart{Limit: 1}.Decorate(engine.Policy{Optional: true}.Decorate(failing(errBoom)))
		a, b, both := limited, limited, limited
		a.Output, b.Start = output, wrap(b.Start)
		both.Output, both.Start = output, wrap(both.Start)
		r.install(dependency.Manifolds{"output": a, "start": b})
		r.wantState(engine.Failed, "output", "start")
		r.must(r.Snapshot().Ready())

		r.install(dependency.Manifolds{"both": both})
		wantText(t, r.logged(), `WARNING main: "both" has lost its Restart or Policy`)
	})
}

// jujuFlag is a flag as Juju declares it, in a package of its own.
type jujuFlag interface{ Check() bool }

type falseFlagWorker struct{ *stub }

func (falseFlagWorker) Check() bool { return false }

func TestJujuHousingIsGated(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		flag := returning(falseFlagWorker{newStub()})
		flag.Output = func(in worker.Worker, out any) error {
			target, ok := out.(*jujuFlag)
			if !ok {
				return errors.New("expected *jujuFlag")
			}
			*target = in.(jujuFlag)
			return nil
		}
		flagged := dependency.Manifold{
			Inputs: []string{"flag"},
			Start: func(dc dependency.Context) (worker.Worker, error) {
				var flag jujuFlag
				if err := dc.Get("flag", &flag); err != nil || flag.Check() {
					return nil, errBoom
				}
				return nil, dependency.ErrMissing
			},
		}
		guest := dependency.Manifold{
			Inputs: []string{"keep"},
			Start: func(dc dependency.Context) (worker.Worker, error) {
				<-dc.Abort()
				return nil, errors.New("fortress operation aborted")
			},
		}
		r.install(dependency.Manifolds{
			"flag": flag, "flagged": flagged,
			"keep": idle(), "guest": engine.Policy{ParksAt: "keep"}.Decorate(guest),
		})
		pass(time.Hour)
		wantText(t, r.Why("flagged"), "flagged is waiting for flag", "flag flag is false")
		wantText(t, r.Why("guest"), "guest is parked at keep", "fortress keep is locked")
		r.must(r.Snapshot().Ready())
		r.must(worker.Stop(r))
		if logs := r.logged(); len(logs) > 0 || r.StopError() != nil {
			t.Errorf("logged %q, and StopError is %v", logs, r.StopError())
		}
	})
}

// pool has a Check method, and is no flag.
type pool struct{ checked *bool }

func (p pool) Check() bool { *p.checked = true; return false }

func TestValueWithACheckMethodIsNoFlag(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		key, checked := engine.Key[pool]("pool"), false
		r.install(dependency.Manifolds{
			"pool": engine.Value(key, pool{&checked}),
			"user": engine.Run(key.Need, func(context.Context, pool) error { return dependency.ErrMissing }),
		})
		if checked || r.status("pool").Flag != nil || r.status("user").Gated {
			t.Errorf("the pool was taken for a flag: %v", r.Why("user"))
		}
	})
}

func TestWiringThatReadsAFieldIsExplained(t *testing.T) {
	type store struct{ DSN string }
	m := engine.Run(func(in *engine.In) string { return engine.Key[*store]("store").Need(in).DSN },
		func(context.Context, string) error { return nil })
	withRig(t, func(t *testing.T, r *rig) {
		wantText(t, r.Install("w", m),
			`cannot install "w"`, `panicked after reading "store"`, "zero values", "policy_test.go")
	})
}

func TestDecoratedInputWithNoOutputIsNamed(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.install(dependency.Manifolds{
			"store": engine.Policy{MustRun: true}.Decorate(idle()),
			"w":     printer(r, engine.Key[string]("store").Need),
		})
		r.wantState(engine.Missing, "w")
		wantText(t, r.status("w").Error, `"store" not exposed`)
	})
}
