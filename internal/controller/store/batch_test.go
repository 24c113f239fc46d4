package store

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
)

type edit = func(*Reader, *Writer) error

func increment(_ *Reader, w *Writer) error {
	numbers.Edit(w, "n", func(n *int) { *n++ })
	return nil
}

// stage leaves changes waiting in p, as writers do who have yet to get their second turn.
func stage(t *testing.T, p *Partition, edits ...edit) (last *batch) {
	t.Helper()
	for _, e := range edits {
		var err error
		last, _, err = p.stage(t.Context(), 0, e)
		must(t, err)
	}
	return last
}

func TestWaitingChangesShareATransactionButNotARevision(t *testing.T) {
	s := newStore(t)
	p, before := s.Partition("m"), s.mirror.current().revision
	note := func(r *Reader, w *Writer) error {
		numbers.Put(w, fmt.Sprint("revision-", w.Revision()), numbers.Value(r, "n"))
		return nil
	}
	stage(t, p, increment, note, increment)
	wantNumbers(t, p, map[string]int{})

	must(t, p.Update(t.Context(), note))
	wantNumbers(t, p, map[string]int{"n": 2, "revision-2": 1, "revision-4": 2})
	if made := s.mirror.current().revision - before; made != 1 {
		t.Errorf("there were %d transactions", made)
	}
}

func TestFailedChangeLeavesTheRestOfItsBatch(t *testing.T) {
	p, editErr := newStore(t).Partition("m"), errors.New("refused")
	stage(t, p, increment)
	func() {
		defer func() { _ = recover() }()
		_ = p.Update(t.Context(), func(_ *Reader, w *Writer) error { numbers.Put(w, "n", 8); panic("a bug") })
	}()
	fail := func(_ *Reader, w *Writer) error { numbers.Put(w, "n", 9); return editErr }
	if err := p.Update(t.Context(), fail); !errors.Is(err, editErr) {
		t.Errorf("got %v", err)
	}
	wantNumbers(t, p, map[string]int{"n": 1})
}

func TestRefusalDoesNotRestOnAnOvertakenChange(t *testing.T) {
	p := newStore(t).Partition("m")
	b := stage(t, p, increment)
	put(t, rival(p), "other", 1)
	must(t, p.Update(t.Context(), func(r *Reader, _ *Writer) error {
		if numbers.Has(r, "n") {
			return errors.New("n exists")
		}
		return nil
	}))
	if !b.conflicted {
		t.Error("the batch has committed")
	}
}

func TestRefusalIsNotHiddenByTheFailureOfAnotherChange(t *testing.T) {
	p, editErr := newStore(t).Partition("m"), errors.New("refused")
	b := stage(t, p, increment)
	p.store.Intercept(func(func() error) error { return errUnconfirmed })
	if err := p.Update(t.Context(), func(*Reader, *Writer) error { return editErr }); !errors.Is(err, editErr) ||
		b.err == nil {
		t.Errorf("the refusal was %v, and the batch's error %v", err, b.err)
	}
}

func TestWriterWithNothingLeftToWriteStopsClaiming(t *testing.T) {
	s := newStore(t)
	s.peering.Address = "127.0.0.1:0" // a lone node makes no claims
	p, before := s.Partition("m"), s.mirror.current().revision
	p.conflicts = conflictsBeforeClaim
	for range 10 {
		must(t, p.Update(t.Context(), func(*Reader, *Writer) error { return nil }))
	}
	if claims := s.mirror.current().revision - before; claims != 1 {
		t.Errorf("there were %d claims", claims)
	}
}

func TestChangeInABatchSeesWhatAnotherPartitionHasAcknowledged(t *testing.T) {
	s := newStore(t)
	p, other := s.Partition("m"), s.Partition("other")
	stage(t, p, increment)
	put(t, other, "permit", 1)
	must(t, p.Update(t.Context(), func(_ *Reader, w *Writer) error {
		if !numbers.Has(w.Consult(other), "permit") {
			return errors.New("there is no permit")
		}
		return nil
	}))
}

func TestChangesThatCannotShareATransaction(t *testing.T) {
	fill := func(parent string, records, size int) edit {
		return func(_ *Reader, w *Writer) error {
			for i := range records {
				texts.Put(w, fmt.Sprint(parent, "/", i), strings.Repeat("x", size))
			}
			return nil
		}
	}
	empty := func(_ *Reader, w *Writer) error { texts.DeleteUnder(w, "a"); return nil }
	s := newStore(t)
	for name, tc := range map[string]struct {
		edits []edit
		left  int
	}{
		"records": {[]edit{fill("a", 3000, 1), fill("b", 3000, 1)}, 6000},
		"bytes":   {[]edit{fill("a", 6, 1<<20), fill("b", 6, 1<<20)}, 12},
		"a drop":  {[]edit{fill("a", 2*manyRecords, 1), empty, fill("a", 1, 1)}, 1},
	} {
		p := s.Partition(name)
		stage(t, p, tc.edits...)
		must(t, p.Update(t.Context(), increment))
		must(t, p.View(func(r *Reader) error {
			if got := texts.Count(r); got != tc.left {
				t.Errorf("%s: there are %d records, want %d", name, got, tc.left)
			}
			return nil
		}))
	}
}

func TestBusyWritersShareTransactions(t *testing.T) {
	const writers, each = 50, 10
	s := newStore(t)
	p, before := s.Partition("m"), s.mirror.current().revision
	var wg sync.WaitGroup
	for range writers {
		wg.Go(func() {
			for range each {
				if err := p.Update(t.Context(), increment); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	wantNumbers(t, p, map[string]int{"n": writers * each})
	if made := s.mirror.current().revision - before; made >= writers*each {
		t.Errorf("%d changes took %d transactions", writers*each, made)
	}
}
