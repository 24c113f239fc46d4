package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
)

var (
	period = engine.Key[time.Duration]("period")
	word   = engine.Key[string]("word")
)

// printer returns a manifold that writes its config in the journal.
func printer[C any](r *rig, wire func(*engine.In) C) dependency.Manifold {
	return engine.Run(wire, func(ctx context.Context, cfg C) error {
		r.note(fmt.Sprint(cfg))
		<-ctx.Done()
		return ctx.Err()
	})
}

func TestNeedAndMaybe(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		m := printer(r, func(in *engine.In) []any { return []any{period.Need(in), word.Maybe(in)} })
		if !slices.Equal(m.Inputs, []string{"period", "word"}) {
			t.Fatalf("inputs are %q", m.Inputs)
		}
		r.must(r.Install("w", m))
		r.wantState(engine.Missing, "w")
		r.must(r.Install("period", engine.Value(period, time.Second)))
		r.wantJournal("[1s ]")
		r.must(r.Install("word", engine.Value(word, "hello")))
		pass(time.Second)
		r.wantJournal("[1s hello]")
	})
}

func TestKeyFirstUsedAtStartIsLoud(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		w := printer(r, func(in *engine.In) string {
			if period.Need(in) > 0 {
				return word.Need(in)
			}
			return ""
		})
		r.install(dependency.Manifolds{"period": engine.Value(period, time.Second), "w": w})
		r.wantState(engine.Backoff, "w")
		wantText(t, r.Why("w"), `reads "word" at start`)
	})
}

func TestTypedAndClassicMix(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.install(dependency.Manifolds{
			"period": engine.Value(period, time.Second),
			"word": {
				Inputs: []string{"period"},
				Start: func(dc dependency.Context) (worker.Worker, error) {
					var s fmt.Stringer
					err := dc.Get("period", &s)
					r.note(fmt.Sprint(s, "; ", dc.Get("period", new(int))))
					return newStub(), err
				},
				Output: func(_ worker.Worker, out any) error { *out.(*string) = "classic"; return nil },
			},
			"w": printer(r, word.Need),
		})
		r.wantJournal("1s; it offers time.Duration, which is not int", "classic")
	})
}

func TestProvideIsStartingUntilReady(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.install(dependency.Manifolds{
			"w": printer(r, word.Need),
			"word": engine.Provide(word, engine.Fixed(time.Minute), func(
				ctx context.Context, wait time.Duration, ready func(string),
			) error {
				select {
				case <-time.After(wait):
					ready("ready")
					<-ctx.Done()
				case <-ctx.Done():
					<-time.After(time.Second)
					r.note("cleaned up")
				}
				return nil
			}),
		})
		r.wantState(engine.Starting, "word")
		r.must(r.Bounce("word"))
		r.wantState(engine.Stopping, "word")
		pass(2 * time.Minute)
		r.wantJournal("cleaned up", "ready")
	})
}

func TestOnceRunsUntilItSucceeds(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		tries := 0
		r.install(dependency.Manifolds{
			"period": engine.Value(period, time.Second),
			"word": engine.Once(word, period.Need, func(context.Context, time.Duration) (string, error) {
				tries++
				if tries == 1 {
					return "", errBoom
				}
				return fmt.Sprint("try ", tries), nil
			}),
			"w": printer(r, word.Need),
		})
		r.must(r.Await(t.Context()))
		r.wantState(engine.Finished, "word")
		r.wantJournal("try 2")

		r.must(r.Uninstall("period"))
		r.must(r.Install("period", engine.Value(period, time.Second)))
		pass(time.Hour)
		r.wantJournal("try 2")

		r.must(r.Bounce("word"))
		pass(time.Hour)
		r.wantJournal("try 3")
	})
}

func TestHealthNotesAndReports(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.must(r.Install("w", run(func(ctx context.Context) error {
			engine.SetReport(ctx, func() map[string]any { return map[string]any{"queue": 7} })
			done := engine.Note(ctx, "flushing")
			engine.SetHealth(ctx, errBoom)
			<-time.After(time.Minute)
			engine.SetHealth(ctx, nil)
			<-time.After(time.Minute)
			done()
			engine.Park(ctx, "waiting for work")
			<-ctx.Done()
			return nil
		})))
		pass(30 * time.Second)
		wantText(t, r.Report(), "degraded:boom", "doing:[flushing, for 30s]", "queue:7")
		wantText(t, r.Snapshot().RootCauses()[0].Text, "w is started", "flushing, for 30s", "degraded: boom")
		pass(time.Minute)
		wantText(t, r.Snapshot().RootCauses()[0].Text, "flushing, for 1m30s")
		pass(time.Minute)
		if causes := r.Snapshot().RootCauses(); len(causes) > 0 {
			t.Fatal(causes)
		}
		wantText(t, r.History(), "w degraded: boom", "w recovered")
	})
}

func TestNestedEngineIsPartOfTheTree(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		errChild := engine.Fatal(errBoom)
		die := make(chan struct{})
		host := engine.Nested(func(in *engine.In) dependency.Manifolds {
			return dependency.Manifolds{
				"word": engine.Value(word, word.Need(in)),
				"w":    printer(r, word.Need),
				"doomed": run(func(context.Context) error {
					<-die
					return errChild
				}),
			}
		})
		r.install(dependency.Manifolds{"word": engine.Value(word, "from outside"), "host": host})
		r.wantJournal("from outside")
		wantText(t, r.Report(), "engines:map[main/host:", "doomed:")
		if !slices.ContainsFunc(r.History(), func(ev engine.Event) bool { return ev.Engine == "main/host" }) {
			t.Error("the outer engine has none of the nested one's events")
		}
		if r.Find("main/host") == nil || r.Find("other") != nil {
			t.Error("Find is wrong")
		}

		close(die)
		if err := r.Wait(); !errors.Is(err, errChild) {
			t.Fatalf("Wait returned %v", err)
		}
	})
}

func TestStuckNestedWorkerIsNamed(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		deaf := newStub()
		deaf.onKill = func() {}
		defer deaf.end(nil)
		r.must(r.Install("host", engine.Nested(engine.Fixed(dependency.Manifolds{"deaf": returning(deaf)}))))
		r.must(r.Bounce("host"))
		pass(time.Hour)
		r.wantState(engine.Stopping, "host")
		r.Kill()
		wantText(t, r.Wait(), "host, main/host:deaf")
	})
}
