// Package hooktest sets up tests that run real hooks, with the real plenum-hook.
package hooktest

import (
	"log"
	"os"
	"path/filepath"
	"testing"

	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/internal/dev/testbin"
	"github.com/plenum-agents/plenum/internal/hook"
	"github.com/plenum-agents/plenum/internal/hook/tools"
)

var binary string

// Main is a TestMain that builds plenum-hook for [Runner].
func Main(m *testing.M) {
	var err error
	if binary, err = testbin.Hook(); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

// Runner returns a runner for the unit app/0, whose charm has these executable files.
func Runner(t testing.TB, files map[string]string) *hook.Runner {
	t.Helper()
	testbin.DependOnSource(t, "cmd/plenum-hook")
	r := &hook.Runner{
		Unit: "app/0", CharmDir: t.TempDir(), ToolsDir: filepath.Join(t.TempDir(), "tools"),
		ToolNames: tools.Names(), Binary: binary, Logging: loggo.NewContext(loggo.TRACE),
	}
	for name, content := range files {
		path := filepath.Join(r.CharmDir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return r
}

// Run runs a job, and fails the test if the runner does.
func Run(t testing.TB, r *hook.Runner, job hook.Job) hook.Result {
	t.Helper()
	result, err := r.Run(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	return result
}
