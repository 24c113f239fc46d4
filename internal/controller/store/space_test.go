package store

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/juju/loggo"
)

func TestFullStoreReclaimsItsHistory(t *testing.T) {
	const quota = 8 << 20
	done := errors.New("done")
	err := Run(t.Context(), Config{
		Dir: t.TempDir(), Logger: loggo.NewContext(loggo.CRITICAL).GetLogger("store"), Quota: quota,
	}, func(s *Store) (err error) {
		write := func(n int) error {
			return s.Partition("p").Update(t.Context(), func(_ *Reader, w *Writer) error {
				texts.Put(w, "only", strings.Repeat("x", 256<<10)+strconv.Itoa(n))
				return nil
			})
		}
		for n := 0; err == nil && n < 1000; n++ {
			err = write(n)
			s.server.Backend().ForceCommit()
		}
		if !errors.Is(err, ErrFull) || !strings.HasSuffix(err.Error(), "quota of 8 MiB") {
			t.Errorf("filling the store ended with %v", err)
		}
		for len(s.server.Alarms()) == 0 && write(0) != nil { // etcd may raise it after it has refused
		}
		if err := errors.Join(s.reclaimSpace(t.Context()), write(-1)); err != nil {
			return err
		}
		if size := s.server.Backend().Size(); size > quota/2 {
			t.Errorf("one record takes %d bytes", size)
		}
		return done
	})
	if !errors.Is(err, done) {
		t.Fatal(err)
	}
}

func TestTidyKeepsOnlyRecentHistory(t *testing.T) {
	s := newStore(t)
	for n := range keptRevisions + 10 {
		put(t, s.Partition("p"), "n", n)
	}
	for range 2 { // the second has nothing to do
		must(t, s.reclaimSpace(t.Context()))
	}
	if kept := s.mirror.current().revision - s.server.KV().FirstRev(); kept != keptRevisions {
		t.Errorf("%d revisions are kept", kept)
	}
}

func TestChangeRunsAgainIfWhatItConsultedChanges(t *testing.T) {
	s := newStore(t)
	from, to := s.Partition("from"), s.Partition("to")
	put(t, from, "n", 1)
	must(t, to.Update(t.Context(), func(_ *Reader, w *Writer) error {
		n := numbers.Value(w.Consult(from), "n")
		numbers.Put(w, "copy", n)
		if n == 1 {
			put(t, from, "n", 2)
		}
		return nil
	}))
	wantNumbers(t, to, map[string]int{"copy": 2})
}

func TestSessionEndsWithTheNext(t *testing.T) {
	s := newStore(t)
	first, err := s.BeginSession(t.Context())
	must(t, err)
	must(t, first.SetMarks(t.Context(), map[string]bool{"here": true}))
	second, err := s.BeginSession(t.Context())
	must(t, err)
	var dump strings.Builder
	must(t, s.Dump().Write(&dump))
	if strings.Count(dump.String(), "\n") != 1 {
		t.Errorf("a dump has more than the format:\n%s", &dump)
	}
	if marks := (&Reader{records: s.mirror.current().records}).scan(markPrefix); len(marks) > 0 {
		t.Errorf("the first session has left %v", marks)
	}
	second.End()
	must(t, s.Partition("any").Await(t.Context(), func(r *Reader) (bool, error) {
		return !r.InSession(FirstNode), nil
	}))
}
