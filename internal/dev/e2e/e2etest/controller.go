package e2etest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/base/wrench"
)

// Controller is a home directory with a running controller, and the CLI that drives it.
type Controller struct {
	t testing.TB

	// Home is $PLENUM_HOME. Scratch is for the test and its hooks.
	Home, Scratch string

	// Hub is $CHARMHUB_URL: an offline hub, empty at first, so that no test reaches the real one.
	Hub string

	// Via, if set, is a prefix for every command, such as one that enters other namespaces.
	Via []string

	bin  string // the directory of the programs; if empty, they are found on PATH
	root string
	seen map[string]int // how many of each unit's hooks the test has looked at
}

// New returns a home with no controller yet. When the test ends it destroys any
// controller, and fails the test if that leaves a process or a file behind.
func New(t testing.TB) *Controller {
	t.Helper()
	c := newHome(t)
	t.Cleanup(c.tearDown)
	return c
}

func newHome(t testing.TB) *Controller {
	t.Helper()
	root, err := os.MkdirTemp("", "plenum-") // t.TempDir is too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	c := &Controller{
		t: t, bin: binDir, root: root, seen: map[string]int{},
		Home: filepath.Join(root, "plenum home"), Scratch: filepath.Join(root, "scratch"),
		Hub: filepath.Join(root, "offline hub"),
	}
	for _, dir := range []string{c.Home, c.Scratch, c.Hub, c.tmp()} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return c
}

// Bootstrap returns a new home with a controller. The arguments are those of [Controller.Bootstrap].
func Bootstrap(t testing.TB, args ...string) *Controller {
	t.Helper()
	c := New(t)
	c.Bootstrap(args...)
	return c
}

// Bootstrap runs `plenum bootstrap local` on a free port, with any further arguments. It names the hub, because a
// released client ignores $CHARMHUB_URL.
func (c *Controller) Bootstrap(args ...string) {
	c.t.Helper()
	c.Run(append([]string{
		"bootstrap", "local", "--config", "api-port=0", "--config", "allow-root=true",
		"--config", "charmhub-url=" + c.Hub,
	}, args...)...)
}

// Using returns the same controller, driven by the programs in another directory.
func (c *Controller) Using(bin string) *Controller {
	other := *c
	other.bin = bin
	return &other
}

// For returns the same controller, reporting its failures to a subtest.
func (c *Controller) For(t testing.TB) *Controller {
	sub := *c
	sub.t = t
	return &sub
}

func (c *Controller) tmp() string { return filepath.Join(c.root, "tmp") }

// Command returns one of the programs, set to run in this home.
func (c *Controller) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	words := slices.Concat(c.Via, []string{filepath.Join(c.bin, program)}, args)
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Env = c.Env()
	return cmd
}

// Env returns the environment of a program that runs in this home.
func (c *Controller) Env() []string {
	return append(os.Environ(), "PLENUM_HOME="+c.Home, "TMPDIR="+c.tmp(), wrench.Variable+"=1",
		"JUJU_MODEL=", "JUJU_CONTROLLER=", "CHARMHUB_URL="+c.Hub,
		"GORACE=atexit_sleep_ms=0 log_path="+filepath.Join(c.root, "race"))
}

// Try runs plenum and returns its output. The error includes what plenum wrote to stderr.
func (c *Controller) Try(args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*waitTimeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := c.Command(ctx, "plenum", args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("plenum %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return stdout.String(), nil
}

// Run runs plenum, which must succeed, and returns its output.
func (c *Controller) Run(args ...string) string {
	c.t.Helper()
	output, err := c.Try(args...)
	if err != nil {
		c.t.Fatalf("%v%s", err, output)
	}
	return output
}

// Refuse runs plenum, which must fail with an error that has the given text.
func (c *Controller) Refuse(want string, args ...string) {
	c.t.Helper()
	output, err := c.Try(args...)
	if _, stderr, _ := strings.Cut(fmt.Sprint(err), "\n"); err == nil || !strings.Contains(stderr, want) {
		c.t.Fatalf("plenum %s: want an error with %q, got %v\n%s", strings.Join(args, " "), want, err, output)
	}
}

// Wait waits until the model has settled.
func (c *Controller) Wait() {
	c.t.Helper()
	c.Run("wait", "--timeout", waitTimeout.String())
}

// Do is Run and then Wait.
func (c *Controller) Do(args ...string) {
	c.t.Helper()
	c.Run(args...)
	c.Wait()
}

// Exec runs a shell command in a unit's hook context, and returns its trimmed output.
func (c *Controller) Exec(unit, command string) string {
	c.t.Helper()
	return strings.TrimSpace(c.Run("exec", "--unit", unit, command))
}

// JSON runs plenum with --format json, and decodes its output.
func JSON[T any](c *Controller, args ...string) (value T) {
	c.t.Helper()
	output := c.Run(append(args, "--format", "json")...)
	if err := json.Unmarshal([]byte(output), &value); err != nil {
		c.t.Fatalf("cannot decode %s: %v", output, err)
	}
	return value
}
