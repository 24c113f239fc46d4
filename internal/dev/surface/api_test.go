package surface

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/testbin"
)

// TestAPI compares the exported API with api.txt, which has a line for each thing that a program
// can depend on. A removed line breaks programs, and an added line is a new promise.
func TestAPI(t *testing.T) {
	var now []string
	for _, pkg := range publicPackages(t) {
		for _, feature := range features(pkg) {
			now = append(now, strings.TrimPrefix(pkg.Path(), module)+": "+feature+"\n")
		}
	}
	slices.Sort(now)
	gone, added := compareWithFile(t, "api.txt", now)
	if gone != "" {
		t.Errorf("this BREAKS programs that use the following; if that is meant, run this test with -update:\n%s", gone)
	}
	if added != "" {
		t.Errorf("the following is newly exported; to promise it, run this test with -update:\n%s", added)
	}
}

// publicPackages loads the public packages from export data, which the other tests have already compiled.
func publicPackages(t *testing.T) (public []*types.Package) {
	args := append(testbin.RaceFlags(), "-export")
	for _, root := range []string{"engine", "flags", "agent", "workers", "manifolds", "cmd/daemon", "cmd/client"} {
		args = append(args, module+root+"/...")
	}
	exports := map[string]string{}
	open := func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) }
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", open)
	for _, p := range list(t, nil, args...) {
		exports[p.ImportPath] = p.Export
		if strings.HasPrefix(p.ImportPath, module) && !strings.Contains(p.ImportPath+"/", "/internal/") {
			pkg, err := compiled.Import(p.ImportPath)
			if err != nil {
				t.Fatal(err)
			}
			public = append(public, pkg)
		}
	}
	return public
}

// lister describes one package.
type lister struct {
	pkg   *types.Package
	lines []string
}

func (l *lister) add(format string, args ...any) {
	l.lines = append(l.lines, fmt.Sprintf(format, args...))
}

func features(pkg *types.Package) []string {
	l := lister{pkg: pkg}
	for _, name := range pkg.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		switch object := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			l.add("const %s %s = %s", name, l.text(object.Type()), object.Val().ExactString())
		case *types.Var:
			l.add("var %s %s", name, l.text(object.Type()))
		case *types.Func:
			l.add("func %s%s", name, l.signature(object))
		case *types.TypeName:
			l.addType(object)
		}
	}
	return l.lines
}

// addType lists an alias like any other type, since what it stands for may be internal.
func (l *lister) addType(object *types.TypeName) {
	t := object.Type()
	name := l.text(t) // with any type parameters
	switch underlying := t.Underlying().(type) {
	case *types.Struct:
		l.add("type %s struct", name)
		if types.Comparable(t) {
			l.add("type %s is comparable", name)
		}
		l.addFields(object.Name(), underlying)
	case *types.Interface:
		var methods []string // on one line, because a new method breaks the implementations
		for m := range underlying.Methods() {
			methods = append(methods, m.Name()+l.signature(m))
		}
		l.add("type %s interface { %s }", name, strings.Join(methods, "; "))
		return
	default:
		l.add("type %s %s", name, l.text(underlying))
	}
	for selection := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if m := selection.Obj().(*types.Func); m.Exported() {
			receiver := object.Name()
			if types.NewMethodSet(t).Lookup(nil, m.Name()) == nil {
				receiver = "*" + receiver
			}
			l.add("method (%s) %s%s", receiver, m.Name(), l.signature(m))
		}
	}
}

func (l *lister) addFields(owner string, s *types.Struct) {
	for field := range s.Fields() {
		if field.Exported() {
			l.add("field %s.%s %s", owner, field.Name(), l.text(field.Type()))
		} else if promoted, ok := field.Type().Underlying().(*types.Struct); ok && field.Embedded() {
			l.addFields(owner, promoted)
		}
	}
}

func (l *lister) signature(f *types.Func) string { return strings.TrimPrefix(l.text(f.Type()), "func") }

// parameterName matches a parameter's name in a signature. Renaming a parameter breaks nothing.
var parameterName = regexp.MustCompile(`(\(|, )#?\w+ `)

// loneResult matches a single result, whose parentheses are needless once its name is gone.
var loneResult = regexp.MustCompile(`\) \(((?:[^(),]|\([^()]*\))+)\)`)

func (l *lister) text(t types.Type) string {
	text := types.TypeString(t, func(other *types.Package) string {
		if other == l.pkg {
			return ""
		}
		return strings.TrimPrefix(other.Path(), module)
	})
	text = parameterName.ReplaceAllStringFunc(text, func(match string) string {
		if name := strings.Trim(match, "(, "); name != "chan" && !token.IsExported(name) { // nor a type parameter
			return strings.TrimSuffix(match, name+" ")
		}
		return match
	})
	return loneResult.ReplaceAllString(text, ") $1")
}
