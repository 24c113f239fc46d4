// Package periodic runs a job at intervals. The schedule survives restarts of the worker, so a
// daily job neither runs at each reload nor waits for ever because of them.
package periodic

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/sleep"
)

// Config describes a periodic job.
type Config struct {
	// Job does the work once. Its error is the worker's: the engine shows it, backs off,
	// and tries the job again without waiting for the next period.
	Job func(ctx context.Context) error

	// Period is the time from one run to the next. The first run is due at once. Runs never
	// overlap, and those that were missed are not made up for.
	Period time.Duration

	// Jitter delays each run by a random time of up to this much, so that many copies of a
	// program do not run the job together. The delays do not add up.
	Jitter time.Duration

	// StateFile, if set, keeps the schedule across restarts of the program too.
	StateFile string
}

// Manifold returns a manifold that runs a job periodically. The worker is parked between
// runs, so a Heartbeat in its [engine.Policy] bounds one run of the job.
func Manifold(wire func(*engine.In) Config) dependency.Manifold {
	return engine.Run(wire, new(schedule).run)
}

func (s *schedule) run(ctx context.Context, cfg Config) error {
	if err := cfg.validate(); err != nil {
		return err
	}
	if err := s.load(cfg.StateFile, engine.Logger(ctx)); err != nil {
		return err
	}
	for {
		slot, delay := s.next(cfg.Period), rand.N(max(cfg.Jitter, 1))
		if err := waitUntil(ctx, slot.Add(delay)); err != nil {
			return err
		}
		if err := cfg.Job(ctx); err != nil {
			return err
		}
		if err := s.record(slot, delay, cfg); err != nil {
			return err
		}
	}
}

func (cfg Config) validate() error {
	switch {
	case cfg.Job == nil:
		return errors.New("cannot run a periodic job: Job is not set")
	case cfg.Period <= 0:
		return errors.New("cannot run a periodic job: Period is not positive")
	case cfg.Jitter < 0 || cfg.Jitter > cfg.Period:
		return errors.New("cannot run a periodic job: Jitter is not between 0 and Period")
	}
	return nil
}

func waitUntil(ctx context.Context, due time.Time) error {
	defer engine.Park(ctx, "waiting for the next run, at "+due.Format(time.DateTime))()
	if err := sleep.For(ctx, time.Until(due)); err != nil {
		return err
	}
	return ctx.Err() // both may have been ready
}
