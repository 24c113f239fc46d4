package surface

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/mod/modfile"
)

// watched names the packages and programs that have a list in the directory linked. To watch
// another, add a line and run the test with -update.
var watched = []string{
	"engine",
	"agent",
	"workers/childprocess",
	"workers/httpserver",
	"workers/keyed",
	"workers/periodic",
	"cmd/plenum",
	"cmd/plenumd",
	"cmd/plenum-hook",
}

// TestLinked compares what each watched package links with its list, so that a new dependency shows in review.
func TestLinked(t *testing.T) {
	for _, name := range watched {
		t.Run(name, func(t *testing.T) {
			file := filepath.Join("linked", path.Base(name)+".txt")
			gone, added := compareWithFile(t, file, linkedBy(t, name))
			if added != "" {
				t.Errorf("%s now links these packages; to accept them, run this test with -update:\n%s", name, added)
			}
			if gone != "" {
				t.Errorf("%s no longer links these packages; run this test with -update:\n%s", name, gone)
			}
		})
	}
}

// linkedBy returns a sorted line for each package that the named package links. It leaves out packages
// that only the standard library imports, because those differ between versions of Go.
func linkedBy(t *testing.T, name string) []string {
	lines := map[string]bool{}
	for _, p := range list(t, linux, module+name) {
		if p.Standard {
			continue
		}
		for _, imported := range p.Imports {
			lines[imported+"\n"] = true
		}
	}
	return slices.Sorted(maps.Keys(lines))
}

// linux makes the lists the same on every host.
var linux = []string{"GOOS=linux", "GOARCH=amd64", "CGO_ENABLED=0"}

// testOnlyModules are the requirements of go.mod that no program links.
var testOnlyModules = []string{
	"go.uber.org/goleak",
	"pgregory.net/rapid",
}

// TestRequirements keeps go.mod small, since every program that imports Plenum inherits its requirements.
func TestRequirements(t *testing.T) {
	needed := map[string]bool{}
	for _, p := range list(t, linux, module+"cmd/...", module+"engine/workerv4") {
		needed[p.Module.Path] = true
	}
	text, err := os.ReadFile("../../../go.mod")
	if err != nil {
		t.Fatal(err)
	}
	goMod, err := modfile.Parse("go.mod", text, nil)
	if err != nil {
		t.Fatal(err)
	}
	var unlinked []string
	for _, required := range goMod.Require {
		if !required.Indirect && !needed[required.Mod.Path] {
			unlinked = append(unlinked, required.Mod.Path)
		}
	}
	if !slices.Equal(unlinked, testOnlyModules) {
		t.Errorf("go.mod requires %q, which no program links; want only %q. "+
			"Put code that needs another module in a nested module", unlinked, testOnlyModules)
	}
}
