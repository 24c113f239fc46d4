package periodic_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/engine/enginetest"
	"github.com/plenum-agents/plenum/internal/dev/damage"
	"github.com/plenum-agents/plenum/workers/periodic"
)

// runs records when a job ran, counted from the start of the test.
type runs struct {
	began time.Time
	mu    sync.Mutex
	times []time.Duration
}

func newRuns() *runs { return &runs{began: time.Now()} }

func (r *runs) job(context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.times = append(r.times, time.Since(r.began))
	return nil
}

func (r *runs) all() []time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.times)
}

func (r *runs) want(t *testing.T, want ...time.Duration) {
	t.Helper()
	if got := r.all(); !slices.Equal(got, want) {
		t.Errorf("the job ran at %v, want %v", got, want)
	}
}

func start(t *testing.T, cfg periodic.Config) *enginetest.Graph {
	return enginetest.Start(t, dependency.Manifolds{"job": periodic.Manifold(engine.Fixed(cfg))})
}

func TestScheduleSurvivesRestartsOfTheWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRuns()
		g := start(t, periodic.Config{Job: r.job, Period: time.Hour})
		for range 18 {
			g.Pass(7 * time.Minute)
			g.Bounce("job")
		}
		r.want(t, 0, time.Hour, 2*time.Hour)
	})
}

func TestStateFileSurvivesRestartsOfTheProgram(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRuns()
		cfg := periodic.Config{Job: r.job, Period: time.Hour, StateFile: filepath.Join(t.TempDir(), "job.json")}
		runFor := func(d time.Duration) {
			g := start(t, cfg)
			g.Pass(d)
			if err := g.Stop(); err != nil {
				t.Fatal(err)
			}
		}
		runFor(40 * time.Minute)
		runFor(40 * time.Minute)
		time.Sleep(5 * time.Hour) // the missed runs are not made up for
		runFor(45 * time.Minute)
		r.want(t, 0, time.Hour, 6*time.Hour+20*time.Minute, 7*time.Hour)
	})
}

func TestDamagedStateFileMakesTheJobDue(t *testing.T) {
	damage.Each(t, func(t *testing.T, spoil func(string)) {
		synctest.Test(t, func(t *testing.T) {
			r := newRuns()
			cfg := periodic.Config{Job: r.job, Period: time.Hour, StateFile: filepath.Join(t.TempDir(), "job.json")}
			g := start(t, cfg)
			g.Pass(10 * time.Minute)
			if err := g.Stop(); err != nil {
				t.Fatal(err)
			}
			spoil(cfg.StateFile)
			start(t, cfg).Pass(90 * time.Minute)
			r.want(t, 0, 10*time.Minute, 70*time.Minute)
		})
	})
}

func TestJitterDoesNotAddUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRuns()
		cfg := periodic.Config{Job: r.job, Period: time.Hour, Jitter: 10 * time.Minute}
		start(t, cfg).Pass(99*time.Hour + 30*time.Minute)
		delays := map[time.Duration]bool{}
		for i, at := range r.all() {
			delay := at - time.Duration(i)*time.Hour
			if delay < 0 || delay > 10*time.Minute {
				t.Fatalf("run %d was at %v", i, at)
			}
			delays[delay] = true
		}
		if len(r.all()) != 100 || len(delays) < 50 {
			t.Errorf("%d runs had %d different delays", len(r.all()), len(delays))
		}
	})
}

func TestFailedRunIsRetriedBeforeTheNextPeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRuns()
		g := start(t, periodic.Config{Period: time.Hour, Job: func(ctx context.Context) error {
			if time.Since(r.began) < time.Second {
				return errors.New("the disk is full")
			}
			return r.job(ctx)
		}})
		g.Want(engine.Backoff, "job")
		g.Pass(61 * time.Minute)
		if got := r.all(); len(got) != 2 || got[0] > time.Minute || got[1] != time.Hour {
			t.Errorf("the job succeeded at %v", got)
		}
	})
}

func TestHeartbeatBoundsOneRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		job := periodic.Manifold(engine.Fixed(periodic.Config{Period: time.Hour, Job: func(context.Context) error {
			if time.Since(began) >= time.Hour {
				time.Sleep(2 * time.Minute)
			}
			return nil
		}}))
		g := enginetest.Start(t, dependency.Manifolds{"job": engine.Policy{Heartbeat: time.Minute}.Decorate(job)})
		g.Pass(time.Hour + 30*time.Second)
		if g.Status("job").Unresponsive {
			t.Error("the wait between runs counted against the heartbeat")
		}
		g.Pass(time.Minute)
		if !g.Status("job").Unresponsive {
			t.Error("a hung run went unnoticed")
		}
		g.Pass(time.Minute)
		if g.Status("job").Unresponsive {
			t.Error("the job is still unresponsive after its run has ended")
		}
	})
}

func TestBadConfig(t *testing.T) {
	job := newRuns().job
	stateFile := func(content string) string {
		path := filepath.Join(t.TempDir(), "job.json")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for want, cfg := range map[string]periodic.Config{
		"Job is not set":           {Period: time.Hour},
		"Period is not positive":   {Job: job},
		"Jitter is not between":    {Job: job, Period: time.Hour, Jitter: 2 * time.Hour},
		"has format 2":             {Job: job, Period: time.Hour, StateFile: stateFile(`{"format": 2}`)},
		"cannot load the schedule": {Job: job, Period: time.Hour, StateFile: stateFile(`{"format": "one"}`)},
	} {
		synctest.Test(t, func(t *testing.T) {
			if got := start(t, cfg).Status("job").Error; !strings.Contains(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestLargeJitterSkipsNoRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRuns()
		job := func(ctx context.Context) error {
			select {
			case <-time.After(10 * time.Minute):
			case <-ctx.Done():
			}
			return r.job(ctx)
		}
		start(t, periodic.Config{Job: job, Period: time.Hour, Jitter: 55 * time.Minute}).Pass(500 * time.Hour)
		if n := len(r.all()); n < 499 || n > 500 {
			t.Errorf("the job ran %d times in 500 periods", n)
		}
	})
}

func TestLongestPeriodAndJitterDoNotOverflow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := periodic.Config{Job: newRuns().job, Period: engine.Forever, Jitter: engine.Forever}
		start(t, cfg).Want(engine.Started)
	})
}
