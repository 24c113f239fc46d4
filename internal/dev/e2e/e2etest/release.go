package e2etest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Release builds a static plenumd that has the given version, and returns its path.
func Release(t testing.TB, version string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "plenumd")
	cmd := exec.CommandContext(t.Context(), "go", "build", "-o", path,
		"-ldflags", "-s -X github.com/plenum-agents/plenum/internal/version.Current="+version, "./cmd/plenumd")
	cmd.Dir, cmd.Env = Source(), append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("cannot build version %s: %v\n%s", version, err, output)
	}
	return path
}
