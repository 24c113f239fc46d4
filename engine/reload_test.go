package engine_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
)

type liveSettings struct {
	Greeting string
	Hosts    []string
}

var (
	liveKey  = engine.Key[*engine.Live[liveSettings]]("settings")
	hostsKey = engine.Key[[]string]("hosts")
)

// publishing returns a graph in which "db" needs only the hosts of the settings.
func (r *rig) publishing(edits chan liveSettings) dependency.Manifolds {
	publish := func(ctx context.Context, edits chan liveSettings, publish func(liveSettings)) error {
		for {
			select {
			case s := <-edits:
				publish(s)
			case <-ctx.Done():
				return nil
			}
		}
	}
	return dependency.Manifolds{
		"settings": engine.Publish(liveKey, engine.Fixed(edits), publish),
		"hosts":    engine.Derive(hostsKey, liveKey, func(s liveSettings) []string { return s.Hosts }),
		"db": engine.Run(hostsKey.Need, func(ctx context.Context, hosts []string) error {
			r.note(fmt.Sprint("db ", hosts))
			<-ctx.Done()
			return nil
		}),
	}
}

func TestLiveValueRestartsOnlyWhatUsesTheChangedPart(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		edits := make(chan liveSettings)
		manifolds := r.publishing(edits)
		manifolds["greeter"] = engine.Run(liveKey.Need, func(ctx context.Context, l *engine.Live[liveSettings]) error {
			for s := range l.Watch(ctx) {
				engine.SetReport(ctx, func() map[string]any { return map[string]any{"greeting": s.Greeting} })
			}
			return nil
		})
		r.must(engine.Check(manifolds))
		r.install(manifolds)
		r.wantState(engine.Starting, "settings")

		edits <- liveSettings{"hello", []string{"a"}}
		r.wantJournal("db [a]")
		edits <- liveSettings{"hi", []string{"a"}}
		pass(time.Second)
		r.wantJournal()
		edits <- liveSettings{"hi", []string{"b"}}
		pass(time.Second)
		r.wantJournal("db [b]")

		greeter := r.Inspect(t.Context()).Manifolds["greeter"]
		if greeter.Report["greeting"] != "hi" || greeter.StartCount != 1 || r.status("settings").StartCount != 1 {
			t.Errorf("the greeter is %+v", greeter)
		}
	})
}

func TestValueThatKeepsChangingIsNoCrashLoop(t *testing.T) {
	for _, period := range []time.Duration{2 * time.Second, 10 * time.Second, 45 * time.Second} {
		withRig(t, func(t *testing.T, r *rig) {
			edits := make(chan liveSettings)
			r.install(r.publishing(edits))
			for i := range 200 {
				edits <- liveSettings{Hosts: []string{fmt.Sprint(i)}}
				pass(50 * time.Millisecond)
				r.wantState(engine.Started, "db")
				pass(period)
			}
		})
	}
}

func TestTightLoopOfBouncesBacksOffWithoutFailing(t *testing.T) {
	for name, fn := range map[string]func(context.Context) error{
		"returned":  func(context.Context) error { return dependency.ErrBounce },
		"requested": func(ctx context.Context) error { engine.Bounce(ctx); <-ctx.Done(); return nil },
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				r.install(dependency.Manifolds{"w": run(fn)})
				pass(time.Hour)
				r.wantState(engine.Backoff, "w")
				why, status := r.Why("w").String(), r.status("w")
				if !strings.Contains(why, "keeps bouncing") || status.Failures > 0 ||
					status.Ends[engine.CauseBounce] > 100 {
					t.Errorf("after %v: %s", status.Ends, why)
				}
			})
		})
	}
}

func TestFailureIsForgottenDespiteFrequentRestarts(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		failed := false
		r.install(dependency.Manifolds{"input": idle(), "w": run(func(ctx context.Context) error {
			if !failed {
				failed = true
				return errBoom
			}
			<-ctx.Done()
			return nil
		}, "input")})
		for range 4 {
			pass(20 * time.Second)
			r.must(r.Bounce("input"))
		}
		if failures := r.status("w").Failures; failures != 0 {
			t.Errorf("it still has %d failures", failures)
		}
	})
}

func TestRequestedBounceStopsDependentsFirst(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		rotate := make(chan struct{})
		r.install(dependency.Manifolds{
			"http": r.slowToStop("http", 5*time.Second, "db"),
			"db": run(func(ctx context.Context) error {
				select {
				case <-rotate:
					engine.Bounce(ctx)
				case <-ctx.Done():
				}
				<-ctx.Done()
				r.note("db")
				return nil
			}),
		})
		rotate <- struct{}{}
		pass(6 * time.Second)
		r.wantJournal("http", "db")
		r.wantState(engine.Started, "db", "http")
	})
}

func TestRequestedBounceWorksOnTheStockEngine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stock, err := dependency.NewEngine(engine.DefaultConfig().EngineConfig)
		if err != nil {
			t.Fatal(err)
		}
		starts := make(chan struct{})
		if err := stock.Install("w", run(func(ctx context.Context) error {
			select {
			case starts <- struct{}{}:
				engine.Bounce(ctx)
			case <-ctx.Done():
			}
			<-ctx.Done()
			return ctx.Err()
		})); err != nil {
			t.Fatal(err)
		}
		<-starts
		<-starts
		if err := worker.Stop(stock); err != nil {
			t.Error(err)
		}
	})
}

func TestRerunOneShotFollowsItsInput(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		afterDB := func(in *engine.In) int { in.After("db"); return 0 }
		rerun := engine.Policy{Rerun: true}
		r.install(dependency.Manifolds{
			"db":   r.journaled("db"),
			"http": r.journaled("http", "schema"),
			"schema": rerun.Decorate(engine.Once("schema", afterDB, func(context.Context, int) (int, error) {
				r.note("migrate")
				return 1, nil
			})),
		})
		r.wantJournal("db start", "migrate", "http start")
		r.must(r.Bounce("db"))
		pass(time.Second)
		r.wantJournal("http kill", "http end", "db kill", "db end", "db start", "migrate", "http start")
		r.wantState(engine.Finished, "schema")
	})
}

func TestDerivedPartWithAFuncDoesNotLoop(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		type config struct{ Configure func() }
		live := engine.NewLive(liveSettings{})
		r.install(dependency.Manifolds{
			"settings": engine.Value(liveKey, live),
			"config":   engine.Derive("config", liveKey, func(liveSettings) config { return config{func() {}} }),
		})
		pass(time.Hour)
		wantText(t, r.status("config").Degraded, "keep funcs and NaNs out")
		live.Set(liveSettings{Greeting: "hi"})
		pass(time.Hour)
		if status := r.status("config"); status.State != engine.Started || status.StartCount != 2 {
			t.Errorf("the manifold is %s after %d starts, want started after 2", status.State, status.StartCount)
		}
	})
}
