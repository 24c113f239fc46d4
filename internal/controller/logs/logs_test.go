package logs_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/plenum-agents/plenum/internal/controller/logs"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

func open(t *testing.T, dir string, maxSize int64) *logs.Store {
	s, err := logs.Open(dir, maxSize)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func add(t *testing.T, s *logs.Store, model, text string) {
	t.Helper()
	if err := s.Append(model, []params.LogMessage{{Message: text}}); err != nil {
		t.Fatal(err)
	}
}

func wantLog(t *testing.T, s *logs.Store, model string, want ...string) {
	t.Helper()
	var got []string
	err := s.Read(t.Context(), model,
		func(m params.LogMessage) error { got = append(got, m.Message); return nil },
		func() (bool, error) { return false, nil })
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("the log of %s is %q, %v; want %q", model, got, err, want)
	}
}

func TestEachModelKeepsTwoFiles(t *testing.T) {
	s := open(t, t.TempDir(), 1)
	wantLog(t, s, "a")
	add(t, s, "b", "two\nlines")
	for _, text := range []string{"1", "2", "3"} {
		add(t, s, "a", text)
	}
	wantLog(t, s, "a", "2", "3")
	wantLog(t, s, "b", "two\nlines")
}

func TestFollowingThroughRotations(t *testing.T) {
	// With a burst of 7 the log is set aside once or twice while the reader is not looking.
	for _, burst := range []int{1, 2, 7} {
		synctest.Test(t, func(t *testing.T) {
			s := open(t, t.TempDir(), 300)
			ctx, cancel := context.WithCancel(t.Context())
			var got, want []string
			ended, turn := make(chan error), make(chan struct{})
			go func() {
				ended <- s.Read(ctx, "m",
					func(m params.LogMessage) error { got = append(got, m.Message); return nil },
					func() (bool, error) { <-turn; return true, nil })
			}()
			for range 20 {
				synctest.Wait()
				for range burst {
					want = append(want, strconv.Itoa(len(want)))
					add(t, s, "m", want[len(want)-1])
				}
				turn <- struct{}{}
			}
			close(turn)
			synctest.Wait()
			cancel()
			if err := <-ended; !errors.Is(err, context.Canceled) || !slices.Equal(got, want) {
				t.Errorf("in bursts of %d, got %q, %v", burst, got, err)
			}
		})
	}
}

func TestLineTornByACrashCostsOnlyItself(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, 1<<20)
	add(t, s, "m", "before")
	add(t, s, "m", "torn")
	path := filepath.Join(dir, "m.log")
	info, err := os.Stat(path)
	if err == nil {
		err = os.Truncate(path, info.Size()-5)
	}
	if err != nil {
		t.Fatal(err)
	}
	s = open(t, dir, 1<<20)
	add(t, s, "m", "after")
	wantLog(t, s, "m", "before", "after")
}
