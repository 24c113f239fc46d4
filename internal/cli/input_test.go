package cli

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/client/home"
)

// writeFiles makes executable files in a new working directory.
func writeFiles(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for path, text := range files {
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(text), 0o700))
	}
}

// wantFailure runs a command line that must fail with an error that has the given text.
func wantFailure(t *testing.T, line, want string) {
	t.Helper()
	var out, errOut strings.Builder
	code := Run(t.Context(), New(), strings.Fields(line), strings.NewReader(""), &out, &errOut)
	_, text, _ := strings.Cut(errOut.String(), "ERROR ")
	if code == 0 || out.Len() > 0 || !strings.Contains(text, want) {
		t.Errorf("plenum %s: exit code %d, output %q, error %q; want an error with %q", line, code, &out, &errOut, want)
	}
}

// The controller has no address, so each of these is refused before anything is sent.
func TestBadInput(t *testing.T) {
	h := home.Home(t.TempDir())
	t.Setenv("PLENUM_HOME", string(h))
	wantFailure(t, "status", "plenum bootstrap local")
	must(t, h.Save(home.Controller{
		Name: "c", UUID: "u", Models: map[string]string{"default": "m"}, CurrentModel: "default",
	}, true))
	writeFiles(t, map[string]string{
		"web/metadata.yaml": "name: web\n", "web/dispatch": "#!/bin/sh\n",
		"web/config.yaml": "options: {port: {type: int}}\n",
		"sub/metadata.yaml": "name: sub\nsubordinate: true\n" +
			"requires: {host: {interface: juju-info, scope: container}}\n",
		"sub/dispatch": "#!/bin/sh\n",
		"binary":       "\xff\xfe", "list.yaml": "[1]", "loop.yaml": "a: &a [*a]",
	})
	for line, want := range map[string]string{
		"deploy":                                           "usage: plenum deploy CHARM",
		"deploy ./missing":                                 "./missing",
		"deploy ./web Web":                                 `invalid application name "Web"`,
		"deploy ./web --config prot=1":                     `"prot"`,
		"deploy ./web --config port=x":                     `"port"`,
		"deploy ./web --config port":                       "expected KEY=VALUE or a YAML file",
		"deploy ./web --config port=@binary":               "not UTF-8",
		"deploy ./web --channel edge":                      "they are for a name on the hub",
		"deploy kettle-7":                                  "use kettle with --revision 7",
		"deploy cs:~me/kettle":                             "charm store, which has closed",
		"deploy kettle --revision -2":                      "cannot be negative",
		"deploy kettle --series zesty":                     "unknown series",
		"deploy kettle --series noble --base ubuntu@24.04": "either --series or --base",
		"add-model m --config charmhub-url=hub.example":    "or a directory that exists",
		"deploy ./web --chanel edge":                       "unknown flag: --chanel",
		"deploy ./web --dry-run":                           "only for a bundle",
		"deploy list.yaml web":                             "cannot give a NAME",
		"deploy ./web -n -1":                               "negative",
		"deploy ./web --to lxd:0":                          "containers inside machines are not supported",
		"deploy ./web --to 0,1":                            "2 machines for 1 unit",
		"deploy ./sub -n 2":                                "subordinate",
		"config web a=1 b":                                 `expected KEY=VALUE, got "b"`,
		"config web a=1 --reset a":                         "both set and reset",
		"refresh web --path . --revision 1":                "only one of --path, --switch and --revision",
		"refresh web --switch ./web --channel edge":        "they are for a name on the hub",
		"remove-unit web":                                  "invalid unit name",
		"resolved":                                         "--all",
		"run web backup":                                   "invalid unit name",
		"run web/0 a=1":                                    "name the action",
		"run web/0 go --params list.yaml":                  "expected a mapping",
		"run web/0 go a..b=1":                              "KEY=VALUE",
		"run web/0 go --params loop.yaml":                  "loop.yaml:1: nested deeper",
		"config web --file list.yaml":                      "list.yaml:1: expected a mapping",
		"config web motd=@/dev/zero":                       "larger than the limit of 16 MiB",
		"exec ls":                                          "choose where",
		"debug-log --level LOUD":                           "invalid level",
		"status --format xml":                              "one of tabular, json, yaml",
		"status -m other:default":                          `controller "other" not found`,
		"engine why web/0":                                 "there are: model, controller",
		"engine why controller":                            "not running",
		"destroy-controller c":                             "not confirmed",
		"destroy-controller .. --no-prompt":                "invalid controller name",
	} {
		wantFailure(t, line, want)
	}
}

func TestFailedBootstrapLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PLENUM_HOME", dir)
	writeFiles(t, map[string]string{
		"refuses":  "#!/bin/sh\necho 'ERROR no such cloud' >&2; exit 1\n",
		"dies":     "#!/bin/sh\nmkdir -p \"$3/store\"; kill -9 $$\n",
		"stranger": "#!/bin/sh\necho hello\n",
	})
	for binary, want := range map[string]string{
		"refuses": `cannot bootstrap "cloud": no such cloud`, "dies": "killed", "stranger": "is not a plenumd",
		"missing": "cannot use the agent binary",
	} {
		wantFailure(t, "bootstrap cloud --agent-binary "+binary, want)
		if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
			t.Errorf("%s left %v, %v", binary, left, err)
		}
	}
}

func TestSettings(t *testing.T) {
	writeFiles(t, map[string]string{"web.yaml": "web:\n  a: file\n  version: 1.10\n", "motd": "two\nlines\n"})
	got, err := console{}.readSettings("web", []string{"a=x=y", "web.yaml", "motd=@motd", "empty="})
	must(t, err)
	same(t, got, map[string]string{"a": "x=y", "version": "1.10", "motd": "two\nlines\n", "empty": ""})
}

func TestEmptySettingsFileWarns(t *testing.T) {
	writeFiles(t, map[string]string{"empty.yaml": ""})
	var warnings strings.Builder
	got, err := console{err: &warnings}.readSettings("web", []string{"empty.yaml"})
	must(t, err)
	same(t, got, map[string]string{})
	same(t, warnings.String(), "WARNING empty.yaml has no settings\n")
}

func TestParameters(t *testing.T) {
	const file = "n: 3\nday: 2026-01-02\nto: {dir: /a, mode: 'no'}\n"
	for _, test := range []struct {
		pairs     string
		asStrings bool
		want      string
	}{
		{"to.dir=/b n=9007199254740993 ok=yes list=[1,a] none= text='1'", false,
			`{"day":"2026-01-02","list":[1,"a"],"n":9007199254740993,"none":"",` +
				`"ok":true,"text":"1","to":{"dir":"/b","mode":"no"}}`},
		{"n.inner=4 to=[", true, `{"day":"2026-01-02","n":{"inner":"4"},"to":"["}`},
	} {
		c := console{in: strings.NewReader(file)}
		values, err := c.readParameters("-", strings.Fields(test.pairs), test.asStrings)
		must(t, err)
		got, err := json.Marshal(values)
		must(t, err)
		same(t, string(got), test.want)
	}
}

func TestShellLine(t *testing.T) {
	line := shellLine([]string{"printf", "[%s]", "a b", "", "it's", "$HOME;", "*"})
	got, err := exec.CommandContext(t.Context(), "sh", "-c", line).Output()
	must(t, err)
	same(t, string(got), "[a b][][it's][$HOME;][*]")
}

func TestLogQuery(t *testing.T) {
	for _, test := range []struct {
		filter   logFilter
		given    []string
		terminal bool
		want     string
	}{
		{logFilter{}, nil, true, "backlog=10"},
		{logFilter{}, nil, false, "noTail=true&replay=true"},
		{logFilter{}, []string{"limit"}, true, "noTail=true&replay=true"},
		{logFilter{limit: 5}, []string{"limit"}, true, "backlog=5&noTail=true"},
		{logFilter{tail: true}, []string{"lines"}, false, "backlog=0"},
		{logFilter{replay: true, level: "warn", include: []string{"my-db/0", "1"}}, nil, true,
			"includeEntity=unit-my-db-0&includeEntity=machine-1&level=WARNING&replay=true"},
	} {
		query, err := test.filter.query(func(flag string) bool { return slices.Contains(test.given, flag) },
			test.terminal)
		must(t, err)
		same(t, query.Encode(), test.want)
	}
}
