package blob_test

import (
	"strings"
	"testing"
	"time"
)

func TestPruneSparesWantedAndRecentBlobs(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	if _, err := s.Put(strings.NewReader("abc"), accept); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		wanted bool
		before time.Duration
		left   []string
	}{
		{false, -time.Hour, []string{sumOfABC}},
		{true, time.Hour, []string{sumOfABC}},
		{false, time.Hour, nil},
	} {
		if err := s.Prune(map[string]bool{sumOfABC: step.wanted}, time.Now().Add(step.before)); err != nil {
			t.Fatal(err)
		}
		wantFiles(t, dir, step.left...)
	}
	if _, err := s.Put(strings.NewReader("abc"), accept); err != nil {
		t.Errorf("Put after Prune: %v", err)
	}
}
