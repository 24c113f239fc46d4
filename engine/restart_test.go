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

// delays returns the waits between count+1 starts of a manifold that fails as told.
func delays(
	r *rig, count int, decorate func(dependency.Manifold) dependency.Manifold, fail func() (worker.Worker, error),
) []time.Duration {
	var waits []time.Duration
	var last time.Time
	r.must(r.Install("w", decorate(classic(func() (worker.Worker, error) {
		if !last.IsZero() {
			waits = append(waits, time.Since(last))
		}
		if last = time.Now(); len(waits) == count {
			return nil, engine.Fatal(errBoom)
		}
		return fail()
	}))))
	_ = r.Wait()
	return waits
}

func failToStart() (worker.Worker, error) { return nil, errBoom }

func dieAfter(life time.Duration) func() (worker.Worker, error) {
	return func() (worker.Worker, error) {
		s := newStub()
		time.AfterFunc(life, func() { s.end(errBoom) })
		return s, nil
	}
}

func TestLongCrashLoop(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		distinct := map[time.Duration]bool{}
		for i, delay := range delays(r, 10_000, engine.Restart{}.Decorate, failToStart) {
			if delay < 2700*time.Millisecond || delay > 2*time.Minute || (i > 30 && delay < 108*time.Second) {
				t.Fatalf("delay %d is %v", i, delay)
			}
			distinct[delay] = true
		}
		if len(distinct) < 9_000 {
			t.Errorf("only %d distinct delays: not jittered", len(distinct))
		}
		if logs := r.logged(); len(logs) != 14 {
			t.Errorf("%d lines were logged, want one for each power of two", len(logs))
		}
	})
}

func TestUncappedBackoffStaysPositive(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.must(r.Install("w", failing(errBoom)))
		for range 5_000 {
			r.must(r.Bounce("w"))
		}
		if next := r.status("w").NextAttempt; !next.After(time.Now()) {
			t.Fatalf("the next attempt is at %v", next)
		}
	}, func(cfg *engine.Config) { cfg.MaxDelay = 0 })
}

func TestShortLivesBackOffAndLongOnesDoNot(t *testing.T) {
	for life, grows := range map[time.Duration]bool{time.Millisecond: true, time.Minute: false} {
		withRig(t, func(t *testing.T, r *rig) {
			last := delays(r, 10, engine.Restart{}.Decorate, dieAfter(life))[9] - life
			if (last > 10*time.Second) != grows {
				t.Errorf("after lives of %v the tenth delay is %v", life, last)
			}
		})
	}
}

func TestOwnBackoff(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		policy := engine.Restart{Delay: 100 * time.Millisecond, Factor: 10, MaxDelay: 5 * time.Second}
		got := delays(r, 3, policy.Decorate, failToStart)
		for i, want := range []time.Duration{100 * time.Millisecond, time.Second, 5 * time.Second} {
			if (got[i] - want).Abs() > want/10 {
				t.Errorf("delay %d is %v, want about %v", i, got[i], want)
			}
		}
	})
}

func TestGivingUp(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.install(dependency.Manifolds{
			"input": idle(), "w": engine.Restart{Limit: 3}.Decorate(failing(errBoom, "input")),
		})
		pass(time.Hour)
		r.must(r.Bounce("input"))
		pass(time.Hour)
		s := r.status("w")
		if s.State != engine.Failed || s.Ends[engine.CauseError] != 3 || !errors.Is(s.Err, errBoom) {
			t.Fatalf("got %+v", s)
		}
		wantText(t, r.Why("w"), "gave up after 3 failures: boom", "will not be tried again")

		r.must(r.Bounce("w"))
		r.wantState(engine.Backoff, "w")
	})
}

func TestLimitWithinAPeriod(t *testing.T) {
	for period, fatal := range map[time.Duration]bool{3 * time.Minute: false, 5 * time.Minute: true} {
		withRig(t, func(t *testing.T, r *rig) {
			policy := engine.Restart{Limit: 3, Period: period, Fatal: true}
			r.must(r.Install("w", policy.Decorate(classic(dieAfter(2*time.Minute)))))
			pass(time.Hour)
			r.Kill()
			if err := r.Wait(); errors.Is(err, errBoom) != fatal {
				t.Errorf("with a period of %v Wait returned %v", period, err)
			}
		})
	}
}

func TestEndlessBouncingDoesNotStarveDependents(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.install(dependency.Manifolds{"w": failing(dependency.ErrBounce), "user": optional(idle(), "w")})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		r.must(r.Await(ctx, "user"))
	})
}
