package store

import (
	"context"
	"errors"
	"maps"
	"runtime"
	"testing"
	"time"
)

func TestWaiterWakesOnlyForWhatItRead(t *testing.T) {
	s := newStore(t)
	p := s.Partition("m")
	put(t, p, "kept", 1)
	put(t, p, "gone", 1)
	for name, tc := range map[string]struct {
		in    *Partition
		edit  func(*Writer)
		wakes bool
	}{
		"a record that was absent":  {p, func(w *Writer) { numbers.Put(w, "a", 1) }, true},
		"a deletion":                {p, func(w *Writer) { numbers.Delete(w, "gone") }, true},
		"a new record in a list":    {p, func(w *Writer) { numbers.Put(w, "web/7", 1) }, true},
		"the same value again":      {p, func(w *Writer) { numbers.Put(w, "kept", 1) }, false},
		"a longer ID":               {p, func(w *Writer) { numbers.Put(w, "ab", 1) }, false},
		"a list with a longer name": {p, func(w *Writer) { numbers.Put(w, "web2/0", 1) }, false},
		"another kind":              {p, func(w *Writer) { texts.Put(w, "a", "x") }, false},
		"another partition":         {s.Partition("m2"), func(w *Writer) { numbers.Put(w, "a", 1) }, false},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		stale, err := p.Check(ctx, func(r *Reader) (bool, error) {
			for _, id := range []string{"a", "gone", "kept"} {
				numbers.Get(r, id)
			}
			_ = maps.Collect(numbers.Under(r, "web"))
			return false, nil
		})
		must(t, err)
		// Waiters have been told by the time that Update returns.
		must(t, tc.in.Update(t.Context(), func(_ *Reader, w *Writer) error { tc.edit(w); return nil }))
		if woken := stale.Err() != nil; woken != tc.wakes {
			t.Errorf("%s: woken is %v", name, woken)
		}
		cancel()
	}
	for left, deadline := 1, time.Now().Add(10*time.Second); left > 0; runtime.Gosched() {
		if time.Now().After(deadline) {
			t.Fatalf("%d keys still have waiters", left)
		}
		s.mirror.mu.Lock()
		left = len(s.mirror.waiters)
		s.mirror.mu.Unlock()
	}
}

func TestWaiterWakesForWhatItAskedFor(t *testing.T) {
	p := newStore(t).Partition("m")
	event, happen := context.WithCancel(t.Context())
	wakers := []func(*Reader){
		func(r *Reader) { r.WakeOn(event); happen() },
		func(r *Reader) { r.WakeAt(time.Now().Add(time.Millisecond)) },
	}
	for _, ask := range wakers {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		checks := 0
		must(t, p.Await(ctx, func(r *Reader) (bool, error) {
			ask(r)
			checks++
			return checks == 2, nil
		}))
		cancel()
	}
}

func TestChangeDuringACheckIsNotMissed(t *testing.T) {
	p := newStore(t).Partition("m")
	must(t, p.Await(t.Context(), func(r *Reader) (bool, error) {
		n := numbers.Value(r, "a")
		if n < 3 {
			put(t, p, "before", n)
			put(t, p, "a", n+1)
			put(t, p, "after", n)
		}
		if again := numbers.Value(r, "a"); again != n {
			t.Errorf("one check read %d and then %d", n, again)
		}
		return n == 3, nil
	}))
}

func TestAwaitEndsWithItsContextOrTheStore(t *testing.T) {
	s, stop, err := open(t, t.TempDir())
	must(t, err)
	await := func(ctx context.Context, meanwhile context.CancelFunc) error {
		return s.Partition("m").Await(ctx, func(r *Reader) (bool, error) {
			meanwhile()
			return numbers.Value(r, "a") == 1, nil
		})
	}
	if err := await(context.WithCancel(t.Context())); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled wait returned %v", err)
	}
	if err := await(t.Context(), stop); err == nil || errors.Is(err, context.Canceled) {
		t.Errorf("a wait on a stopped store returned %v", err)
	}
}
