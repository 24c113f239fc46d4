package surface

import (
	"flag"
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

var update = flag.Bool("update", false, "rewrite api.txt")

// TestAPI holds the exported API to api.txt, which has a line for each thing that a program
// can depend on. So a line that goes is a break, and one that comes is a new promise.
func TestAPI(t *testing.T) {
	var now []string
	for _, pkg := range publicPackages(t) {
		for _, feature := range features(pkg) {
			now = append(now, strings.TrimPrefix(pkg.Path(), module)+": "+feature+"\n")
		}
	}
	slices.Sort(now)
	if *update {
		if err := os.WriteFile("api.txt", []byte(strings.Join(now, "")), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	saved, err := os.ReadFile("api.txt")
	if err != nil {
		t.Fatal(err)
	}
	promised := slices.Collect(strings.Lines(string(saved)))
	if gone := missing(promised, now); gone != "" {
		t.Errorf("this BREAKS programs that use the following; if that is meant, run this test with -update:\n%s", gone)
	}
	if added := missing(now, promised); added != "" {
		t.Errorf("the following is newly exported; to promise it, run this test with -update:\n%s", added)
	}
}

func missing(lines, from []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(from, line) }), "")
}

// publicPackages reads what the compiler has already made of them for the other tests.
func publicPackages(t *testing.T) (public []*types.Package) {
	args := append(testbin.RaceFlags(), "-export")
	for _, root := range []string{"engine", "flags", "agent", "workers", "manifolds", "cmd/daemon"} {
		args = append(args, module+root+"/...")
	}
	exports := map[string]string{}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for _, p := range list(t, nil, args...) {
		if exports[p.ImportPath] = p.Export; strings.HasPrefix(p.ImportPath, module) && !strings.Contains(p.ImportPath+"/", "/internal/") {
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
		var methods []string // on one line, since to add one breaks its implementations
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

// parameterName matches one in a signature. To rename it breaks nothing.
var parameterName = regexp.MustCompile(`(\(|, )#?\w+ `)

// loneResult matches one whose parentheses were there only for its name.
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
