//go:build real

package surface

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"strings"
	"testing"
)

type importerFunc func(path string) (*types.Package, error)

func (f importerFunc) Import(path string) (*types.Package, error) { return f(path) }

func TestRealFrameworkCompilesForMacOS(t *testing.T) {
	checkTypes(t, "darwin", "engine/...", "flags/...", "agent/...", "workers/childprocess")
}

func TestRealFrameworkCompilesForWindows(t *testing.T) {
	checkTypes(t, "windows", "engine/...", "flags/...", "agent", "agent/introspect")
}

// checkTypes takes a second. To compile the standard library for another system would take a minute.
func checkTypes(t *testing.T, system string, packages ...string) {
	packages = append(packages, "workers/httpserver", "workers/keyed", "workers/periodic")
	for i := range packages {
		packages[i] = module + packages[i]
	}
	fset, checked := token.NewFileSet(), map[string]*types.Package{"unsafe": types.Unsafe}
	for _, p := range list(t, []string{"GOOS=" + system, "GOARCH=arm64", "CGO_ENABLED=0"}, packages...) {
		if checked[p.ImportPath] != nil {
			continue
		}
		var files []*ast.File
		for _, name := range p.GoFiles {
			file, err := parser.ParseFile(fset, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			files = append(files, file)
		}
		config := types.Config{
			IgnoreFuncBodies: !strings.HasPrefix(p.ImportPath, module),
			Importer: importerFunc(func(path string) (*types.Package, error) {
				return checked[cmp.Or(p.ImportMap[path], path)], nil
			}),
		}
		var err error
		if checked[p.ImportPath], err = config.Check(p.ImportPath, fset, files, nil); err != nil {
			t.Fatal(err)
		}
	}
	if checked[module+"agent"] == nil {
		t.Error("package agent was not checked")
	}
}
