//go:build real

package clients_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/charmhub/hubtest"
	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

// TestRealCharmsByName runs the suites and the script in the directory cup, against both kinds of hub.
func TestRealCharmsByName(t *testing.T) {
	t.Parallel()
	t.Run("stand-in", func(t *testing.T) {
		t.Parallel()
		c := e2etest.New(t)
		c.Hub = publishKettle(t).URL
		runCupSuites(t, c)
	})
	t.Run("offline", func(t *testing.T) {
		t.Parallel()
		c, hub := e2etest.New(t), publishKettle(t)
		for _, args := range []string{"kettle --channel 2/stable", "kettle --channel 2/edge", "breakfast"} {
			line := strings.Fields("download --resources --arch " + runtime.GOARCH + " " + args)
			download := c.Command(t.Context(), "plenum", line...)
			download.Dir = c.Hub
			run(t, download, "CHARMHUB_URL="+hub.URL, "XDG_CACHE_HOME="+t.TempDir())
		}
		hub.Close()
		runCupSuites(t, c)
	})
}

func publishKettle(t *testing.T) *hubtest.Hub {
	hub := hubtest.New(t)
	for _, r := range []struct {
		revision              int
		channel, heat, leaves string
	}{{7, "2/stable", "warm", "green"}, {9, "2/edge", "hot", "black"}} {
		dir := copyOf(t, "kettle")
		must(t, os.WriteFile(filepath.Join(dir, "heat"), []byte(r.heat), 0o644))
		hub.Publish(hubtest.Revision{
			Name: "kettle", Revision: r.revision, Archive: hubtest.Pack(t, dir),
			Bases:     []string{"ubuntu@24.04:amd64", "ubuntu@24.04:arm64"},
			Resources: []hubtest.Resource{{Name: "leaves", Revision: r.revision - 5, Content: r.leaves}},
		}, r.channel)
	}
	hub.SetDefaultTrack("kettle", "2")
	library, err := os.ReadFile("kettle/lib/charms/kettle/v0/water.py")
	must(t, err)
	hub.PublishLibrary(hubtest.Library{Charm: "kettle", Name: "water", Patch: 1, Content: string(library)})
	hub.Publish(hubtest.Revision{Name: "breakfast", Revision: 1, Archive: hubtest.Zip(t, map[string]string{
		"README.md":   "A second kettle.\n",
		"bundle.yaml": "applications:\n  urn: {charm: kettle, channel: 2/stable, num_units: 1}\n",
	})}, "stable")
	return hub
}

func runCupSuites(t *testing.T, c *e2etest.Controller) {
	c.Bootstrap()
	links := t.TempDir()
	for _, name := range []string{"juju", "charmcraft"} {
		must(t, os.Symlink(e2etest.Binary("plenum"), filepath.Join(links, name)))
	}
	env := []string{"PATH=" + links + ":" + os.Getenv("PATH"), "XDG_CACHE_HOME=" + t.TempDir()}
	pytest := func(t *testing.T, args ...string) *exec.Cmd {
		cmd := c.For(t).Python(t.Context(), append([]string{"-m", "pytest", "--basetemp", t.TempDir()}, args...)...)
		cmd.Dir = copyOf(t, "cup")
		return cmd
	}

	t.Run("python-libjuju", func(t *testing.T) {
		dir := t.TempDir()
		run(t, c.Command(t.Context(), "plenum", "pack", "-p", "cup", "-o", dir), env...)
		packed := filepath.Join(dir, "cup_"+runtime.GOARCH+".charm")
		got := run(t, c.For(t).Python(t.Context(), "cup/scripts/rollout.py", packed), env...)
		// python-libjuju keeps a resource unless the hub's default release has a newer one.
		want := `2/edge 2/stable
ch:amd64/kettle-7 2/stable full of warm green tea
ch:amd64/kettle-9 2/edge full of hot green tea
urn ch:amd64/kettle-7
`
		if got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	})
	t.Run("pytest-jubilant", func(t *testing.T) {
		run(t, pytest(t, "tests/integration/test_with_jubilant.py"), env...)
	})
	t.Run("pytest-operator", func(t *testing.T) {
		cmd := pytest(t, "tests/integration/test_with_operator.py", "--destructive-mode", "--asyncio-mode=auto",
			"-p", "no:jubilant")
		run(t, cmd, append(env, "PYTHONPATH="+c.For(t).PytestOperatorPath())...)
	})
}

// run runs a command with more variables, and returns its standard output.
func run(t *testing.T, cmd *exec.Cmd, env ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Env, cmd.Stderr = append(cmd.Env, env...), &stderr
	output, err := cmd.Output()
	t.Logf("%s%s", output, &stderr)
	must(t, err)
	return string(output)
}

func copyOf(t *testing.T, dir string) string {
	copied := filepath.Join(t.TempDir(), dir)
	must(t, os.CopyFS(copied, os.DirFS(dir)))
	return copied
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
