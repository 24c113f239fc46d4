package flags_test

import (
	"context"
	"errors"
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
		flag := flags.Manifold("flag", engine.Fixed(values), func(ctx context.Context, values chan bool, set func(bool)) error {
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
