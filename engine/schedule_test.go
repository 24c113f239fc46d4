package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
)

func TestEachManifoldStartsOnceInOrder(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.install(dependency.Manifolds{
			"z": r.journaled("z"),
			"y": optional(r.journaled("y"), "z"),
			"x": optional(r.journaled("x"), "y", "z"),
		})
		r.wantJournal("z start", "y start", "x start")

		r.must(r.Bounce("z"))
		pass(time.Second)
		r.wantJournal("x kill", "x end", "y kill", "y end", "z kill", "z end", "z start", "y start", "x start")
	})
}

func TestStopOrderPassesThroughAManifoldWithNoWorker(t *testing.T) {
	stops := map[string]func(*rig) error{
		"shutdown":  func(r *rig) error { r.Kill(); return nil },
		"bounce":    func(r *rig) error { return r.Bounce("a") },
		"uninstall": func(r *rig) error { return r.Uninstall("a") },
		"replace":   func(r *rig) error { return r.Replace("a", idle()) },
		"input":     func(r *rig) error { return r.Install("new", idle()) },
	}
	for name, stop := range stops {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				r.install(dependency.Manifolds{
					"a": optional(r.journaled("a"), "new"),
					"b": failing(dependency.ErrMissing, "a"),
					"c": optional(r.journaled("c"), "b"),
				})
				r.take()
				r.must(stop(r))
				pass(150 * time.Millisecond)
				r.wantJournal("c kill", "c end", "a kill")
			})
		})
	}
}

func TestWorkerThatIgnoresKillAtShutdown(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		deaf := newStub()
		deaf.onKill = func() {}
		defer deaf.end(nil)
		r.install(dependency.Manifolds{"input": idle(), "deaf": returning(deaf, "input"), "unrelated": idle()})

		began := time.Now()
		r.Kill()
		r.wantState(engine.Stopped, "unrelated")
		r.wantState(engine.Stopping, "input")
		pass(30 * time.Second)
		r.wantState(engine.Stopped, "input")

		stuck, ok := errors.AsType[*engine.StuckError](r.Wait())
		if !ok || !slices.Equal(stuck.Manifolds, []string{"deaf"}) {
			t.Fatalf("Wait returned %v, want it to name deaf", r.Wait())
		}
		if took := time.Since(began); took != time.Minute {
			t.Errorf("Wait took %v, want StopTimeout", took)
		}
	})
}

func TestNoSecondWorkerBesideOneThatIgnoresKill(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		deaf := newStub()
		deaf.onKill = func() {}
		r.install(dependency.Manifolds{"deaf": returning(deaf), "user": optional(idle(), "deaf")})
		r.must(r.Bounce("deaf"))
		r.wantState(engine.Held, "user")
		r.must(r.Uninstall("deaf"))
		r.must(r.Install("deaf", r.journaled("second")))

		pass(time.Hour)
		r.wantJournal()
		r.wantState(engine.Started, "user")
		wantText(t, r.Why("deaf"), "deaf is stuck stopping")
		if logs := r.logged(); len(logs) != 2 {
			t.Errorf("want the worker logged once as slow and once as stuck, got %q", logs)
		}

		deaf.end(nil)
		pass(time.Second)
		r.wantJournal("second start")
	})
}

func TestWorkerReturnedAfterAbortIsStopped(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		late := newStub()
		r.must(r.Install("late", dependency.Manifold{Start: func(dc dependency.Context) (worker.Worker, error) {
			<-dc.Abort()
			return late, nil
		}}))
		r.Kill()
		r.must(r.Wait())
		select {
		case <-late.done:
		default:
			t.Fatal("the worker is still running")
		}
	})
}

func TestSlowStartHoldsDependentsOnlySoLong(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.install(dependency.Manifolds{
			"slow": classic(func() (worker.Worker, error) { <-time.After(time.Minute); return newStub(), nil }),
			"mid":  idle("slow"),
			"user": optional(r.journaled("user"), "mid"),
		})
		pass(999 * time.Millisecond)
		r.wantState(engine.Held, "mid", "user")
		wantText(t, r.Why("user"), "user is held", "because slow is starting")

		pass(time.Millisecond)
		r.wantState(engine.Missing, "mid")
		r.wantJournal("user start")

		pass(time.Minute)
		r.wantJournal("user kill", "user end", "user start")
		wantText(t, r.logged(), `"slow" is stuck starting`, "TestSlowStartHoldsDependentsOnlySoLong")
	})
}

func TestHowAWorkerEnds(t *testing.T) {
	for _, test := range []struct {
		err          error
		state, later engine.State
	}{
		{nil, engine.Finished, engine.Finished},
		{dependency.ErrMissing, engine.Missing, engine.Missing},
		{dependency.ErrBounce, engine.Held, engine.Started},
		{dependency.ErrUninstall, "", ""},
		{fmt.Errorf("wrapped: %w", dependency.ErrUninstall), "", ""},
		{errBoom, engine.Backoff, engine.Started},
	} {
		t.Run(fmt.Sprint(test.err), func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				exit := make(chan error)
				w := run(func(ctx context.Context) error {
					select {
					case err := <-exit:
						return err
					case <-ctx.Done():
						return ctx.Err()
					}
				}, "input")
				r.install(dependency.Manifolds{"input": idle(), "user": idle("w"), "w": w})

				exit <- test.err
				r.wantState(test.state, "w")
				pass(time.Hour)
				r.wantState(test.later, "w")
				if started := r.status("user").State == engine.Started; started != (test.later == engine.Started) {
					t.Fatal(r.Why("user"))
				}
				if test.later != "" {
					r.must(r.Bounce("input"))
					r.must(r.Await(t.Context(), "w", "user"))
				}
			})
		})
	}
}

func TestFatalErrorKeepsItsIdentity(t *testing.T) {
	errWorse := errors.New("worse")
	withRig(t, func(t *testing.T, r *rig) {
		filtered := failing(errors.New("harmless"), "other")
		filtered.Filter = func(error) error { return errBoom }
		r.install(dependency.Manifolds{"w": filtered, "other": run(func(ctx context.Context) error {
			<-ctx.Done()
			return errWorse
		})})
		if err := r.Wait(); err != errWorse { //nolint:errorlint // identity is the point
			t.Fatalf("Wait returned %v", err)
		}
	}, func(cfg *engine.Config) {
		cfg.IsFatal = func(err error) bool { return errors.Is(err, errBoom) || errors.Is(err, errWorse) }
		cfg.WorstError = func(latest, _ error) error { return latest }
	})
}

func TestRefusedChanges(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.install(dependency.Manifolds{"a": idle("c"), "b": idle("a")})
		wantText(t, r.InstallAll(dependency.Manifolds{"c": idle("b"), "fine": idle()}), "c -> b -> a -> c")
		wantText(t, r.Install("self", idle("self")), "self -> self")
		wantText(t, r.Replace("a", idle("b")), "a -> b -> a")
		wantText(t, r.InstallAll(dependency.Manifolds{"a": idle(), "fine": idle()}), `"a": already installed`)
		wantText(t, r.Install("empty", dependency.Manifold{}), "no Start function")
		if err := r.Bounce("c"); !errors.Is(err, engine.ErrNotInstalled) {
			t.Errorf("Bounce returned %v", err)
		}
		if names := r.Snapshot().Names(); !slices.Equal(names, []string{"a", "b"}) {
			t.Errorf("a refused change left %q", names)
		}

		r.must(r.Install("slow", r.journaled("slow")))
		r.Kill()
		if err := r.Install("late", idle()); !errors.Is(err, engine.ErrShuttingDown) {
			t.Errorf("Install during shutdown returned %v", err)
		}
	})
}

func TestContextMatchesTheStockOne(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		var kept dependency.Context
		r.install(dependency.Manifolds{"mute": returning(newStub()), "other": idle(), "w": {
			Inputs: []string{"mute", "absent"},
			Start: func(dc dependency.Context) (worker.Worker, error) {
				kept = dc
				for _, err := range []error{dc.Get("other", nil), dc.Get("absent", nil), dc.Get("mute", new(int))} {
					if !errors.Is(err, dependency.ErrMissing) {
						t.Errorf("got %v, want ErrMissing", err)
					}
				}
				return newStub(), dc.Get("mute", nil)
			},
		}})
		r.wantState(engine.Started, "w")
		wantText(t, kept.Get("mute", nil), "expired context")
	})
}

func TestAwaitExplainsItself(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.install(dependency.Manifolds{"a": failing(errBoom), "b": idle("a")})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		err := r.Await(ctx, "b")
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v", err)
		}
		wantText(t, err, "b is waiting for a", "boom")
	})
}

func TestTurningAnEdgeRoundDoesNotStallTheStop(t *testing.T) {
	withRig(t, func(_ *testing.T, r *rig) {
		r.install(dependency.Manifolds{"a": r.journaled("a"), "b": r.journaled("b", "a"), "c": r.journaled("c", "b")})
		r.must(r.Replace("b", idle()))
		r.must(r.Replace("a", idle("b")))
		pass(time.Second)
		r.wantState(engine.Started, "a", "b", "c")
	})
}

func TestStopOrderOutlastsAnUninstall(t *testing.T) {
	withRig(t, func(_ *testing.T, r *rig) {
		r.install(dependency.Manifolds{
			"a": r.journaled("a"), "b": failing(dependency.ErrMissing, "a"), "c": optional(r.journaled("c"), "b"),
		})
		r.take()
		r.must(r.Uninstall("a"))
		r.must(r.Uninstall("b"))
		r.must(r.Uninstall("c"))
		pass(time.Second)
		r.wantJournal("c kill", "c end", "a kill", "a end")
	})
}

func TestWorkerReturnedAfterTheShutdownTimedOutIsStopped(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.install(dependency.Manifolds{"a": classic(func() (worker.Worker, error) {
			<-time.After(time.Hour)
			return newStub(), nil
		})})
		wantText(t, worker.Stop(r), "still running", "a")
		pass(time.Hour)
		r.wantState(engine.Stopped, "a")
	})
}

// watchedClock counts how often the engine looks at the time, which it does whenever it wakes.
type watchedClock struct {
	dependency.Clock
	looks atomic.Int64
}

func (c *watchedClock) Now() time.Time {
	c.looks.Add(1)
	return c.Clock.Now()
}

func TestEngineAtRestNeverWakes(t *testing.T) {
	clock := &watchedClock{Clock: engine.DefaultConfig().Clock}
	withRig(t, func(t *testing.T, r *rig) {
		r.install(dependency.Manifolds{"a": idle(), "b": idle("a"), "c": idle("absent")})
		pass(2 * time.Second)
		clock.looks.Store(0)
		pass(24 * time.Hour)
		if looks := clock.looks.Load(); looks > 0 {
			t.Errorf("the engine woke %d times", looks)
		}
	}, func(cfg *engine.Config) { cfg.Clock = clock })
}
