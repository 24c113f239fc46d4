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

// This checks types, which takes a second. Compiling the standard library for macOS would take a minute.
func TestRealFrameworkCompilesForMacOS(t *testing.T) {
	fset, checked := token.NewFileSet(), map[string]*types.Package{"unsafe": types.Unsafe}
	macOS := []string{"GOOS=darwin", "GOARCH=arm64", "CGO_ENABLED=0"}
	for _, p := range list(t, macOS, module+"engine/...", module+"flags/...", module+"agent/...") {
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
			Importer: importerFunc(func(path string) (*types.Package,
				error) {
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
