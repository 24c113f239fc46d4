package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/plenum-agents/plenum/internal/e2e/e2etest"
)

// The charm does next to nothing, so that its hooks hide as little as they can.
const charmCode = `import ops

class Bench(ops.CharmBase):
    def __init__(self, framework):
        super().__init__(framework)
        framework.observe(self.on.start, self.start)

    def start(self, event):
        self.unit.status = ops.ActiveStatus()

ops.main(Bench)
`

// dispatch times the charm from inside the hook, so all that the agent does around it is overhead.
const dispatch = `#!/usr/bin/env bash
began=${EPOCHREALTIME/./}
PYTHONPATH=venv venv/bin/python src/charm.py || exit
echo $((${EPOCHREALTIME/./} - began))us >>'%s'
`

// model is a controller's default model, and the scratch directory that has all its files.
type model struct{ dir string }

func (m model) path(name string) string { return filepath.Join(m.dir, name) }

// start leaves machine 0 running, with one unit and a warm cache.
func (m model) start(ctx context.Context) error {
	if err := errors.Join(
		e2etest.Build(m.path("bin")),
		os.MkdirAll(m.path("charm/src"), 0o700),
		os.WriteFile(m.path("charm/charmcraft.yaml"), []byte("name: bench\n"), 0o600),
		os.WriteFile(m.path("charm/requirements.txt"), []byte("ops==3.9.0\n"), 0o600),
		os.WriteFile(m.path("charm/src/charm.py"), []byte(charmCode), 0o600),
		os.WriteFile(m.path("charm/dispatch"), fmt.Appendf(nil, dispatch, m.path("hooks")), 0o700),
	); err != nil {
		return err
	}
	if err := m.plenum(ctx, "bootstrap", "local", "--config", "api-port=0", "--config", "allow-root=true"); err != nil {
		return err
	}
	return m.do(ctx, "deploy", m.path("charm"), "first")
}

func (m model) destroy() error {
	if _, err := os.Stat(m.path("home/controllers/local")); err == nil {
		if err := m.plenum(context.Background(), "destroy-controller", "local", "--no-prompt", "--destroy-all-models", "--force"); err != nil {
			return err
		}
	}
	return os.RemoveAll(m.dir)
}

// do runs a command, and waits for the model to settle.
func (m model) do(ctx context.Context, args ...string) error {
	if err := m.plenum(ctx, args...); err != nil {
		return err
	}
	return m.plenum(ctx, "wait")
}

func (m model) plenum(ctx context.Context, args ...string) error {
	cmd := exec.CommandContext(ctx, m.path("bin/plenum"), args...)
	cmd.Env = append(os.Environ(), "PLENUM_HOME="+m.path("home"))
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot run plenum %s: %w\n%s", strings.Join(args, " "), err, output)
	}
	return nil
}
