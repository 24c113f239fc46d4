package store

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// removalSize is more records than one transaction can write.
const removalSize = maxTxnOps + 1

func fillOwned(t *testing.T, p *Partition) {
	t.Helper()
	must(t, p.Update(t.Context(), func(_ *Reader, w *Writer) error {
		for i := range 10 {
			numbers.Put(w, fmt.Sprint("owned/", i), i)
		}
		return nil
	}))
}

// largeRemoval deletes what fillOwned wrote, which comes last in the order of keys, and has many records to write.
func largeRemoval(_ *Reader, w *Writer) error {
	w.MarkRemoval()
	for i := range removalSize {
		numbers.Put(w, fmt.Sprint("ended/", i), i)
	}
	numbers.DeleteUnder(w, "owned")
	return nil
}

func counts(t *testing.T, p *Partition) (owned, ended int) {
	t.Helper()
	must(t, p.View(func(r *Reader) error {
		owned, ended = len(maps.Collect(numbers.Under(r, "owned"))), len(maps.Collect(numbers.Under(r, "ended")))
		return nil
	}))
	return owned, ended
}

// failFrom makes every transaction fail from the given step on, as if the node had died there.
func failFrom(s *Store, step int) (reached func() bool) {
	var mu sync.Mutex
	s.Intercept(func(commit func() error) error {
		mu.Lock()
		defer mu.Unlock()
		step--
		if step < 0 {
			return errUnconfirmed
		}
		return commit()
	})
	return func() bool {
		mu.Lock()
		defer mu.Unlock()
		return step < 0
	}
}

// wantMirrored checks that no journal is left, and that the mirror has exactly the records that etcd has.
func wantMirrored(t *testing.T, s *Store) {
	t.Helper()
	stored, err := s.client.Get(t.Context(), "", clientv3.WithPrefix())
	must(t, err)
	snap, bytes := s.mirror.current(), int64(0)
	for _, kv := range stored.Kvs {
		rec, _ := snap.records.Get(record{key: string(kv.Key)})
		if string(rec.value) != string(kv.Value) || strings.HasPrefix(rec.key, journalPrefix) {
			t.Fatalf("etcd has %s as %.40q, and the mirror has %.40q", kv.Key, kv.Value, rec.value)
		}
		bytes += rec.size()
	}
	if snap.records.Len() != len(stored.Kvs) || snap.bytes != bytes {
		t.Fatalf("the mirror has %d records of %d bytes, and etcd has %d of %d",
			snap.records.Len(), snap.bytes, len(stored.Kvs), bytes)
	}
}

func TestLargeRemovalIsWholeWhereverItStops(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	for step, interrupted := 0, true; interrupted; step++ {
		p := s.Partition("m")
		fillOwned(t, p)
		reached := failFrom(s, step)
		err := p.Update(t.Context(), largeRemoval)
		s.Intercept(nil)
		interrupted = reached()
		wantOwned, wantEnded := 0, removalSize
		if err != nil {
			wantOwned, wantEnded = 10, 0
		}
		if owned, ended := counts(t, p); owned != wantOwned || ended != wantEnded {
			t.Fatalf("step %d: the removal gave %v, and left %d owned and %d ended", step, err, owned, ended)
		}

		put(t, rival(p), "owned/5", -1) // a new entity takes the name
		must(t, s.finishJournals())
		if owned, _ := counts(t, p); owned != max(1, wantOwned) {
			t.Fatalf("step %d: %d records are owned", step, owned)
		}
		wantMirrored(t, s)
		must(t, s.Partition("other").Update(t.Context(), func(_ *Reader, w *Writer) error { w.Drop(p); return nil }))
	}
}

// interruptAfterCommit leaves a removal with one of its five parts carried out.
func interruptAfterCommit(t *testing.T, p *Partition) {
	t.Helper()
	fillOwned(t, p)
	failFrom(p.store, 7)
	must(t, p.Update(t.Context(), largeRemoval))
	p.store.Intercept(nil)
	if !p.store.mirror.current().records.Has(record{key: journalPrefix + p.prefix + commitName}) {
		t.Fatal("the removal has finished")
	}
}

func TestInterruptedRemovalSurvivesARestartAndABackup(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s, stop, err := open(t, dir)
	must(t, err)
	interruptAfterCommit(t, s.Partition("m"))
	var dump strings.Builder
	must(t, s.Dump().Write(&dump))
	stop()

	restarted, _, err := open(t, dir)
	must(t, err)
	restored := newStore(t)
	must(t, restored.Load(t.Context(), strings.NewReader(dump.String())))
	for name, s := range map[string]*Store{"restart": restarted, "restore": restored} {
		if owned, ended := counts(t, s.Partition("m")); owned != 0 || ended != removalSize {
			t.Errorf("a %s left %d owned and %d ended", name, owned, ended)
		}
		must(t, s.finishJournals())
		wantMirrored(t, s)
	}
}

func TestDropTakesAnInterruptedRemovalWithIt(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	p := s.Partition("m")
	interruptAfterCommit(t, p)
	must(t, s.Partition("other").Update(t.Context(), func(_ *Reader, w *Writer) error { w.Drop(p); return nil }))
	wantNumbers(t, p, map[string]int{})
	wantMirrored(t, s)
}

func TestLargeRemovalClaimsThePartitionAfterAConflict(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	s.peering.Address = "127.0.0.1:0" // a lone node makes no claims
	p, gone := s.Partition("m"), errors.New("there is nothing to remove")
	for _, outcome := range []error{nil, gone} {
		var claims []string
		err := p.Update(t.Context(), func(r *Reader, w *Writer) error {
			claim, _ := r.records.Get(record{key: claimPrefix + p.prefix})
			claims = append(claims, string(claim.value))
			if len(claims) > 1 && outcome != nil {
				return outcome
			}
			if len(claims) == 1 {
				must(t, rival(p).Update(t.Context(), increment))
			}
			return largeRemoval(r, w)
		})
		if !errors.Is(err, outcome) || len(claims) != 2 || !strings.HasPrefix(claims[1], "0 ") {
			t.Errorf("the removal gave %v, with the claims %q", err, claims)
		}
		if s.mirror.current().records.Has(record{key: claimPrefix + p.prefix}) {
			t.Error("the claim is still there")
		}
		must(t, p.Update(t.Context(), func(_ *Reader, w *Writer) error { numbers.DeleteUnder(w, "ended"); return nil }))
	}
	wantMirrored(t, s)
}

func TestJournalOfALaterReleaseIsRefused(t *testing.T) {
	if _, err := decodePart(record{value: []byte(`{"version":2}`)}); !errors.Is(err, ErrNewerFormat) {
		t.Errorf("got %v", err)
	}
}

func TestRangesDeleteOnlyWhatWasDeleted(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	p, want, random := s.Partition("m"), map[string]int{}, rand.New(rand.NewPCG(1, 2))
	for round := range 50 {
		edits := map[string]bool{} // true to put
		for range 30 {
			edits[fmt.Sprint(random.IntN(3), "/", random.IntN(20))] = random.IntN(3) == 0
		}
		must(t, p.Update(t.Context(), func(_ *Reader, w *Writer) error {
			for id, keep := range edits {
				if keep {
					numbers.Put(w, id, round)
					want[id] = round
				} else {
					numbers.Delete(w, id)
					delete(want, id)
				}
			}
			return nil
		}))
		wantNumbers(t, p, want)
	}
}
