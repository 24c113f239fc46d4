package recording

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/plenum-agents/plenum/engine"
)

const (
	// frameDelay is how long a change may wait to be written, and so what kill -9 can lose.
	frameDelay = 25 * time.Millisecond

	// retryDelay is the least time between two attempts on a disk that refuses writes.
	retryDelay = time.Second

	segmentBytes = 4 << 20  // of changes, after which a new segment begins
	keptBytes    = 16 << 20 // of older segments
	keptSegments = 100      // since each start of the agent begins one
)

// Record writes what e and its nested engines do into dir, until e has stopped or ctx ends.
// The engine never waits for it. When it cannot write it calls warn, once, and tries again
// at later changes; the next event that it does write says how many were lost.
func Record(ctx context.Context, e *engine.Engine, dir string, warn func(error)) {
	r := recorder{dir: dir, header: header{Format: format, Root: e.Name(), Started: time.Now()}, state: state{}}
	defer r.closeSegment()
	for changes := range e.Changes(ctx, frameDelay) {
		next := r.frame(changes)
		wasFailing := !r.failedAt.IsZero()
		if wasFailing && time.Since(r.failedAt) < retryDelay && r.state[e.Name()].State != engine.Stopped {
			r.lose(next.Events)
			continue
		}
		r.failedAt = time.Time{}
		if err := r.write(next); err != nil {
			r.failedAt = time.Now()
			r.lose(next.Events)
			r.closeSegment()
			if !wasFailing {
				warn(fmt.Errorf("cannot write the flight recording: %w", err))
			}
		}
	}
}

type recorder struct {
	dir    string
	header header
	state  state

	segment  *os.File  // nil until the next write begins one
	room     int       // bytes that the segment can still take
	failedAt time.Time // zero while writing works
	lost     int       // events since the last one written
}

func (r *recorder) frame(changes engine.Changes) frame {
	f := frame{Time: time.Now(), Events: changes.Events}
	if len(f.Events) > 0 {
		f.Events[0].Missed += r.lost
		r.lost = 0
	}
	for _, name := range changes.Gone {
		delete(r.state, name)
	}
	for _, now := range changes.Activities {
		if r.state.setActivities(now) {
			f.Activities = append(f.Activities, now)
		}
	}
	for _, snap := range changes.Engines {
		if change, changed := r.state.update(snap); changed {
			f.Engines = append(f.Engines, change)
		}
	}
	return f
}

func (r *recorder) lose(events []engine.Event) {
	for _, ev := range events {
		r.lost += 1 + ev.Missed
	}
}

func (r *recorder) write(f frame) error {
	if r.segment == nil || r.room <= 0 {
		f.Engines, f.Activities = r.state.whole(), nil
		return r.beginSegment(f)
	}
	if len(f.Events)+len(f.Engines)+len(f.Activities) == 0 {
		return nil
	}
	line, err := json.Marshal(f)
	if err != nil {
		return err
	}
	r.room -= len(line)
	_, err = r.segment.Write(append(line, '\n'))
	return err
}

func (r *recorder) beginSegment(first frame) (err error) {
	r.closeSegment()
	if err := os.MkdirAll(r.dir, 0o700); err != nil {
		return err
	}
	older, number := segments(os.DirFS(r.dir)), 0
	if len(older) > 0 {
		_, _ = fmt.Sscanf(older[len(older)-1], "%d", &number) // the name begins with a digit
	}
	path := filepath.Join(r.dir, fmt.Sprintf("%09d.jsonl", number+1))
	if r.segment, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return err
	}
	encoder := json.NewEncoder(r.segment)
	if err = encoder.Encode(r.header); err == nil {
		err = encoder.Encode(first)
	}
	if err != nil {
		return errors.Join(err, os.Remove(path)) // or attempts on a full disk would push out the history
	}
	r.room = segmentBytes
	r.prune(older)
	return nil
}

// prune deletes the oldest segments. It keeps the newest whatever its size, since that has the last crash.
func (r *recorder) prune(older []string) {
	var total int64
	slices.Reverse(older)
	for i, name := range older {
		path := filepath.Join(r.dir, name)
		if info, err := os.Stat(path); err == nil {
			total += info.Size()
		}
		if i > 0 && (total > keptBytes || i >= keptSegments) {
			_ = os.Remove(path) // the next segment tries again
		}
	}
}

func (r *recorder) closeSegment() {
	if r.segment != nil {
		_ = r.segment.Close() // nothing is buffered
		r.segment = nil
	}
}
