package charm_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/charm/pydeps"
)

// project returns a minimal Python project, with more in charmcraft.yaml and more files.
func project(yaml string, more files) files {
	f := files{"charmcraft.yaml": minimalMeta + yaml, "src/charm.py": ""}
	maps.Copy(f, more)
	return f
}

func TestUnifiedProject(t *testing.T) {
	got := project(`type: charm
title: Demo
base: ubuntu@24.04
platforms: {amd64: , arm: {build-on: amd64, build-for: arm64}}
peers:
  cluster:
    interface: demo
config:
  options:
    release: &text
      default: 1.10 # stays
    other: *text
actions:
  restart:
parts: {charm: {source: .}, tools: {plugin: nil}}
`, files{
		"lib/helper.py": "", "templates/a": "",
		".venv/bin/python": "-> /usr/bin/python3", "venv/x": "", "env/pyvenv.cfg": "", "demo_amd64.charm": "",
		"src/__pycache__/a.pyc": "", ".ruff_cache/x": "", "tests/unit/x": "",
	}).deployed(t)
	equal(t, slices.Sorted(maps.Keys(got)), []string{
		".plenum-python.json", "actions.yaml", "config.yaml", "dispatch*", "lib/helper.py",
		"manifest.yaml", "metadata.yaml", "revision", "src/charm.py", "templates/a",
	})
	equal(t, got["metadata.yaml"], "display-name: Demo\nname: demo\npeers:\n    cluster:\n        interface: demo\n")
	equal(t, got["config.yaml"], "options:\n    release:\n        default: 1.10\n    other:\n        default: 1.10\n")
	equal(t, got["actions.yaml"], "restart:\n")

	c, err := got.read(t)
	must(t, err)
	equal(t, c.Manifest.Bases, []charm.Base{
		{Name: "ubuntu", Channel: "24.04", Architectures: []string{"amd64", "arm64"}},
	})
}

func TestUnifiedProjectMeansTheSame(t *testing.T) {
	const options = `options:
  a: {default: "no", description: 'true'}
  b: {default: }
  c:
    default: >
      folded
        indented

      end
  d:
    default: |2+

       kept

`
	want, err := files{"metadata.yaml": minimalMeta, "config.yaml": options, "actions.yaml": "go:"}.read(t)
	must(t, err)
	indented := strings.ReplaceAll("\n"+options, "\n", "\n  ")
	got, err := project("actions: {go: }\nconfig:"+indented, nil).read(t)
	must(t, err)
	equal(t, got, want)
}

func TestProjectBases(t *testing.T) {
	for _, yaml := range []string{
		"bases: [{name: ubuntu, channel: 22.04, architectures: [arm64]}]",
		"bases: [{build-on: [{name: a, channel: b}], " +
			"run-on: [{name: ubuntu, channel: 22.04, architectures: [arm64]}]}]",
		"platforms:\n  ubuntu@22.04:arm64:",
	} {
		c, err := project(yaml, nil).read(t)
		must(t, err)
		equal(t, c.Manifest.Bases, []charm.Base{{Name: "ubuntu", Channel: "22.04", Architectures: []string{"arm64"}}})
	}
}

func TestWhatIsGenerated(t *testing.T) {
	for _, test := range []struct {
		source files
		want   []string
	}{
		{files{"charmcraft.yaml": "type: charm", "metadata.yaml": minimalMeta, "src/charm.py": ""},
			[]string{pydeps.SpecFile, "dispatch*", "manifest.yaml"}},
		{files{"metadata.yaml": minimalMeta, "src/charm.py": ""},
			[]string{pydeps.SpecFile, "dispatch*", "manifest.yaml"}},
		{project("", files{"dispatch*": "mine"}), []string{pydeps.SpecFile, "manifest.yaml", "metadata.yaml"}},
		{files{"charmcraft.yaml": minimalMeta, "hooks/install*": ""}, []string{"manifest.yaml", "metadata.yaml"}},
		{files{"metadata.yaml": minimalMeta, "src/charm.py": "", "dispatch*": "", "venv/ops.py": ""}, nil},
	} {
		got := test.source.deployed(t)
		delete(got, "revision")
		delete(test.source, "charmcraft.yaml")
		for name, content := range test.source {
			if kept, ok := got[name]; !ok || kept != content {
				t.Errorf("%s was not kept", name)
			}
			delete(got, name)
		}
		equal(t, slices.Sorted(maps.Keys(got)), test.want)
	}
}

const (
	uvProject = `[project]
dependencies = ["ops~=3.0", "my-lib"]
[tool.uv.sources]
my-lib = {git = "https://example.com/lib"}
`
	library = "PYDEPS = [\n  'cosl',  # it's \"new\"\n  \"pydantic[email]>=2\",\n]\nOTHER = ['x']\n"
)

func TestProjectDependencies(t *testing.T) {
	for name, test := range map[string]struct {
		source files
		want   pydeps.Spec
	}{
		"requirements": {
			source: project("parts: {charm: {charm-binary-python-packages: [psycopg]}}", files{
				"requirements.txt": "\ufeffops  # -r no.txt\r\n-r req/more.txt\r\n" +
					"x @ https://example.com/x.whl\r\n./vendor/a[b]\r\n",
				"req/more.txt": "--constraint=pins.txt\n-r ../requirements.txt\nwheels/w.whl",
				"req/pins.txt": "", "wheels/w.whl": "", "wheels/unused.whl": "", "vendor/a/setup.py": "",
				"vendor/ab":              "",
				"pyproject.toml":         uvProject,
				"lib/charms/db/v0/db.py": library,
			}),
			want: pydeps.Spec{
				Requirements:     []string{"cosl", "psycopg", "pydantic[email]>=2"},
				RequirementFiles: []string{"requirements.txt"},
				Inputs: []string{
					"req/more.txt", "req/pins.txt", "requirements.txt", "vendor/a/setup.py", "wheels/w.whl",
				},
			},
		},
		"hashes": {
			source: project("", files{
				"requirements.txt": "ops==3 \\\n --hash=sha256:00", "lib/charms/db/v0/db.py": library,
			}),
			want: pydeps.Spec{RequirementFiles: []string{"requirements.txt"}, Inputs: []string{"requirements.txt"}},
		},
		"pyproject": {
			source: project("", files{"pyproject.toml": "[project]\ndependencies = ['ops']"}),
			want:   pydeps.Spec{Requirements: []string{"ops"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := test.source.deployed(t)
			var spec pydeps.Spec
			must(t, json.Unmarshal([]byte(got[pydeps.SpecFile]), &spec))
			test.want.Version = pydeps.SpecVersion
			equal(t, spec, test.want)
		})
	}
}

func TestBrokenProjects(t *testing.T) {
	for want, source := range map[string]files{

		"charmcraft.yaml:4: config.options.n.type: expected": project("config:\n  options:\n    n: {type: x}", nil),

		"charmcraft.yaml:2: containers.web: this is a Kuber": project("containers: {web: }", nil),
		"charmcraft.yaml:2: actions.X: not a valid":          project("actions: {X: }", nil),
		`type: expected charm, got "bundle"`:                 project("type: bundle", nil),
		"expected a base such as ubuntu@24.04":               project("base: noble", nil),

		"there is also a file config.yaml": project("config: {options: }", files{"config.yaml": ""}),

		"there is also a file metadata.yaml": project("peers: {a: b}", files{"metadata.yaml": minimalMeta}),

		`the "reactive" plugin needs a build`: project("parts: {charm: {plugin: reactive}}", nil),

		"lib/charms/my_db/v1/client.py is missing": project("charm-libs: [{lib: my-db.client, version: '1.2'}]", nil),

		"nothing to run: there is no src/charm.py": {"charmcraft.yaml": minimalMeta},

		"requirements.txt:2: more.txt: file does not exist": project("", files{"requirements.txt": "ops\n-r more.txt"}),

		`requirements.txt:1: "../common" is outside the charm`: project("", files{"requirements.txt": "../common"}),
		"requirements.txt:1: an editable requirement":          project("", files{"requirements.txt": "-e ."}),

		"pyproject.toml:2: ": project("", files{"pyproject.toml": "[project]\ndependencies = ops"}),

		`no poetry.lock; run "poetry lock"`: project("", files{"pyproject.toml": "[tool.poetry.dependencies]"}),

		`.jujuignore re-includes "venv"`: project("", files{".jujuignore": "!venv", "venv/x": ""}),
	} {
		_, err := source.read(t)
		wantError(t, err, want)
	}
}
