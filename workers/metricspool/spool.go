package metricspool

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/base/files"
)

const (
	headerFile = "spool.json"
	format     = 1
)

type header struct {
	Format  int            `json:"format"`
	Dropped map[reason]int `json:"dropped"`
}

// reason is why a batch was lost.
type reason string

const (
	overflow   reason = "overflow"
	unreadable reason = "unreadable" // for example, after a power cut
	refused    reason = "refused"
)

var reasons = []reason{overflow, unreadable, refused}

// Batch is the metrics of one collection.
type Batch struct {
	ID      int64
	Metrics []api.Metric
}

// Spool is a queue of batches. It is safe for concurrent use, with one reader.
type Spool struct {
	dir   string
	added chan struct{}

	mu     sync.Mutex
	header header
	queue  []int64 // oldest first
	lastID int64
}

func open(dir string, logger *slog.Logger) (*Spool, error) {
	s := &Spool{dir: dir, added: make(chan struct{}, 1), header: header{Format: format, Dropped: map[reason]int{}}}
	saved, _, err := files.ReadScratch[header](filepath.Join(dir, headerFile), logger)
	if err != nil {
		return nil, err
	}
	if saved.Format > format {
		return nil, fmt.Errorf("%s has format %d, and this build reads up to %d: run a newer plenumd",
			dir, saved.Format, format)
	}
	maps.Copy(s.header.Dropped, saved.Dropped)

	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if id, err := strconv.ParseInt(entry.Name(), 10, 64); err == nil {
			s.queue, s.lastID = append(s.queue, id), max(s.lastID, id)
		}
	}
	slices.Sort(s.queue)
	return s, nil
}

func (s *Spool) path(id int64) string { return filepath.Join(s.dir, strconv.FormatInt(id, 10)) }

// Add puts a batch at the end of the queue.
func (s *Spool) Add(metrics []api.Metric) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.saveHeader()
	if err == nil {
		err = files.WriteScratch(s.path(s.lastID+1), metrics)
	}
	if err != nil {
		return fmt.Errorf("cannot spool metrics: %w", err)
	}
	s.lastID++
	s.queue = append(s.queue, s.lastID)
	select {
	case s.added <- struct{}{}:
	default:
	}
	for err == nil && len(s.queue) > Capacity {
		err = s.drop(s.queue[0], overflow)
	}
	return err
}

// Next returns the oldest batch, and waits if there is none. The batch stays in the spool until it is passed to
// [Spool.Sent] or [Spool.Refused].
func (s *Spool) Next(ctx context.Context) (Batch, error) {
	for {
		if batch, found, err := s.oldest(); found || err != nil {
			return batch, err
		}
		select {
		case <-s.added:
		case <-ctx.Done():
			return Batch{}, ctx.Err()
		}
	}
}

func (s *Spool) oldest() (_ Batch, found bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for err == nil && len(s.queue) > 0 {
		batch := Batch{ID: s.queue[0]}
		if batch.Metrics, found, err = files.ReadJSON[[]api.Metric](s.path(batch.ID)); found {
			return batch, true, nil
		}
		// A read error may be temporary, but a parse error is permanent.
		if _, failedRead := errors.AsType[*fs.PathError](err); !failedRead {
			err = s.drop(batch.ID, unreadable)
		}
	}
	return Batch{}, false, err
}

// Sent removes a batch that the controller has accepted.
func (s *Spool) Sent(batch Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.remove(batch.ID)
}

// Refused removes a batch that the controller will never accept, and counts it as dropped.
func (s *Spool) Refused(batch Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.drop(batch.ID, refused)
}

// drop counts a batch as dropped before it removes the batch, so that a crash cannot hide the loss.
func (s *Spool) drop(id int64, why reason) error {
	if !slices.Contains(s.queue, id) { // the batch was dropped by an overflow while it was being sent
		return nil
	}
	s.header.Dropped[why]++
	if err := s.saveHeader(); err != nil {
		s.header.Dropped[why]--
		return fmt.Errorf("cannot count a lost batch of metrics: %w", err)
	}
	return s.remove(id)
}

func (s *Spool) remove(id int64) error {
	if err := files.Remove(s.path(id)); err != nil {
		return fmt.Errorf("cannot remove a batch of metrics: %w", err)
	}
	s.queue = slices.DeleteFunc(s.queue, func(queued int64) bool { return queued == id })
	return nil
}

func (s *Spool) saveHeader() error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	return files.WriteScratch(filepath.Join(s.dir, headerFile), s.header)
}

func (s *Spool) length() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.queue)
}

func (s *Spool) dropped(why reason) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.header.Dropped[why]
}
