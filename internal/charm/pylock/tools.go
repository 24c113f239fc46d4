package pylock

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/plenum-agents/plenum/internal/charm/pydeps"
)

// Tools runs uv and Poetry. It prefers the ones on PATH, and otherwise installs them with pip.
type Tools struct {
	// CacheDir is where tools are installed. The default is plenum/tools in the user's cache directory.
	CacheDir string
	Infof    func(format string, args ...any)
	Warnf    func(format string, args ...any)
}

// tool is a command that can export a lock.
type tool struct {
	name     string
	packages []string // to install
}

var (
	uv     = tool{"uv", []string{"uv>=0.9,<1"}}
	poetry = tool{"poetry", []string{"poetry>=2.3,<3", "poetry-plugin-export>=1.10,<2"}}
)

// run returns the output of a tool, which must be able to export the given format.
func (t Tools) run(ctx context.Context, tool tool, format, dir string, args ...string) ([]byte, error) {
	if command, err := exec.LookPath(tool.name); err == nil {
		output, err := runCommand(ctx, dir, command, args...)
		if err == nil || ctx.Err() != nil {
			return output, err
		}
		// Poetry starts slowly, so the tool's abilities are checked only after a failure.
		help, helpErr := runCommand(ctx, dir, command, "export", "--help")
		if helpErr == nil && bytes.Contains(help, []byte(format)) {
			return nil, err
		}
		t.Infof("%s cannot export %s, so Plenum uses its own %s", command, format, tool.name)
	}
	command, err := t.install(ctx, tool)
	if err != nil {
		return nil, fmt.Errorf("cannot install %s: %w\nto use your own instead, put it on PATH; Plenum needs %s",
			tool.name, err, strings.Join(tool.packages, " with "))
	}
	return runCommand(ctx, dir, command, args...)
}

// install returns the path of Plenum's own copy of a tool.
func (t Tools) install(ctx context.Context, tool tool) (string, error) {
	if t.CacheDir == "" {
		dir, err := os.UserCacheDir()
		if err != nil {
			return "", err
		}
		t.CacheDir = filepath.Join(dir, "plenum", "tools")
	}
	dir, err := filepath.Abs(filepath.Join(t.CacheDir, tool.name))
	if err != nil {
		return "", err
	}
	cfg := pydeps.Config{CharmDir: dir, CacheDir: t.CacheDir, Logf: func(format string, args ...any) {
		t.Infof("%s in %s: %s", tool.name, t.CacheDir, fmt.Sprintf(format, args...))
	}}
	err = pydeps.InstallSpec(ctx, cfg, pydeps.Spec{Version: pydeps.SpecVersion, Requirements: tool.packages})
	return filepath.Join(dir, pydeps.LinkName, "bin", tool.name), err
}

func runCommand(ctx context.Context, dir, command string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, command, args...)
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = dir, &stderr, time.Second
	cmd.Env = append(cmd.Environ(), "NO_COLOR=1", "UV_PYTHON_DOWNLOADS=never", "POETRY_VIRTUALENVS_CREATE=false")
	output, err := cmd.Output()
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, fmt.Errorf("%s %s failed: %w\n%s",
			filepath.Base(command), strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return output, nil
}
