package flags_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/engine/enginetest"
	"github.com/plenum-agents/plenum/flags"
)

func TestFlagBouncesOnlyWhenItFlips(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		values, current := make(chan bool), false
		errBroken, broken := errors.New("broken"), make(chan struct{})
		flag := flags.Manifold("flag", engine.Fixed(values), func(
			ctx context.Context, values chan bool, set func(bool),
		) error {
			for {
				set(current)
				select {
				case current = <-values:
				case <-broken:
					return errBroken
				case <-ctx.Done():
					return ctx.Err()
				}
			}
		})
		e, err := engine.New(engine.DefaultConfig())
		if err != nil {
			t.Fatal(err)
		}
		defer e.Kill()
		if err := e.InstallAll(dependency.Manifolds{"flag": flag}); err != nil {
			t.Fatal(err)
		}

		for i, value := range []bool{false, true, true, false} {
			values <- value
			<-time.After(time.Second)
			status := e.Snapshot().Manifolds["flag"]
			if starts := []int{1, 2, 2, 3}[i]; *status.Flag != value || status.StartCount != starts {
				t.Fatalf("step %d: the flag is %v after %d starts", i, *status.Flag, status.StartCount)
			}
		}
		close(broken)
		synctest.Wait()
		if err := e.Why("flag").Root().Status.Err; !errors.Is(err, errBroken) {
			t.Fatalf("got %v", err)
		}
	})
}

func TestFlagStoppedBeforeItHasAValueHasNotFailed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := flags.Manifold("flag", engine.Fixed(0), func(ctx context.Context, _ int, _ func(bool)) error {
			<-ctx.Done()
			return nil
		})
		g := enginetest.Start(t, dependency.Manifolds{"flag": slow})
		g.Bounce("flag")
		if last := g.Status("flag").LastError; last != "" {
			t.Errorf("its last error is %q", last)
		}
	})
}

func TestErrorJoinedToACancellationIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		errRelease := errors.New("cannot release")
		flag := flags.Manifold("flag", engine.Fixed(0), func(ctx context.Context, _ int, set func(bool)) error {
			set(true)
			<-ctx.Done()
			return errors.Join(ctx.Err(), errRelease)
		})
		g := enginetest.Start(t, dependency.Manifolds{"flag": flag})
		if err := errors.Join(g.Stop(), g.Engine.StopError()); !errors.Is(err, errRelease) {
			t.Errorf("got %v", err)
		}
	})
}

func TestLeaseOutlivesItsFlagAndItsWorkers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		journal, lease := make(chan string, 100), engine.Key[*engine.Live[bool]]("lease")
		elect := func(ctx context.Context, _ int, publish func(bool)) error {
			publish(false)
			time.Sleep(time.Second)
			journal <- "acquire"
			publish(true)
			<-ctx.Done()
			journal <- "release"
			return nil
		}
		lead := engine.Run(engine.Fixed(0), func(ctx context.Context, _ int) error {
			journal <- "lead"
			<-ctx.Done()
			time.Sleep(5 * time.Second)
			journal <- "stand down"
			return nil
		})
		g := enginetest.Start(t, dependency.Manifolds{
			"lease":     engine.Publish(lease, engine.Fixed(0), elect),
			"is-leader": flags.When("is-leader", lease, func(held bool) bool { return held }),
			"scheduler": engine.Housing{Flags: []string{"is-leader"}}.Decorate(lead),
		})
		if !g.Status("scheduler").Gated {
			t.Errorf("a follower is not gated: %v", g.Engine.Why("scheduler"))
		}
		g.Pass(time.Hour)
		if err := g.Stop(); err != nil {
			t.Error(err)
		}
		close(journal)
		var got []string
		for entry := range journal {
			got = append(got, entry)
		}
		if want := []string{"acquire", "lead", "stand down", "release"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
