//go:build real

package e2e_test

import (
	"archive/zip"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/charm/pydeps"
	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

// opsProject is a copy of an example charm, which a test may edit.
type opsProject struct {
	t   *testing.T
	dir string
}

func opsExample(t *testing.T, name string) opsProject {
	p := opsProject{t, t.TempDir()}
	p.must(os.CopyFS(p.dir, os.DirFS(e2etest.Source("docs", "examples", "charms", name))))
	return p
}

func (p opsProject) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p opsProject) write(name, text string) {
	p.t.Helper()
	path := filepath.Join(p.dir, name)
	p.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o700)))
}

// edit replaces a text, which must be there.
func (p opsProject) edit(name, from, to string) {
	p.t.Helper()
	text, err := os.ReadFile(filepath.Join(p.dir, name))
	p.must(errors.Join(err, contains(string(text), from)))
	p.write(name, strings.Replace(string(text), from, to, 1))
}

// pack returns a .charm file as charmcraft lays one out: with its dependencies
// inside it, and nothing that is Plenum's own.
func (p opsProject) pack() string {
	p.t.Helper()
	file, err := os.Create(filepath.Join(p.t.TempDir(), "packed.charm"))
	p.must(err)
	defer file.Close()
	_, err = charm.Pack(p.t.Context(), p.dir, file)
	p.must(err)

	primed := opsProject{p.t, p.t.TempDir()}
	p.must(charm.Deploy(file.Name(), primed.dir, 0))
	p.must(os.Remove(filepath.Join(primed.dir, pydeps.SpecFile)))
	primed.write("dispatch", "#!/bin/sh\nPYTHONPATH=lib:venv exec ./src/charm.py\n")
	pip := exec.CommandContext(p.t.Context(), "python3", "-m", "pip",
		"install", "--target=venv", "--requirement=requirements.txt")
	pip.Dir = primed.dir
	if output, err := pip.CombinedOutput(); err != nil {
		p.t.Fatalf("%v\n%s", err, output)
	}

	packed, err := os.Create(file.Name())
	p.must(err)
	w := zip.NewWriter(packed)
	p.must(errors.Join(w.AddFS(os.DirFS(primed.dir)), w.Close(), packed.Close()))
	return packed.Name()
}

// opsAction runs an action, which must succeed, and returns its results.
func opsAction(c *e2etest.Controller, args ...string) map[string]any {
	tasks := e2etest.JSON[map[string]struct{ Results map[string]any }](c, append([]string{"run"}, args...)...)
	for _, task := range tasks {
		return task.Results
	}
	return nil
}

func wantWorkload(t *testing.T, c *e2etest.Controller, unit, status, message string) {
	t.Helper()
	wantEqual(t, "the status of "+unit, c.Unit(unit).Workload, e2etest.State{Current: status, Message: message})
}
