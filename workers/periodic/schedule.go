package periodic

import (
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/plenum-agents/plenum/internal/base/files"
)

// stateFormat is the version of the state file that this build writes.
const stateFormat = 1

type state struct {
	Format int       `json:"format"`
	Last   time.Time `json:"last"`
}

// schedule belongs to the manifold, and so outlives its workers. A slot is the time at
// which a run is due, before jitter.
type schedule struct {
	mu    sync.Mutex
	first time.Time // the slot of the first run
	last  time.Time // the slot of the latest run that succeeded
}

func (s *schedule) load(path string, logger *slog.Logger) error {
	if path == "" {
		return nil
	}
	saved, found, err := files.ReadScratch[state](path, logger)
	switch {
	case err != nil:
		return fmt.Errorf("cannot load the schedule: %w", err)
	case found && saved.Format != stateFormat:
		return fmt.Errorf("cannot load the schedule: %s has format %d, and this build reads format %d",
			path, saved.Format, stateFormat)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if saved.Last.After(s.last) {
		s.last = saved.Last
	}
	return nil
}

// next returns the slot of the next run.
func (s *schedule) next(period time.Duration) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if s.last.After(now) {
		s.last = now // the clock has been set back
	}
	if !s.last.IsZero() {
		return s.last.Add(period)
	}
	if s.first.IsZero() {
		s.first = now
	}
	return s.first
}

// record notes a run that has succeeded, and skips the slots that have passed meanwhile.
// The run's jitter delay does not count, or a late run would cost the next slot its run.
func (s *schedule) record(slot time.Time, delay time.Duration, cfg Config) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.last = slot.Add(time.Since(slot.Add(delay)).Truncate(cfg.Period))
	if cfg.StateFile == "" {
		return nil
	}
	if err := files.WriteScratch(cfg.StateFile, state{Format: stateFormat, Last: s.last}); err != nil {
		return fmt.Errorf("cannot save the schedule: %w", err)
	}
	return nil
}
