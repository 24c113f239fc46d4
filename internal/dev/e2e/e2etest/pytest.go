package e2etest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
)

// Pytest returns pytest, set to run in this home with the given arguments.
func (c *Controller) Pytest(ctx context.Context, args ...string) *exec.Cmd {
	c.t.Helper()
	return c.Python(ctx, append([]string{
		"-m", "pytest",
		"--config-file", Source("internal", "dev", "e2e", "clients", "pytest.ini"),
		"--basetemp", filepath.Join(c.Scratch, "pytest"),
	}, args...)...)
}

// Python returns Python, set to run in this home with the given arguments. It has the
// clients of internal/dev/e2e/clients/requirements.txt, and the programs are on its PATH.
func (c *Controller) Python(ctx context.Context, args ...string) *exec.Cmd {
	c.t.Helper()
	venv, err := clientsVenv(ctx)
	c.must(err)
	words := slices.Concat(c.Via, []string{filepath.Join(venv, "bin", "python")}, args)
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Env = append(c.Env(), "JUJU_DATA="+c.Home, "PATH="+binDir+":"+os.Getenv("PATH"),
		"TMPDIR="+c.Scratch, // python-libjuju leaves files there
		"PYTHONDONTWRITEBYTECODE=", "PYTHONPYCACHEPREFIX="+filepath.Join(venv, "bytecode"))
	return cmd
}

// RunPytest runs the command that Pytest returns, and fails the test if pytest fails.
func (c *Controller) RunPytest(args ...string) {
	c.t.Helper()
	output, err := c.Pytest(c.t.Context(), args...).CombinedOutput()
	c.t.Logf("%s", output)
	if err != nil {
		c.t.Fatalf("pytest: %v", err)
	}
}

// PytestOperatorPath returns a directory for PYTHONPATH that adds pytest-operator to [Controller.Python]. It is apart
// from the other clients because it needs an older pytest and pytest-asyncio.
func (c *Controller) PytestOperatorPath() string {
	c.t.Helper()
	venv, err := clientsVenv(c.t.Context())
	c.must(err)
	dir := Source("bin", "tools", "pytest-operator")
	c.must(install(c.t.Context(), dir, "requirements-operator.txt", func(pipInstall []string) [][]string {
		pipInstall = append(pipInstall, "--no-deps", "--target", dir)
		return [][]string{append([]string{venv + "/bin/pip"}, pipInstall...)}
	}))
	return dir
}

// clientsVenv installs the clients under bin/tools, unless they are there.
func clientsVenv(ctx context.Context) (dir string, err error) {
	dir = Source("bin", "tools", "clients")
	return dir, install(ctx, dir, "requirements.txt", func(pipInstall []string) [][]string {
		return [][]string{{"python3", "-m", "venv", dir}, append([]string{dir + "/bin/pip"}, pipInstall...)}
	})
}

// install runs the commands that fill dir, unless it already has what a file of requirements lists.
func install(ctx context.Context, dir, file string, commands func(pipInstall []string) [][]string) error {
	requirements := Source("internal", "dev", "e2e", "clients", file)
	wanted, err := os.ReadFile(requirements)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()

	stamp := filepath.Join(dir, "installed")
	if installed, _ := os.ReadFile(stamp); bytes.Equal(installed, wanted) {
		return nil
	}
	for _, args := range commands([]string{
		"install", "--quiet", "--no-compile", "--disable-pip-version-check", "--upgrade", "--requirement", requirements,
	}) {
		if output, err := exec.CommandContext(ctx, args[0], args[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("cannot install the Python clients: %w\n%s", err, output)
		}
	}
	return os.WriteFile(stamp, wanted, 0o644)
}
