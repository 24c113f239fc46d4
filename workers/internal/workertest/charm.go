package workertest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/internal/hook/hooktest"
)

// Charm gives an agent a charm with these files, and returns the path of plenum-hook.
// The package's TestMain must be [hooktest.Main].
func Charm(t testing.TB, a *agent.Agent, files map[string]string) (hookBinary string) {
	t.Helper()
	runner := hooktest.Runner(t, files)
	if err := os.Symlink(runner.CharmDir, filepath.Join(a.Dir(), "charm")); err != nil {
		t.Fatal(err)
	}
	return runner.Binary
}

// Lines returns the lines that hooks have written to a file of the charm.
func Lines(t testing.TB, a *agent.Agent, file string) []string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(a.Dir(), "charm", file))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
}
