package e2etest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/plenum-agents/plenum/internal/base/wrench"
)

// Fault is a fault that a test has injected at one point in an agent.
type Fault struct {
	t    testing.TB
	path string
}

// Wrench makes the agent in dataDir hold, fail or crash at a point.
func Wrench(t testing.TB, dataDir, point, fault string) Fault {
	t.Helper()
	f := Fault{t, filepath.Join(wrench.Dir(dataDir), point)}
	if err := os.MkdirAll(wrench.Dir(dataDir), 0o700); err != nil {
		t.Fatal(err)
	}
	_ = os.Remove(f.path + ".reached") // from an earlier fault, if any
	if err := os.WriteFile(f.path, []byte(fault), 0o600); err != nil {
		t.Fatal(err)
	}
	return f
}

// AwaitReached waits until the agent has reached the point.
func (f Fault) AwaitReached() {
	f.t.Helper()
	Eventually(f.t, func() error {
		_, err := os.Stat(f.path + ".reached")
		return err
	})
}

// Remove switches the fault off.
func (f Fault) Remove() {
	f.t.Helper()
	if err := os.RemoveAll(f.path); err != nil {
		f.t.Fatal(err)
	}
}
