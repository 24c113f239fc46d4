package charm_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/charm"
)

// buildIn packs the project in repo/vm, with the given parts, beside other files. It returns
// the charm's files that are not generated, and the warnings.
func buildIn(t *testing.T, parts string, others files) (got files, warnings []string, err error) {
	t.Helper()
	top := others.dir(t)
	project("parts: "+parts, nil).writeTo(t, filepath.Join(top, "repo/vm"))
	packer := charm.Packer{Warnf: func(format string, args ...any) {
		warnings = append(warnings, fmt.Sprintf(format, args...))
	}}
	var archive bytes.Buffer
	if _, err := packer.Pack(t.Context(), filepath.Join(top, "repo/vm"), &archive); err != nil {
		return nil, warnings, err
	}
	unit := t.TempDir()
	must(t, charm.Deploy(saveArchive(t, archive.Bytes()), unit, 0))
	got = list(t, unit)
	for _, name := range []string{".plenum-python.json", "dispatch*", "manifest.yaml", "metadata.yaml", "revision"} {
		delete(got, name)
	}
	return got, warnings, nil
}

func wantWarnings(t *testing.T, got []string, want ...string) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got warnings %q, want %q", got, want)
	}
	for i := range want {
		if !strings.Contains(got[i], want[i]) {
			t.Errorf("got warning %q, want one with %q", got[i], want[i])
		}
	}
}

func TestLinksInARepository(t *testing.T) {
	got, warnings, err := buildIn(t, "{}", files{
		"private": "secret", "repo/.git/config": "secret",
		"repo/common/run*": "run", "repo/common/a.pyc": "", "repo/common/note.txt": "", "repo/ignore": "note.txt",
		"repo/common/again": "-> run", "repo/common/out": "-> ../../private", "repo/common/self": "-> .",

		"repo/vm/.jujuignore": "-> ../ignore",
		"repo/vm/dir":         "-> ../common",
		"repo/vm/file":        "-> ../common/run",
		"repo/vm/git":         "-> ../.git/config",
		"repo/vm/gone":        "-> ../gone",
		"repo/vm/inside":      "-> src/charm.py",
		"repo/vm/out":         "-> ../../private",
		"repo/vm/up":          "-> ..",
	})
	must(t, err)
	equal(t, got, files{
		"src/charm.py": "", "inside": "-> src/charm.py", "file*": "run", "dir/run*": "run", "dir/again*": "run",
	})
	wantWarnings(t, warnings,
		`common/out is left out, because its target "../../private" is outside the repository`,
		`common/self is left out, because its target "." contains the link`,
		`vm/git is left out, because its target "../.git/config" is in .git`,
		`vm/gone is left out, because its target "../gone" does not exist`,
		`vm/out is left out`, `vm/up is left out`)
}

func TestLinksWithNoRepository(t *testing.T) {
	got, warnings, err := buildIn(t, "{}", files{"repo/lint.ini": "", "repo/vm/lint.ini": "-> ../lint.ini"})
	must(t, err)
	equal(t, got, files{"src/charm.py": ""})
	wantWarnings(t, warnings, "no repository encloses both")
}

func TestParts(t *testing.T) {
	repository := files{
		"outside/a": "", "repo/.git/": "", "repo/code/src/charm.py": "shared", "repo/code/tests/a": "",
		"repo/assets/a.json": "a", "repo/assets/b.json": "b", "repo/assets/sub/c": "c", "repo/assets/d": "d",
	}
	for parts, test := range map[string]struct {
		want     files
		warnings []string
	}{
		"{charm: {source: .., source-subdir: vm, build-snaps: [x], override-build: craftctl default}}": {},

		"{x: {plugin: python, source: ../code}}": {want: files{"src/charm.py": "shared"}},

		"{a: {plugin: dump, source: ../assets, organize: {'*.json': data/, sub: moved}, prime: [-data/b.json, -d]}}": {
			want: files{"src/charm.py": "", "data/a.json": "a", "moved/c": "c"},
		},
		"{a: {plugin: dump, source: ../assets, organize: {d: bin/}, stage: [bin, sub]}}": {
			want: files{"src/charm.py": "", "bin/d": "d", "sub/c": "c"},
		},
		"{tool: {plugin: go, source: .}, lib: {plugin: python, source: 'https://example.com/x.git'}, " +
			"code: {plugin: python, source: .}, far: {plugin: dump, source: ../../outside}, " +
			"deps: {plugin: nil, override-build: make}, quiet: {plugin: nil, build-packages: [git]}}": {
			warnings: []string{
				`part "tool" is left out (plugin: "go" needs a build)`, `part "lib" is left out`,
				`part "far" is left out (source: "../../outside" is outside the repository`,
				`part "deps" is built without its override-build`,
			},
		},
		`{charm: {override-build: "craftctl default\ndate >version", stage-packages: [libpq5], prime: [-src], ` +
			"build-environment: [A: b], uv-groups: [x], stage: [src]}}": {
			warnings: []string{"without its override-build, stage-packages, prime, build-environment, uv-groups;"},
		},
	} {
		got, warnings, err := buildIn(t, parts, repository)
		must(t, err)
		if test.want == nil {
			test.want = files{"src/charm.py": ""}
		}
		equal(t, got, test.want)
		wantWarnings(t, warnings, test.warnings...)
	}
}

func TestOwnPartThatCannotBeBuilt(t *testing.T) {
	for key, part := range map[string]string{
		"plugin":         "plugin: rust",
		"source":         "source: 'https://example.com/x.git'",
		"source-subdir":  "source: ../.., source-subdir: outside",
		"source-branch":  "source: ., source-branch: main",
		"organize":       "organize: {a: b}",
		"override-build": `override-build: "# craftctl default\nmake"`,

		"poetry-export-extra-args": "plugin: poetry, poetry-export-extra-args: [--output=x]",
	} {
		_, _, err := buildIn(t, "{charm: {"+part+"}}", files{
			"repo/.git/": "", "outside/src/charm.py": "", "repo/vm/pyproject.toml": "",
		})
		wantError(t, err, "charmcraft.yaml:2: parts.charm."+key+": ")
		wantError(t, err, `run "charmcraft pack"`)
	}
}
