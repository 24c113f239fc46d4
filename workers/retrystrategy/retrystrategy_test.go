package retrystrategy_test

import (
	"context"
	"errors"
	"iter"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
	"github.com/plenum-agents/plenum/workers/retrystrategy"
)

type controller struct{ workertest.Watched[api.Model] }

func (c *controller) WatchModel(ctx context.Context) iter.Seq2[api.Model, error] { return c.Watch(ctx) }

var enabled = retrystrategy.Strategy{Enabled: true, Min: 5 * time.Second, Max: 5 * time.Minute, Factor: 2}

func TestBouncesOnlyWhenTheStrategyChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &controller{}
		c.Set(api.Model{RetryHooks: true})
		strategy, w := workertest.Provide(t, retrystrategy.Run, retrystrategy.Config{API: c})
		workertest.Want(t, "strategy", strategy, enabled)
		c.Set(api.Model{RetryHooks: true, Revision: 2})
		synctest.Wait()
		w.Stop()

		_, w = workertest.Provide(t, retrystrategy.Run, retrystrategy.Config{API: c})
		c.Set(api.Model{Revision: 3})
		if err := w.Wait(); !errors.Is(err, dependency.ErrBounce) {
			t.Errorf("got %v, want a bounce", err)
		}
	})
}

func TestDelay(t *testing.T) {
	for failures, about := range map[int]time.Duration{
		0: 5 * time.Second, 1: 5 * time.Second, 2: 10 * time.Second,
		6: 160 * time.Second, 7: enabled.Max, math.MaxInt: enabled.Max,
	} {
		seen := map[time.Duration]bool{}
		for range 100 {
			delay := enabled.Delay(failures)
			seen[delay] = true
			if (delay-about).Abs() > about/10 || delay > enabled.Max {
				t.Fatalf("the delay after %d failures is %v, want about %v", failures, delay, about)
			}
		}
		if len(seen) == 1 {
			t.Errorf("the delay after %d failures has no jitter", failures)
		}
	}
}
