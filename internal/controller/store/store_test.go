package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/juju/loggo"
)

var (
	numbers = NewKind[int]("number")
	texts   = NewKind[string]("text")
)

// open runs a real etcd in dir, until stop is called or the test ends.
func open(t *testing.T, dir string, conversions ...Conversion) (s *Store, stop func(), err error) {
	return openConfig(t, Config{Dir: dir, Conversions: conversions})
}

func openConfig(t *testing.T, cfg Config) (s *Store, stop func(), err error) {
	cfg.Logger = loggo.NewContext(loggo.WARNING).GetLogger("store")
	ctx, cancel := context.WithCancel(context.Background())
	opened, ended := make(chan *Store, 1), make(chan error, 1)
	go func() {
		ended <- Run(ctx, cfg, func(s *Store) error {
			opened <- s
			return nil
		})
	}()
	select {
	case s = <-opened:
	case err := <-ended:
		cancel()
		return nil, nil, err
	}
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Errorf("the store ended with %v", err)
		}
	})
	t.Cleanup(stop)
	return s, stop, nil
}

func newStore(t *testing.T) *Store {
	s, _, err := open(t, t.TempDir())
	must(t, err)
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, p *Partition, id string, n int) {
	t.Helper()
	must(t, p.Update(t.Context(), func(_ *Reader, w *Writer) error { numbers.Put(w, id, n); return nil }))
}

func wantNumbers(t *testing.T, p *Partition, want map[string]int) {
	t.Helper()
	must(t, p.View(func(r *Reader) error {
		if diff := cmp.Diff(want, maps.Collect(numbers.All(r))); diff != "" {
			t.Errorf("the records (-want +got):\n%s", diff)
		}
		return nil
	}))
}

// rival returns a partition that does not queue behind p, as on another controller.
func rival(p *Partition) *Partition {
	return &Partition{store: p.store, prefix: p.prefix, lock: make(chan struct{}, 1)}
}

func TestUpdateIsAllOrNothing(t *testing.T) {
	s := newStore(t)
	p, editErr := s.Partition("m"), errors.New("refused")
	put(t, p, "a", 1)
	for _, outcome := range []error{editErr, nil} {
		err := p.Update(t.Context(), func(r *Reader, w *Writer) error {
			numbers.Delete(w, "a")
			numbers.Put(w, "b", 2)
			if _, kept := numbers.Get(r, "a"); kept || numbers.Value(r, "b") != 2 {
				t.Error("a change does not read its own writes")
			}
			wantNumbers(t, p, map[string]int{"a": 1})
			return outcome
		})
		if !errors.Is(err, outcome) {
			t.Errorf("Update returned %v, want %v", err, outcome)
		}
	}
	wantNumbers(t, p, map[string]int{"b": 2})
	wantNumbers(t, s.Partition("m2"), map[string]int{})
}

func TestUnderStopsAtTheSlash(t *testing.T) {
	p := newStore(t).Partition("m")
	for i, id := range []string{"web", "web/0", "web/1", "web2/0"} {
		put(t, p, id, i)
	}
	must(t, p.Update(t.Context(), func(r *Reader, w *Writer) error {
		if got := maps.Collect(numbers.Under(r, "web")); !maps.Equal(got, map[string]int{"0": 1, "1": 2}) {
			t.Errorf("under web: %v", got)
		}
		numbers.DeleteUnder(w, "web")
		return nil
	}))
	wantNumbers(t, p, map[string]int{"web": 0, "web2/0": 3})
}

func TestOvertakenChangeIsMadeAgain(t *testing.T) {
	p := newStore(t).Partition("m")
	var seen []int
	must(t, p.Update(t.Context(), func(r *Reader, w *Writer) error {
		a := numbers.Value(r, "a")
		seen = append(seen, a)
		if len(seen) == 1 {
			put(t, rival(p), "a", 10)
		}
		numbers.Put(w, fmt.Sprint("after-", a), 1)
		return nil
	}))
	if !cmp.Equal(seen, []int{0, 10}) {
		t.Errorf("the change saw %v", seen)
	}
	wantNumbers(t, p, map[string]int{"a": 10, "after-10": 1})
}

func TestWritersLoseNothingAndReadersSeeWholeChanges(t *testing.T) {
	const writers, each = 4, 25
	p := newStore(t).Partition("m")
	var wg sync.WaitGroup
	for _, p := range []*Partition{p, p, rival(p), rival(p)} {
		wg.Go(func() {
			for range each {
				if err := p.Update(t.Context(), func(_ *Reader, w *Writer) error {
					numbers.Edit(w, "from", func(n *int) { *n-- })
					numbers.Edit(w, "to", func(n *int) { *n++ })
					return nil
				}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	defer wg.Wait()
	must(t, p.Await(t.Context(), func(r *Reader) (bool, error) {
		from, to := numbers.Value(r, "from"), numbers.Value(r, "to")
		if from+to != 0 {
			return false, fmt.Errorf("half of a change shows: %d and %d", from, to)
		}
		return to == writers*each, nil
	}))
}

func TestReopenedStoreCarriesOn(t *testing.T) {
	dir := t.TempDir()
	s, stop, err := open(t, dir)
	must(t, err)
	put(t, s.Partition("m"), "a", 1)
	put(t, s.Partition("m"), "a", 1) // no change, so no revision
	put(t, s.Partition("m"), "b", 2)
	put(t, s.Partition("other"), "c", 3)
	stop()
	write := func(_ *Reader, w *Writer) error { numbers.Put(w, "late", 1); return nil }
	if err := s.Partition("m").Update(t.Context(), write); err == nil {
		t.Error("a stopped store took a change")
	}

	s, _, err = open(t, dir)
	must(t, err)
	wantNumbers(t, s.Partition("m"), map[string]int{"a": 1, "b": 2})
	must(t, s.Partition("m").Update(t.Context(), func(_ *Reader, w *Writer) error {
		if w.Revision() != 3 {
			t.Errorf("the third change has the revision %d", w.Revision())
		}
		return nil
	}))
}

func TestNewerFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	s, stop, err := open(t, dir)
	must(t, err)
	_, err = s.client.Put(t.Context(), formatKey, "2")
	must(t, err)
	stop()
	for range 2 { // the first refusal must not have stamped it with our own
		if _, _, err := open(t, dir); !errors.Is(err, ErrNewerFormat) || !strings.Contains(err.Error(), dir) {
			t.Fatalf("got %v", err)
		}
	}
}

func TestUndecodableRecordIsNeverAbsent(t *testing.T) {
	p := newStore(t).Partition("m")
	must(t, p.Update(t.Context(), func(_ *Reader, w *Writer) error {
		Kind[string](numbers).Put(w, "a", "not a number")
		return nil
	}))
	for what, err := range map[string]error{
		"Get":   p.View(func(r *Reader) error { numbers.Get(r, "a"); return nil }),
		"All":   p.View(func(r *Reader) error { _ = maps.Collect(numbers.All(r)); return errors.New("a is zero") }),
		"Await": p.Await(t.Context(), func(r *Reader) (bool, error) { return numbers.Value(r, "a") == 1, nil }),
		"Update": p.Update(t.Context(), func(r *Reader, w *Writer) error {
			texts.Put(w, "b", fmt.Sprint(numbers.Value(r, "a")))
			return nil
		}),
	} {
		if !strings.Contains(fmt.Sprint(err), "cannot decode the record m/number/a") {
			t.Errorf("%s returned %v", what, err)
		}
	}
	must(t, p.View(func(r *Reader) error {
		if _, found := texts.Get(r, "b"); found {
			t.Error("a change was committed on the strength of a bad record")
		}
		return nil
	}))
}

func TestLimitsOfAChange(t *testing.T) {
	s := newStore(t)
	for name, tc := range map[string]struct {
		records, size int
		want          error
	}{
		"most-records": {maxTxnOps - 2, 1, nil},
		"too-many":     {maxTxnOps - 1, 1, ErrTooLarge},
		"large":        {8, 1 << 20, nil},
		"too-large":    {10, 1 << 20, ErrTooLarge},
	} {
		p := s.Partition(name)
		err := p.Update(t.Context(), func(_ *Reader, w *Writer) error {
			for i := range tc.records {
				texts.Put(w, strconv.Itoa(i), strings.Repeat("x", tc.size))
			}
			return nil
		})
		if !errors.Is(err, tc.want) {
			t.Errorf("%s: got %v, want %v", name, err, tc.want)
		}
		if tc.want != nil {
			tc.records = 0
		}
		must(t, p.View(func(r *Reader) error {
			if got := len(maps.Collect(texts.All(r))); got != tc.records {
				t.Errorf("%s: %d records were written, want %d", name, got, tc.records)
			}
			return nil
		}))
	}
}

func TestDeleteUnderTakesMoreThanATransactionCanName(t *testing.T) {
	t.Parallel()
	p := newStore(t).Partition("m")
	for half := range 2 {
		must(t, p.Update(t.Context(), func(_ *Reader, w *Writer) error {
			for i := range maxTxnOps * 2 / 3 {
				numbers.Put(w, fmt.Sprint("many/", half, "-", i), i)
			}
			return nil
		}))
	}
	must(t, p.Update(t.Context(), func(_ *Reader, w *Writer) error {
		numbers.Put(w, "many/last", 1)
		numbers.Put(w, "many", 1)
		numbers.DeleteUnder(w, "many")
		return nil
	}))
	must(t, p.View(func(r *Reader) error {
		if left := numbers.Count(r); left != 1 {
			t.Errorf("%d records are left", left)
		}
		return nil
	}))
}
