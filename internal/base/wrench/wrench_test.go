package wrench_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/plenum-agents/plenum/internal/base/wrench"
)

func set(t *testing.T, enabled, fault string) (path string) {
	t.Helper()
	dataDir := t.TempDir()
	t.Setenv(wrench.Variable, enabled)
	wrench.Init(dataDir)
	path = filepath.Join(wrench.Dir(dataDir), "here")
	if err := os.Mkdir(wrench.Dir(dataDir), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(fault+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestOffUnlessEnabled(t *testing.T) {
	set(t, "", "fail")
	if err := wrench.At(t.Context(), "here"); err != nil {
		t.Error(err)
	}
}

func TestFailsOnlyAtItsPoint(t *testing.T) {
	set(t, "1", "fail")
	if here, there := wrench.At(t.Context(), "here"), wrench.At(t.Context(), "there"); here == nil || there != nil {
		t.Errorf("got %v at the point, and %v elsewhere", here, there)
	}
}

func TestHoldsUntilRemoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path, done := set(t, "1", "hold"), make(chan error, 1)
		go func() { done <- wrench.At(t.Context(), "here") }()
		synctest.Wait()
		if _, err := os.Stat(path + ".reached"); err != nil || len(done) > 0 {
			t.Fatalf("it is not held: %v", err)
		}
		if err := os.Remove(path); err != nil {
			t.Fatal(err)
		}
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
}
