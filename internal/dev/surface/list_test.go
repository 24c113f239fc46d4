package surface

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/testbin"
)

const module = "github.com/plenum-agents/plenum/"

var update = flag.Bool("update", false, "rewrite the checked-in lists of the tests that run")

// listed is a package, as go list describes it.
type listed struct {
	ImportPath, Name, Dir, Export string
	Standard                      bool
	GoFiles, Imports              []string
	ImportMap                     map[string]string
	Module                        struct{ Path string }
}

// list runs go list -deps, which gives each package after the packages that it imports.
func list(t *testing.T, env []string, args ...string) (packages []listed) {
	const fields = "-json=ImportPath,Name,Dir,Export,Standard,GoFiles,Imports,ImportMap,Module"
	testbin.DependOnSource(t, "go.mod", "agent", "cmd", "engine", "flags", "internal", "manifolds", "workers")
	cmd := exec.Command("go", append([]string{"list", "-deps", fields}, args...)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), os.Stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var p listed
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		packages = append(packages, p)
	}
	return packages
}

// compareWithFile returns the lines that only the file has, and the lines that only now has.
// With -update it first writes now to the file.
func compareWithFile(t *testing.T, file string, now []string) (gone, added string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(file, []byte(strings.Join(now, "")), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatalf("cannot read the list (to create it, run this test with -update): %v", err)
	}
	saved := slices.Collect(strings.Lines(string(text)))
	return missing(saved, now), missing(now, saved)
}

// missing joins the lines that are not in from.
func missing(lines, from []string) string {
	isPresent := func(line string) bool { return slices.Contains(from, line) }
	return strings.Join(slices.DeleteFunc(slices.Clone(lines), isPresent), "")
}
