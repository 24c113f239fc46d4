// Package reconcile has what level-triggered workers share: a signal that
// something has changed, and a backoff for each item that fails.
package reconcile

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"
)

// Signal says that a watched value has changed. Changes that come while the
// worker is busy count as one.
type Signal struct {
	changed chan struct{}
	failed  chan error
	cancel  context.CancelFunc
	wg      sync.WaitGroup
}

// Follow starts a watch. The caller must Close the signal.
func Follow[T any](ctx context.Context, watch func(context.Context) iter.Seq2[T, error]) *Signal {
	s := &Signal{changed: make(chan struct{}, 1), failed: make(chan error, 1)}
	ctx, s.cancel = context.WithCancel(ctx)
	s.wg.Go(func() {
		for _, err := range watch(ctx) {
			if err != nil {
				s.failed <- err
				return
			}
			s.Poke()
		}
	})
	return s
}

// Poke wakes Wait as if the value had changed.
func (s *Signal) Poke() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// Close ends the watch.
func (s *Signal) Close() {
	s.cancel()
	s.wg.Wait()
}

// Wait blocks until there has been a change since it last returned, or until the
// deadline if that is not zero. The watch's first value counts as a change.
func (s *Signal) Wait(ctx context.Context, deadline time.Time) error {
	var due <-chan time.Time
	if !deadline.IsZero() {
		due = time.After(time.Until(deadline))
	}
	select {
	case <-s.changed:
		return nil
	case <-due:
		return nil
	case err := <-s.failed:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Earliest returns the first of some deadlines, where zero means never.
func Earliest(deadlines ...time.Time) (first time.Time) {
	for _, at := range deadlines {
		if first.IsZero() || (!at.IsZero() && at.Before(first)) {
			first = at
		}
	}
	return first
}

// NextResync returns when to poll a cloud again. Clouds do not report their changes.
func NextResync() time.Time { return time.Now().Add(time.Minute) }

const (
	firstDelay = 2 * time.Second
	maxDelay   = 2 * time.Minute
)

// Delay returns how long an item should wait after failing the given number of times.
func Delay(failures int) time.Duration { return min(firstDelay<<min(failures-1, 10), maxDelay) }

// Backoff gives each failing item its own retry delay. The zero value is ready to use, and it is safe for concurrent
// use.
type Backoff[K comparable] struct {
	mu      sync.Mutex
	failing map[K]failing
}

type failing struct {
	count   int
	retryAt time.Time
	problem string // the last error, and when it was to be retried
	seen    bool   // Due or Fail was called for the item in this pass
}

// Try calls do and returns its error. If the item's retry delay has not passed, Try does nothing and returns nil.
func (b *Backoff[K]) Try(item K, do func() error) error {
	if !b.Due(item) {
		return nil
	}
	err := do()
	if err != nil {
		b.Fail(item, err)
	} else {
		b.Forget(item)
	}
	return err
}

// Due reports whether an item may be tried now. It also marks the item as seen, so that EndPass keeps its failures.
func (b *Backoff[K]) Due(item K) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	f, failed := b.failing[item]
	due := !time.Now().Before(f.retryAt)
	if due {
		f.retryAt = time.Time{}
	}
	f.seen = true
	if failed {
		b.failing[item] = f
	}
	return due
}

// Fail counts a failure, and returns when the item is next due. The cause should name the item, for [Backoff.Problem].
func (b *Backoff[K]) Fail(item K, cause error) time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.failing == nil {
		b.failing = map[K]failing{}
	}
	count := b.failing[item].count + 1
	retryAt := time.Now().Add(Delay(count))
	b.failing[item] = failing{count: count, retryAt: retryAt, problem: WithRetry(cause, retryAt).Error(), seen: true}
	return retryAt
}

// WithRetry describes a failure on one line, together with the time of its next retry.
func WithRetry(cause error, retryAt time.Time) error {
	text := strings.ReplaceAll(strings.TrimSpace(cause.Error()), "\n", "; ")
	return fmt.Errorf("%s; next retry at %s", text, retryAt.UTC().Format(time.RFC3339))
}

// Problem describes the failing items, one on each line, for the worker's health. It returns nil if there are none.
// Call it after EndPass.
func (b *Backoff[K]) Problem() error {
	const maxLines = 20
	b.mu.Lock()
	defer b.mu.Unlock()
	var lines []string
	for _, f := range b.failing {
		lines = append(lines, f.problem)
	}
	if len(lines) == 0 {
		return nil
	}
	slices.Sort(lines)
	if len(lines) > 1 {
		lines[0] += fmt.Sprintf(" (and %d more)", len(lines)-1) // `why` shows only the first line
	}
	return errors.New(strings.Join(lines[:min(len(lines), maxLines)], "\n"))
}

// Forget drops an item's failures.
func (b *Backoff[K]) Forget(item K) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.failing, item)
}

// EndPass forgets the items that were not seen in this pass. It returns when the next of the remaining items is due, or
// zero if there is none.
func (b *Backoff[K]) EndPass() (next time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for item, f := range b.failing {
		if !f.seen {
			delete(b.failing, item)
			continue
		}
		f.seen = false
		b.failing[item], next = f, Earliest(next, f.retryAt)
	}
	return next
}
