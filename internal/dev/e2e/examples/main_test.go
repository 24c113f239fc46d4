// Package examples_test builds and runs the programs under docs/examples, each as
// the separate module that a user would have.
package examples_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

const docsDir = "../../../../docs"

func TestMain(m *testing.M) { e2etest.Main(m) }

// goTool runs a go command in an example's module. Plenum's requirements may have changed
// since the example was tidied, so the command gets a copy of go.mod, which it may update as the manual's
// `go mod tidy` would. The copy still has to find Plenum by the example's own replace line.
func goTool(t *testing.T, dir, verb string, args ...string) string {
	t.Helper()
	readAll(t, dir+"/*.go")
	scratch := t.TempDir()
	if err := errors.Join(
		os.WriteFile(scratch+"/go.mod", []byte(readAll(t, dir+"/go.mod")), 0o600),
		os.WriteFile(scratch+"/go.sum", []byte(readAll(t, dir+"/go.sum")+readAll(t, e2etest.Source("go.sum"))), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	args = append([]string{verb, "-mod=mod", "-modfile", scratch + "/go.mod"}, args...)
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOWORK=off", "CGO_ENABLED=0")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s, in %s: %v\n%s", cmd, dir, err, out)
	}
	return string(out)
}

// readAll returns the files that match. Reading them also tells the test cache that they matter.
func readAll(t *testing.T, pattern string) (text string) {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		text += string(data)
	}
	if text == "" {
		t.Fatalf("there is nothing in %s", pattern)
	}
	return text
}

// wantSamplesFrom checks that all the Go on a page of the manual is from an example, and so is compiled.
func wantSamplesFrom(t *testing.T, page string, dirs ...string) {
	t.Helper()
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	source := ""
	for _, dir := range dirs {
		source += words(readAll(t, dir+"/*.go"))
	}
	samples := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(readAll(t, docsDir+"/"+page), -1)
	if len(samples) == 0 {
		t.Errorf("%s has no code", page)
	}
	for _, sample := range samples {
		if !strings.Contains(source, words(sample[1])) {
			t.Errorf("%s has code that %s does not:\n%s", page, dirs, sample[1])
		}
	}
}
