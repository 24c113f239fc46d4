package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// daemon is the absolute path of a plenumd.
type daemon string

// daemonOf returns an agent's own copy of plenumd.
func daemonOf(dataDir string) daemon { return daemon(filepath.Join(dataDir, "bin", "plenumd")) }

// findDaemon returns the given binary, else the plenumd beside this command, else that on PATH.
func findDaemon(given string) (daemon, error) {
	if given != "" {
		path, err := filepath.Abs(given)
		if err == nil {
			_, err = exec.LookPath(path)
		}
		if notRunnable, ok := errors.AsType[*exec.Error](err); ok {
			return "", fmt.Errorf("cannot use the agent binary %s: %w", given, notRunnable.Err)
		}
		return daemon(path), err
	}
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	for _, name := range []string{filepath.Join(filepath.Dir(self), "plenumd"), "plenumd"} {
		if path, err := exec.LookPath(name); err == nil {
			return daemon(path), nil
		}
	}
	return "", fmt.Errorf("cannot find plenumd in %s or on PATH: install it, or give --agent-binary", filepath.Dir(self))
}

// run returns the daemon's output. If it fails, the error is what it said.
func (d daemon) run(ctx context.Context, input []byte, args ...string) ([]byte, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, string(d), args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &stderr

	// An embedder's plenumd has no plenum-hook beside it, and looks on PATH.
	path := append([]string{filepath.Dir(self)}, filepath.SplitList(os.Getenv("PATH"))...)
	cmd.Env = append(os.Environ(), "PATH="+strings.Join(path, string(filepath.ListSeparator)))

	// When interrupted, it has time to undo what it has done.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 30 * time.Second

	output, err := cmd.Output()
	switch said := strings.TrimSpace(stderr.String()); {
	case err == nil:
		return output, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case said != "":
		return nil, errors.New(strings.TrimPrefix(said, "ERROR "))
	}
	return nil, fmt.Errorf("%s failed: %w", d, err)
}
