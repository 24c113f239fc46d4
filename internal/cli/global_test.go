package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/version"
)

func TestVersionsUnderEachName(t *testing.T) {
	r := newCommandRig(t)
	binary := r.run("juju version").out
	if !regexp.MustCompile(`^3\.6\.0-(ubuntu|centos|genericlinux)-` + runtime.GOARCH + "\n$").MatchString(binary) {
		t.Errorf("the version is %q", binary)
	}
	if got := r.run("juju --version").out; got != binary {
		t.Errorf("--version gives %q", got)
	}
	r.wantJSON("juju version", "%q", strings.TrimSpace(binary))
	r.run("juju version --all", "version: "+binary, "compiler: gc\n")
	r.run("plenum version", "plenum "+version.Current+" (compatible with Juju 3.6.0)")

	for name, want := range map[string]string{"juju": "3.6.0", "plenum": version.Current} {
		r.run(name+" status", want)
		r.run(name+" status --format json", `"version":"`+want+`"`)
		r.run(name+" show-model", "agent-version: "+want)
		r.run(name+" models --format yaml", "agent-version: "+want)
		r.run(name+" model-config agent-version", want)
	}
}

func TestGlobalFlags(t *testing.T) {
	r := newCommandRig(t)
	for line, want := range map[string]string{
		"add-model a --no-switch":                        `^Added model "a"`,
		"-q add-model b --no-switch":                     `^$`,
		"add-model c --no-switch --quiet -B":             `^$`,
		"-q model-config novel=1":                        `^WARNING `,
		"--verbose status":                               `Using the model "default"`,
		"status --show-log":                              `INFO  plenum.api logging in as admin at [^\n]*\n$`,
		"--debug status":                                 `DEBUG plenum.api Client.FullStatus took`,
		"--logging-config plenum.api=DEBUG status":       `DEBUG plenum.api`,
		"status --debug --logging-config <root>=WARNING": `^$`,
	} {
		if got := r.run("plenum " + line); !regexp.MustCompile(want).MatchString(got.err) {
			t.Errorf("%s: the error output is %q, want %s", line, got.err, want)
		}
	}
	t.Setenv(loggingConfigVariable, "plenum.api=DEBUG")
	if plain, logged := r.run("plenum show-model"), r.run("plenum show-model --show-log"); plain.err != "" ||
		plain.out != logged.out || !strings.Contains(logged.err, "DEBUG") {
		t.Errorf("got %+v, and with --show-log %+v", plain, logged)
	}
	r.fail("plenum -q status --verbose", 2, "ERROR cannot use --quiet with --verbose")
	r.fail("plenum status --logging-config x=LOUD", 2, "LOUD")
	r.fail("plenum -q status -m missing", 1, "ERROR model")
}

func TestOutputFlag(t *testing.T) {
	for _, cmd := range tree(New()) {
		if cmd.Flags().Lookup("format") != nil && cmd.Flags().ShorthandLookup("o") == nil {
			t.Errorf("%s has --format but no -o", cmd.CommandPath())
		}
	}
	r := newCommandRig(t)
	writeFiles(t, map[string]string{"old": "a longer text than the result"})
	wantFile := func(path, want string) {
		t.Helper()
		if got, err := os.ReadFile(path); err != nil || string(got) != want {
			t.Errorf("%s has %q (%v), want %q", path, got, err, want)
		}
	}
	r.fail("plenum model-config missing -o old", 1, "not found")
	wantFile("old", "a longer text than the result")
	r.fail("plenum model-config missing -o new", 1, "not found")
	if _, err := os.Stat("new"); err == nil {
		t.Error("a failure has left a file")
	}
	for _, path := range []string{"old", "new"} {
		if got := r.run("plenum model-config name --output " + path); got.out != "" {
			t.Errorf("the standard output is %q", got.out)
		}
		wantFile(path, "default\n")
	}
	r.fail("plenum model-config novel=1 -o no/such", 1, "cannot write the result")
	r.fail("plenum model-config novel", 1, "not found")
}

func TestColor(t *testing.T) {
	r := newCommandRig(t)
	r.Deploy("web", 1)
	escapes := regexp.MustCompile(`\x1b\[\d+m`)
	for _, line := range []string{"model-config", "model-config --format json", "config web"} {
		plain, colored := r.run("plenum "+line+" --no-color").out, r.run("plenum "+line+" --color").out
		if colored == plain || escapes.ReplaceAllString(colored, "") != plain {
			t.Errorf("%s: got %q, and with --color %q", line, plain, colored)
		}
	}
	r.run("plenum status --color", yellow.apply("allocating"), bold.apply("Unit"))
	r.fail("plenum status --color --no-color", 2, "cannot use --color with --no-color")
}

func TestAliases(t *testing.T) {
	r := newCommandRig(t)
	const file = "\ufeffmc = model-config\r\n# a comment\r\n\r\nnonsense\r\nmodels=models --format=json"
	must(t, os.WriteFile(filepath.Join(string(r.home), "aliases"), []byte(file), 0o600))
	got := r.run("plenum --logging-config <root>=ERROR -q mc name", "default\n")
	if !strings.Contains(got.err, `aliases:4: skipped "nonsense"`) {
		t.Errorf("the error output is %q", got.err)
	}
	r.run("plenum models", `{"models":`)
	r.run("plenum models --no-alias", "Model  ")
	r.fail("plenum --no-alias mc", 1, "unknown command")
	r.fail("plenum model-config mc", 1, `setting "mc" not found`)
}
