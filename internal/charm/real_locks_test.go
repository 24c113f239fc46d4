//go:build real

package charm_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/charm/pydeps"
)

// index is a package index on loopback. Each package has one module, whose ORIGIN is the index's name.
type index struct {
	name, url string

	mu       sync.Mutex
	wheels   map[string][]byte
	requests int
}

func newIndex(t *testing.T, name string, packages ...string) *index {
	x := &index{name: name, wheels: map[string][]byte{}}
	for _, p := range packages {
		x.publish(t, p, "1.0", "py3-none-any", name)
	}
	server := httptest.NewServer(x)
	t.Cleanup(server.Close)
	x.url = server.URL + "/simple"
	return x
}

func (x *index) publish(t *testing.T, name, version, tag, origin string) {
	info := name + "-" + version + ".dist-info/"
	metadata := fmt.Appendf(nil, "Metadata-Version: 2.1\nName: %s\nVersion: %s\n", name, version)
	var wheel bytes.Buffer
	archive := zip.NewWriter(&wheel)
	must(t, archive.AddFS(fstest.MapFS{
		name + ".py":              {Data: fmt.Appendf(nil, "ORIGIN = %q\ndef main(): print(ORIGIN)\n", origin)},
		info + "METADATA":         {Data: metadata},
		info + "WHEEL":            {Data: []byte("Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: " + tag + "\n")},
		info + "entry_points.txt": {Data: fmt.Appendf(nil, "[console_scripts]\n%s = %[1]s:main\n", name)},
		info + "RECORD":           {},
	}))
	must(t, archive.Close())
	x.mu.Lock()
	defer x.mu.Unlock()
	x.wheels[name+"-"+version+"-"+tag+".whl"] = wheel.Bytes()
}

func (x *index) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.requests++
	name := filepath.Base(r.URL.Path)
	if wheel, ok := x.wheels[name]; ok {
		_, _ = w.Write(wheel)
		return
	}
	var page string
	for file, wheel := range x.wheels {
		if strings.HasPrefix(file, name+"-") {
			page += fmt.Sprintf(`<a href="/files/%s#sha256=%x">%[1]s</a>`, file, sha256.Sum256(wheel))
		}
	}
	if page == "" {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/html")
	_, _ = io.WriteString(w, "<!DOCTYPE html>"+page)
}

func (x *index) requestCount() int {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.requests
}

// localPackage returns a package in dir that builds with nothing from an index.
func localPackage(dir, name, origin string) files {
	return files{
		dir + "/pyproject.toml": "[project]\nname = '" + name + "'\nversion = '1.0'\n" +
			"[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n",
		dir + "/" + name + ".py": fmt.Sprintf("ORIGIN = %q", origin),
		dir + "/backend.py": strings.ReplaceAll(`import zipfile
def build_wheel(directory, *_, **__):
    with zipfile.ZipFile(directory + "/NAME-1.0-py3-none-any.whl", "w") as z:
        z.write("NAME.py")
        z.writestr("NAME-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: NAME\nVersion: 1.0\n")
        z.writestr("NAME-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        z.writestr("NAME-1.0.dist-info/RECORD", "")
    return "NAME-1.0-py3-none-any.whl"
`, "NAME", name),
	}
}

// gitPackage returns the URL of a repository, with the package "fromgit" in its directory py.
func gitPackage(t *testing.T) string {
	dir := t.TempDir()
	localPackage("py", "fromgit", "git").writeTo(t, dir)
	runIn(t, dir, "sh", "-c",
		"git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm test")
	return "file://localhost" + dir
}

func runIn(t *testing.T, dir, command string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "POETRY_KEYRING_ENABLED=false", "POETRY_CACHE_DIR="+t.TempDir(),
		"POETRY_VIRTUALENVS_IN_PROJECT=false", "POETRY_VIRTUALENVS_OPTIONS_NO_PIP=true", "UV_NO_CACHE=1")
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	return strings.TrimSpace(string(output))
}

// printOrigins is a charm that prints where each of the packages that it has came from.
const printOrigins = `import importlib, importlib.util, sys
assert sys.prefix != sys.base_prefix
for name in "public private sibling bypath fromgit helper extra devtool windows".split():
    if importlib.util.find_spec(name):
        print(name + ":" + importlib.import_module(name).ORIGIN, end=" ")
`

// monorepo is a repository with a charm in charms/demo, and a machine to run it on.
type monorepo struct {
	*testing.T
	top, dir string
	packer   charm.Packer
	warnings []string

	// strangers is the machine's default index, on which every name is taken.
	strangers *index
	unit      pydeps.Config
	installs  int
}

func newMonorepo(t *testing.T, part string, more ...files) *monorepo {
	all := files{
		".git/":                       "",
		"charms/demo/charmcraft.yaml": minimalMeta + "parts:\n  code: " + part,
		"charms/demo/src/charm.py":    printOrigins,
	}
	for _, f := range more {
		maps.Copy(all, f)
	}
	m := &monorepo{T: t, top: all.dir(t)}
	m.dir = filepath.Join(m.top, "charms/demo")
	tools, err := filepath.Abs("../../bin/tools/locks")
	must(t, err)
	m.packer = charm.Packer{ToolDir: tools, Warnf: func(format string, args ...any) {
		m.warnings = append(m.warnings, fmt.Sprintf(format, args...))
	}}
	m.strangers = newIndex(t, "stranger", "public", "private", "sibling", "bypath", "fromgit", "helper", "extra")
	m.unit = pydeps.Config{
		CharmDir: t.TempDir(), CacheDir: filepath.Join(t.TempDir(), "the cache"),
		Env:  []string{"PIP_INDEX_URL=" + m.strangers.url, "PIP_NO_CACHE_DIR=1"},
		Logf: func(string, ...any) { m.installs++ },
	}
	return m
}

// tool returns the path of uv or poetry. If it is not on PATH, packing a project for it installs it.
func (m *monorepo) tool(name string) string {
	broken := project("parts: {"+name+": }", files{"pyproject.toml": "[project]\nname = 'x'", name + ".lock": "?"})
	_, err := m.packer.Pack(m.Context(), broken.dir(m), io.Discard)
	wantError(m, err, name+" export")
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	return filepath.Join(m.packer.ToolDir, name, "venv/bin", name)
}

// pack returns an archive, and checks that packing leaves the repository as it was.
func (m *monorepo) pack() string {
	m.Helper()
	before := list(m, m.top)
	var archive bytes.Buffer
	_, err := m.packer.Pack(m.Context(), m.dir, &archive)
	must(m, err)
	equal(m, list(m, m.top), before)
	return saveArchive(m, archive.Bytes())
}

// run deploys the charm while the repository is out of reach, as it is on another host.
func (m *monorepo) run() (string, error) {
	m.Helper()
	must(m, charm.Deploy(m.pack(), m.unit.CharmDir, 0))
	must(m, os.Rename(m.top, m.top+".away"))
	defer func() { must(m, os.Rename(m.top+".away", m.top)) }()
	if err := pydeps.Install(m.Context(), m.unit); err != nil {
		return "", err
	}
	return runIn(m.T, m.unit.CharmDir, "./dispatch"), nil
}

func (m *monorepo) wantOutput(want string) {
	m.Helper()
	got, err := m.run()
	must(m, err)
	equal(m, got, want)
}

func (m *monorepo) edit(name, from, to string) {
	m.Helper()
	text, err := os.ReadFile(filepath.Join(m.top, name))
	must(m, err)
	if !bytes.Contains(text, []byte(from)) {
		m.Fatalf("%s does not have %q:\n%s", name, from, text)
	}
	files{name: strings.Replace(string(text), from, to, 1)}.writeTo(m, m.top)
}

// wantRefusalOnAnEarlierAgent runs the charm in a plain directory of packages, which lacks its local ones.
func (m *monorepo) wantRefusalOnAnEarlierAgent() {
	m.Helper()
	must(m, os.Remove(filepath.Join(m.unit.CharmDir, "venv/pyvenv.cfg")))
	equal(m, runIn(m.T, m.unit.CharmDir, "sh", "-c", "! ./dispatch"),
		"this agent cannot install the charm's dependencies; upgrade the model")
}

// wantRefreshesAndHashes checks what is the same for both tools, given a charm that has just run.
func (m *monorepo) wantRefreshesAndHashes(want string, own *index) {
	m.Helper()
	equal(m, runIn(m.T, "/", filepath.Join(m.unit.CharmDir, "venv/bin/private")), "own")
	m.edit("charms/demo/src/charm.py", "import", "print('new', end=' '); import")
	m.wantOutput("new " + want)
	equal(m, m.installs, 1)

	m.edit("libs/bypath/bypath.py", "repo", "edited")
	m.wantOutput("new " + strings.Replace(want, "bypath:repo", "bypath:edited", 1))

	own.publish(m.T, "private", "1.0", "py3-none-any", "replaced")
	m.unit.CacheDir = m.TempDir()
	_, err := m.run()
	wantError(m, err, "DO NOT MATCH THE HASHES")
	equal(m, m.strangers.requestCount(), 0)
	equal(m, m.warnings, nil)
}

func TestRealUVWorkspace(t *testing.T) {
	t.Parallel()
	public := newIndex(t, "public", "public", "private", "helper", "extra", "devtool", "windows")
	own := newIndex(t, "own", "private")
	public.publish(t, "public", "1.0", "py3-none-win_amd64", "windows")
	m := newMonorepo(t,
		"{plugin: uv, source: ../.., source-subdir: charms/demo, uv-groups: [libs], uv-extras: [more]}",
		localPackage("pkgs/sibling", "sibling", "repo"), localPackage("libs/bypath", "bypath", "repo"), files{
			"pyproject.toml": fmt.Sprintf(`[tool.uv]
workspace = {members = ["charms/*", "pkgs/*"]}
index = [{name = "own", url = %q, explicit = true}, {url = %q, default = true}]
[tool.uv.sources]
private = {index = "own"}
sibling = {workspace = true}
bypath = {path = "libs/bypath"}
fromgit = {git = %q, subdirectory = "py"}
`, own.url, public.url, gitPackage(t)),
			"charms/demo/pyproject.toml": `[project]
name = "demo"
version = "0"
requires-python = ">=3.8"
dependencies = ["public", "private", "sibling", "bypath", "fromgit", "windows; sys_platform == 'win32'"]
optional-dependencies = {more = ["extra"]}
[dependency-groups]
libs = ["helper"]
dev = ["devtool"]
`,
			"charms/other/pyproject.toml": "[project]\nname = 'other'\nversion = '0'\ndependencies = ['devtool']",
		})
	uv := m.tool("uv")
	const want = "public:public private:own sibling:repo bypath:repo fromgit:git helper:public extra:public"

	t.Log("With no lock file, uv still follows the workspace's sources.")
	m.wantOutput(want)
	equal(t, len(m.warnings), 1)
	m.warnings, m.installs, m.unit.CacheDir = nil, 0, t.TempDir()

	runIn(t, m.top, uv, "lock")
	m.edit("uv.lock", "[[package]]", strings.Repeat("# "+strings.Repeat("x", 97)+"\n", 50_000)+"[[package]]")
	m.wantOutput(want)
	m.wantRefreshesAndHashes(want, own)

	m.edit("uv.lock", `requires-python = ">=3.8"`, `requires-python = ">=3.99"`)
	_, err := m.run()
	wantError(t, err, "the project is locked for Python >=3.99")

	t.Log("With no repository, nothing outside the charm is packed.")
	must(t, os.Remove(filepath.Join(m.top, ".git")))
	_, err = m.packer.Pack(t.Context(), m.dir, io.Discard)
	wantError(t, err, "libs/bypath is outside the charm's directory")
}

func TestRealPoetryWithItsOwnIndex(t *testing.T) {
	t.Parallel()
	public := newIndex(t, "public", "public", "private", "helper", "devtool")
	own := newIndex(t, "own", "private")
	m := newMonorepo(t,
		"{plugin: poetry, source: ., poetry-export-extra-args: [--only, 'main,libs', --without-hashes]}",
		localPackage("libs/bypath", "bypath", "repo"), files{"charms/demo/pyproject.toml": fmt.Sprintf(`[tool.poetry]
package-mode = false
source = [{name = "public", url = %q}, {name = "own", url = %q, priority = "explicit"}]
group.libs.dependencies = {helper = "*"}
group.dev.dependencies = {devtool = "*"}
[tool.poetry.dependencies]
python = "^3.8"
public = "*"
private = {version = "*", source = "own"}
bypath = {path = "../../libs/bypath", develop = true}
fromgit = {git = %q, subdirectory = "py"}
`, public.url, own.url, gitPackage(t))})
	runIn(t, m.dir, m.tool("poetry"), "lock", "--no-cache")
	const want = "public:public private:own bypath:repo fromgit:git helper:public"
	m.wantOutput(want)
	m.wantRefreshesAndHashes(want, own)
}

func TestRealPoetryWithTheDefaultIndex(t *testing.T) {
	t.Parallel()
	m := newMonorepo(t, "{plugin: poetry, source: ., poetry-with: [libs]}",
		localPackage("libs/bypath", "bypath", "repo"), localPackage("libs/sibling", "sibling", "repo"), files{
			"charms/demo/src/charm.py": printOrigins + "import six; print(six.__version__)",
			"charms/demo/pyproject.toml": fmt.Sprintf(`[tool.poetry]
package-mode = false
group.libs.dependencies = {sibling = {path = "../../libs/sibling"}}
[tool.poetry.dependencies]
python = "^3.10"
six = "1.16.0"
bypath = {path = "../../libs/bypath", develop = true}
fromgit = {git = %q, subdirectory = "py"}
`, gitPackage(t)),
		})
	runIn(t, m.dir, m.tool("poetry"), "lock", "--no-cache")
	strangers := m.unit.Env
	m.unit.Env = nil
	m.wantOutput("sibling:repo bypath:repo fromgit:git 1.16.0")
	m.wantRefusalOnAnEarlierAgent()

	t.Log("The machine's index stands in for the default one only if it has the same files.")
	m.strangers.publish(t, "six", "1.16.0", "py2.py3-none-any", "stranger")
	m.unit.Env, m.unit.CacheDir = strangers, t.TempDir()
	_, err := m.run()
	wantError(t, err, "DO NOT MATCH THE HASHES")

	t.Log("A lock file that is out of date is refused.")
	m.edit("charms/demo/pyproject.toml", "1.16.0", "1.17.0")
	_, err = m.packer.Pack(t.Context(), m.dir, io.Discard)
	wantError(t, err, "poetry lock")
}

func TestRealRequirementsInAMonorepo(t *testing.T) {
	t.Parallel()
	m := newMonorepo(t, "{plugin: charm, source: .}", localPackage("libs/bypath", "bypath", "repo"), files{
		"charms/demo/requirements.txt": "-r ../../common.txt\n../../libs/bypath\n",
		"common.txt":                   "public",
	})
	m.wantOutput("public:stranger bypath:repo")
}

func TestRealToolOnPath(t *testing.T) {
	m := newMonorepo(t, "{plugin: uv}", localPackage("libs/bypath", "bypath", "repo"), files{
		"charms/demo/pyproject.toml": "[project]\nname = 'demo'\nversion = '0'\ndependencies = ['bypath']\n" +
			"[tool.uv.sources]\nbypath = {path = '../../libs/bypath'}",
	})
	uv := m.tool("uv")
	runIn(t, m.dir, uv, "lock")
	path, installed := os.Getenv("PATH"), m.packer.ToolDir

	m.packer.ToolDir = t.TempDir()
	t.Setenv("PATH", files{"uv": "-> " + uv}.dir(t)+":"+path)
	m.wantOutput("bypath:repo")
	equal(t, list(t, m.packer.ToolDir), files{})

	t.Log("A tool that is too old is passed over.")
	m.packer.ToolDir = installed
	t.Setenv("PATH", files{"uv*": "#!/bin/sh\necho unknown command >&2; exit 2"}.dir(t)+":"+path)
	m.wantOutput("bypath:repo")
}
