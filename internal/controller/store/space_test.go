package store

import (
	"strconv"
	"strings"
	"testing"
)

func TestHistoryDoesNotFillTheStore(t *testing.T) {
	t.Parallel()
	s, _ := openWithQuota(t, t.TempDir())
	for n := range 3 * testQuota / (256 << 10) {
		must(t, s.Partition("p").Update(t.Context(), putText("only", strings.Repeat("x", 256<<10)+strconv.Itoa(n))))
	}
	await(t, "a compaction", func() bool { return s.server.KV().FirstRev() > 1 })
	must(t, s.reclaimSpace(t.Context()))
	if size := s.FileSize(); size > testQuota {
		t.Errorf("one record takes %d bytes", size)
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
