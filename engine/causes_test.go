package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
)

func nest(manifolds dependency.Manifolds) dependency.Manifold {
	return engine.Nested(engine.Fixed(manifolds))
}

// noting returns a worker that makes notes, and then waits to be stopped.
func noting(notes func(context.Context)) dependency.Manifold {
	return run(func(ctx context.Context) error { notes(ctx); <-ctx.Done(); return nil })
}

func TestRestartRecordsItsInputAndFirstCause(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		fail := make(chan error)
		db := run(func(ctx context.Context) error {
			select {
			case err := <-fail:
				return err
			case <-ctx.Done():
				return nil
			}
		})
		r.install(dependency.Manifolds{"db": db, "cache": idle("db"), "api": idle("cache")})
		if why := r.Why("api").String(); strings.Contains(why, "restart") {
			t.Errorf("a first start is called a restart: %s", why)
		}

		for range 3 {
			fail <- errors.New("disk full")
			pass(time.Minute)
		}
		wantText(t, r.Why("api"), "api is started", "has restarted 3 times since",
			"most recently with its input cache, because db failed: disk full")
		wantText(t, r.History(), "api stopping (input cache, because db failed: disk full)")

		pass(time.Hour)
		r.must(r.Bounce("cache"))
		pass(time.Second)
		wantText(t, r.Why("api"), "; it restarted because cache bounced")
		wantText(t, r.Why("db"), "most recently because db failed: disk full")
	})
}

func TestOptionalInputThatStartsIsATrigger(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.install(dependency.Manifolds{"api": optional(idle(), "cache")})
		r.must(r.Install("cache", idle()))
		pass(time.Second)
		wantText(t, r.Why("api"), "it restarted because cache started")
	})
}

func TestOutageIsOneCause(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		manifolds := dependency.Manifolds{"own": failing(errBoom)}
		for i := range 10 {
			caller := failing(engine.Unavailable("the controller", fmt.Errorf("refused %d", i)))
			if i%2 == 0 {
				caller = noting(func(ctx context.Context) { engine.NoteWait(ctx, "the controller", "queued") })
			}
			manifolds[fmt.Sprint("unit-", i)] = nest(dependency.Manifolds{"caller": caller, "uniter": idle("caller")})
		}
		r.install(manifolds)
		pass(2 * time.Second)

		causes := r.Snapshot().RootCauses()
		if len(causes) != 2 || causes[0].Manifold != "own" || len(causes[1].Others) != 9 {
			t.Fatalf("got %+v", causes)
		}
		wantText(t, causes[1].Text, "caller failed", "refused 1")
	})
}

func TestWaitersAreListedUnderTheNearestHolder(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		hook := noting(func(ctx context.Context) {
			engine.NoteHold(ctx, "the lock")
			engine.Note(ctx, "running install")
		})
		waiter := noting(func(ctx context.Context) { engine.NoteWait(ctx, "the lock", "waiting") })
		machine := nest(dependency.Manifolds{
			"a": nest(dependency.Manifolds{"uniter": waiter}), "b": nest(dependency.Manifolds{"uniter": hook}),
		})
		r.install(dependency.Manifolds{"m0": machine, "m1": machine})
		pass(2 * time.Second)
		if causes := r.Snapshot().RootCauses(); len(causes) != 2 || causes[0].Hung {
			t.Fatalf("got %+v", causes)
		}

		pass(time.Minute)
		for i, cause := range r.Snapshot().RootCauses() {
			machine := fmt.Sprint("main/m", i)
			waiters := []engine.Place{{Engine: machine + "/a", Manifold: "uniter"}}
			if cause.Engine != machine+"/b" || !cause.Hung || !slices.Equal(cause.Others, waiters) {
				t.Errorf("got %+v", cause)
			}
		}
		wantText(t, r.Why("m0"), "m0 is started", "in main/m0/b, uniter", "running install", "1 more")
		wantText(t, r.Stacks("m0"), `"engine":"main/m0/a"`)
		if strings.Contains(r.Stacks("m0"), "main/m1") {
			t.Error("the stacks have another host's workers")
		}
	})
}

func TestSlowNestedStopIsOneCause(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		slow := run(func(ctx context.Context) error { <-ctx.Done(); <-time.After(20 * time.Second); return nil })
		r.install(dependency.Manifolds{"host": nest(dependency.Manifolds{"slow": slow})})
		r.Kill()
		pass(5 * time.Second)
		if causes := r.Snapshot().RootCauses(); len(causes) != 1 || causes[0].Manifold != "slow" {
			t.Errorf("got %+v", causes)
		}
		r.must(r.Wait())
		if causes := r.Snapshot().RootCauses(); len(causes) != 1 || causes[0].Text != "the engine has been shut down" {
			t.Errorf("got %+v", causes)
		}
	})
}

func TestEachEngineKeepsItsOwnHistory(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.install(dependency.Manifolds{"quiet": nest(dependency.Manifolds{"early": idle()})})
		r.install(dependency.Manifolds{"busy": nest(dependency.Manifolds{"churn": idle()})})
		for range 1000 {
			r.must(r.Find("main/busy").Bounce("churn"))
			pass(time.Second)
		}

		history, counts := r.History(), map[string]int{}
		for _, ev := range history {
			counts[ev.Manifold]++
		}
		if counts["quiet"] != 3 || counts["early"] != 3 || counts["churn"] != 1024 {
			t.Errorf("the history has these events: %v", counts)
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if replayed := slices.Collect(r.Events(ctx)); !slices.Equal(replayed, history) {
			t.Errorf("Events replays %d events, and History has %d", len(replayed), len(history))
		}
	})
}

func TestOnFatalComesBeforeAnyWorkerIsStopped(t *testing.T) {
	for name, m := range map[string]dependency.Manifold{
		"fatal error":   failing(engine.Fatal(errBoom), "db"),
		"restart limit": engine.Restart{Limit: 3, Fatal: true}.Decorate(failing(errBoom, "db")),
	} {
		var current *rig
		onFatal := func(engineName, manifold string, _ error) {
			current.note(fmt.Sprintf("%s %s, with db %s", engineName, manifold, current.status("db").State))
		}
		t.Run(name, func(t *testing.T) {
			withRig(t, func(_ *testing.T, r *rig) {
				current = r
				r.install(dependency.Manifolds{"db": idle(), "api": m})
				pass(time.Minute)
				r.wantJournal("main api, with db started")
			}, func(cfg *engine.Config) { cfg.OnFatal = onFatal })
		})
	}
}
