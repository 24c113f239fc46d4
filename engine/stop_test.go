package engine_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	jujuerrors "github.com/juju/errors"
	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
)

// slowToStop returns a manifold whose worker takes d to stop, and notes when it has.
func (r *rig) slowToStop(name string, d time.Duration, inputs ...string) dependency.Manifold {
	return run(func(ctx context.Context) error {
		<-ctx.Done()
		time.Sleep(d)
		r.note(name)
		return nil
	}, inputs...)
}

func (r *rig) chain(db, outbox, consumer, http time.Duration) dependency.Manifolds {
	return dependency.Manifolds{
		"db":       r.slowToStop("db", db*time.Second),
		"outbox":   r.slowToStop("outbox", outbox*time.Second, "db"),
		"consumer": r.slowToStop("consumer", consumer*time.Second, "outbox"),
		"http":     r.slowToStop("http", http*time.Second, "consumer"),
	}
}

func nested(manifolds dependency.Manifolds, inputs ...string) dependency.Manifold {
	return optional(engine.Nested(engine.Fixed(manifolds)), inputs...)
}

func TestOnlyACancellationIsACleanStop(t *testing.T) {
	for name, test := range map[string]struct {
		result func(cancelled error) error
		clean  bool
	}{
		"nil":       {func(error) error { return nil }, true},
		"cancelled": {func(err error) error { return err }, true},
		"wrapped":   {func(err error) error { return fmt.Errorf("cannot read: %w", err) }, true},
		"twice":     {func(err error) error { return errors.Join(err, fmt.Errorf("again: %w", err)) }, true},
		"bounce":    {func(error) error { return dependency.ErrBounce }, true},
		"error":     {func(error) error { return errBoom }, false},
		"joined":    {func(err error) error { return errors.Join(err, errBoom) }, false},
		"wrapped join": {
			func(err error) error { return fmt.Errorf("x: %w", fmt.Errorf("%w: %w", errBoom, err)) }, false,
		},
		"with bounce": {func(error) error { return errors.Join(dependency.ErrBounce, errBoom) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				m := run(func(ctx context.Context) error { <-ctx.Done(); return test.result(ctx.Err()) })
				r.install(dependency.Manifolds{"w": m, "host": nested(dependency.Manifolds{"inner": m})})
				r.must(r.Bounce("w"))
				pass(time.Second)
				if err := r.StopError(); err != nil {
					t.Errorf("a restart is no shutdown, but StopError is %v", err)
				}
				if err := worker.Stop(r); err != nil {
					t.Errorf("Wait returned %v, though nothing was fatal", err)
				}
				if test.clean {
					if r.StopError() != nil || len(r.logged()) > 0 || r.status("w").LastError != "" {
						t.Errorf("got %v, and the log %q", r.StopError(), r.logged())
					}
					return
				}
				wantText(t, r.logged(), `WARNING main: "w" stopped with an error`, "boom")
				wantText(t, r.status("w").LastError, "boom")
				wantText(t, r.StopError(), `main: "w" stopped with an error`)
				wantText(t, r.StopError(), `main/host: "inner" stopped with an error`)
				if !errors.Is(r.StopError(), errBoom) {
					t.Errorf("%v does not wrap the worker's error", r.StopError())
				}
			})
		})
	}
}

func TestStopOrderHoldsWhileEachWorkerKeepsToItsTime(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.install(r.chain(0, 2, 12, 20))
		r.Kill()
		pass(10 * time.Second)
		wantText(t, r.Why("db"), "db is waiting", "for http to stop first", "because http is stopping")
		if causes := r.Snapshot().RootCauses(); len(causes) != 1 || causes[0].Manifold != "http" {
			t.Errorf("the root causes are %+v", causes)
		}
		pass(21 * time.Second)
		wantText(t, r.Why("db"), "because consumer is stopping")
		r.must(r.Wait())
		r.wantJournal("http", "consumer", "outbox", "db")
		logs := r.logged()
		wantText(t, logs, "has been stopping for 10s; the engine is waiting for http (told to stop 10s ago)")
		if len(logs) != 1 {
			t.Errorf("logged %q", logs)
		}
	})
}

func TestStopOrderHoldsAcrossNestedEngines(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.install(dependency.Manifolds{"disk": r.slowToStop("disk", 0), "app": nested(r.chain(0, 2, 12, 20), "disk")})
		r.must(worker.Stop(r))
		r.wantJournal("http", "consumer", "outbox", "db", "disk")
	})
	withRig(t, func(t *testing.T, r *rig) {
		r.install(dependency.Manifolds{"disk": r.slowToStop("disk", 0), "app": nested(r.chain(0, 0, 0, 50), "disk")})
		r.Kill()
		pass(35 * time.Second)
		wantText(t, r.take(), "disk") // a stuck nested worker costs its own time, and no more
	})
}

func TestBrokenStopOrderIsLogged(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.install(r.chain(0, 1, 1, 40))
		r.must(worker.Stop(r))
		r.wantJournal("consumer", "outbox", "db", "http")
		wantText(t, r.logged(), `"http" is stuck stopping after 30s`, `WARNING main: "http"`, "stop order is broken")
	})
	withRig(t, func(t *testing.T, r *rig) {
		r.install(r.chain(0, 25, 25, 25))
		wantText(t, worker.Stop(r), "workers still running 1m0s after shutdown began: db, outbox")
		wantText(t, r.logged(), `"db" is stopped before its dependents`, "out of time")
		pass(time.Minute)
	})
}

func TestWaitingForEverStillDetectsAStuckWorker(t *testing.T) {
	check := func(t *testing.T, r *rig) {
		pass(time.Hour)
		if !r.status("http").Stuck || r.status("db").WaitsFor != "http" {
			t.Errorf("after an hour: %v", r.Why("db"))
		}
		wantText(t, r.logged(), `"http" is stuck stopping after 30s`)
		pass(time.Hour + time.Second)
		r.wantJournal("http", "consumer", "outbox", "db")
	}
	withRig(t, func(t *testing.T, r *rig) {
		r.install(r.chain(0, 0, 0, 7200))
		r.Kill()
		check(t, r)
		r.must(r.Wait())
	}, func(cfg *engine.Config) { cfg.StopTimeout = engine.Forever })
	withRig(t, func(t *testing.T, r *rig) {
		manifolds := r.chain(0, 0, 0, 7200)
		manifolds["http"] = engine.Policy{StopTimeout: engine.Forever}.Decorate(manifolds["http"])
		r.install(manifolds)
		r.must(r.Uninstall("db"))
		check(t, r)
	})
}

func TestAWorkerWithNoStopTimeoutIsNotStuckWhileParked(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		draining := run(func(ctx context.Context) error {
			<-ctx.Done()
			resume := engine.Park(ctx, "draining")
			time.Sleep(time.Hour)
			resume()
			time.Sleep(time.Minute)
			return nil
		})
		r.install(dependency.Manifolds{"w": engine.Policy{StopTimeout: engine.Forever}.Decorate(draining)})
		r.must(r.Uninstall("w"))
		pass(time.Hour + 29*time.Second)
		if r.status("w").Stuck {
			t.Errorf("it is stuck too soon: %v", r.Why("w"))
		}
		pass(2 * time.Second)
		if !r.status("w").Stuck {
			t.Errorf("it is not stuck: %v", r.Why("w"))
		}
		pass(time.Minute)
	})
}

func TestStoppingWorkerLearnsCauseAndDeadline(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		curious := func(inputs ...string) dependency.Manifold {
			return run(func(ctx context.Context) error {
				if _, ok := engine.StopOf(ctx); ok {
					t.Error("a running worker has a stop")
				}
				<-ctx.Done()
				stop, _ := engine.StopOf(ctx)
				stopCtx, cancel := engine.StopContext(ctx)
				defer cancel()
				deadline, _ := stopCtx.Deadline()
				r.note(fmt.Sprint(stop.Cause, " ", time.Until(stop.Deadline), " ",
					time.Until(deadline), " ", stopCtx.Err()))
				return nil
			}, inputs...)
		}
		r.install(dependency.Manifolds{
			"a": idle(), "plain": curious("a"),
			"b": idle(), "own": engine.Policy{StopTimeout: 5 * time.Minute}.Decorate(curious("b")),
			"c": idle(), "host": nested(dependency.Manifolds{"inner": curious()}, "c"),
		})
		for input, want := range map[string]string{
			"a": "input 30s 27s <nil>", "b": "input 5m0s 4m30s <nil>", "c": "input 30s 27s <nil>",
		} {
			r.must(r.Bounce(input))
			r.wantJournal(want)
			pass(time.Second)
		}
		r.must(r.Uninstall("plain"))
		r.must(r.Uninstall("host"))
		r.wantJournal("uninstall 30s 27s <nil>", "uninstall 30s 27s <nil>")
		r.must(worker.Stop(r))
		r.wantJournal("shutdown 1m0s 54s <nil>")
	})
}

func TestJujuCauseSeesTheFatalErrorBesideStuckWorkers(t *testing.T) {
	errTerminate := errors.New("terminate")
	withRig(t, func(t *testing.T, r *rig) {
		r.install(dependency.Manifolds{"deaf": r.slowToStop("deaf", time.Hour)})
		r.install(dependency.Manifolds{"w": failing(jujuerrors.Annotate(errTerminate, "dead"))})
		err := r.Wait()
		_, stuck := errors.AsType[*engine.StuckError](err)
		terminate := jujuerrors.Cause(err) == errTerminate //nolint:errorlint // as jujud does
		if !terminate || !stuck || !strings.Contains(err.Error(), "deaf") {
			t.Errorf("got %v, with the cause %v", err, jujuerrors.Cause(err))
		}
		pass(time.Hour)
	}, func(cfg *engine.Config) { cfg.IsFatal = func(err error) bool { return errors.Is(err, errTerminate) } })
}
