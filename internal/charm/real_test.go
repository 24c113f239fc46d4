//go:build real

package charm_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/charm/pydeps"
)

const opsCharm = `import ops
import greeting

class Demo(ops.CharmBase):
    def __init__(self, framework):
        super().__init__(framework)
        framework.observe(self.on.install, self.install)

    def install(self, event):
        print(greeting.TEXT, self.meta.name, *self.meta.actions, *self.meta.config, ops.__version__)

ops.main(Demo)
`

// runInstallHook deploys source into unit and runs its install hook, with hook
// tools that do nothing and with no python3 on PATH.
func runInstallHook(t *testing.T, source files, unit pydeps.Config) string {
	t.Helper()
	must(t, charm.Deploy(source.pack(t), unit.CharmDir, 0))
	must(t, pydeps.Install(t.Context(), unit))
	hook := exec.CommandContext(t.Context(), filepath.Join(unit.CharmDir, "dispatch"))
	hook.Dir = unit.CharmDir
	hook.Env = []string{
		"PATH=" + files{"juju-log*": "#!/bin/sh\n", "is-leader*": "#!/bin/sh\necho false\n"}.dir(t),
		"JUJU_DISPATCH_PATH=hooks/install", "JUJU_VERSION=3.6.8", "JUJU_CHARM_DIR=" + unit.CharmDir,
		"JUJU_UNIT_NAME=demo/0", "JUJU_MODEL_NAME=default", "JUJU_MODEL_UUID=0",
	}
	output, err := hook.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return strings.TrimSpace(string(output))
}

func TestRealOpsProject(t *testing.T) {
	for name, dependencies := range map[string]files{
		"requirements": {"requirements.txt": "\ufeffops==3.1.0\r\n"},
		"pyproject":    {"pyproject.toml": "[project]\ndependencies = ['ops==3.1.0']"},
	} {
		t.Run(name, func(t *testing.T) {
			source := project("config: {options: {port: {type: int}}}\nactions: {restart: {description: x}}",
				dependencies)
			source["src/charm.py"] = opsCharm
			source["lib/greeting.py"] = "TEXT = 'one'"
			source["pip.py"] = "raise SystemExit('not pip')"
			source[".python-version"] = "2.1"
			installs := 0
			unit := pydeps.Config{
				CharmDir: filepath.Join(t.TempDir(), "unit 0"),
				CacheDir: filepath.Join(t.TempDir(), "the cache"),
				Logf:     func(string, ...any) { installs++ },
			}
			equal(t, runInstallHook(t, source, unit), "one demo restart port 3.1.0")

			source["lib/greeting.py"] = "TEXT = 'two'"
			equal(t, runInstallHook(t, source, unit), "two demo restart port 3.1.0")
			equal(t, installs, 1)

			// No hook imports this module, so only the install can have compiled it.
			compiled, err := filepath.Glob(filepath.Join(unit.CharmDir, "venv/ops/__pycache__/testing.*.pyc"))
			must(t, err)
			equal(t, len(compiled), 1)
		})
	}
}

func TestRealPipErrors(t *testing.T) {
	unit := pydeps.Config{CharmDir: t.TempDir(), CacheDir: t.TempDir(), Env: []string{"PIP_NO_INDEX=1"}}
	must(t, charm.Deploy(project("", files{"requirements.txt": "ops==0.0.0.1"}).pack(t), unit.CharmDir, 0))
	wantError(t, pydeps.Install(t.Context(), unit), "No matching distribution found for ops==0.0.0.1")

	bare := t.TempDir()
	must(t, exec.CommandContext(t.Context(), "python3", "-m", "venv", "--without-pip", bare).Run())
	t.Setenv("PATH", filepath.Join(bare, "bin")+":"+os.Getenv("PATH"))
	wantError(t, pydeps.Install(t.Context(), unit), "has no pip; install python3-pip")
}
