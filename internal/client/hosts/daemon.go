package hosts

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/plenum-agents/plenum/internal/host/binaries"
)

// daemon is the absolute path of a plenumd.
type daemon string

// daemonOf returns an agent's own copy of plenumd.
func daemonOf(dataDir string) daemon { return daemon(filepath.Join(dataDir, "bin", "plenumd")) }

// orSpare returns an agent's own plenumd, or the client's if the agent's is damaged.
func (d daemon) orSpare() (daemon, error) {
	if !binaries.IsDamaged(string(d)) {
		return d, nil
	}
	spare, err := findDaemon("")
	if err != nil {
		return "", fmt.Errorf("%s is damaged, and there is no other to use: %w", d, err)
	}
	return spare, nil
}

// findDaemon returns the given binary. For "" it returns the plenumd beside this program, or else the one on PATH.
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
	return "", fmt.Errorf("cannot find plenumd in %s or on PATH: install it, or give --agent-binary",
		filepath.Dir(self))
}

// run returns the daemon's output. If the daemon fails, the error is its error output.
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

	// An interrupted daemon gets time to undo its work.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 30 * time.Second

	// A daemon that outlived a killed client would race with the next run of the same command. The kernel sends
	// this signal when the thread that started the daemon ends, so the thread is kept.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	output, err := cmd.Output()
	switch message := strings.TrimSpace(stderr.String()); {
	case err == nil:
		return output, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case message != "":
		return nil, errors.New(strings.TrimPrefix(message, "ERROR "))
	}
	return nil, fmt.Errorf("%s failed: %w", d, err)
}

// findHook looks for plenum-hook beside the daemon, beside this program, and on PATH.
// An embedder's plenumd has none beside it.
func (d daemon) findHook() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	for _, dir := range []string{filepath.Dir(string(d)), filepath.Dir(self), ""} {
		if path, err := exec.LookPath(filepath.Join(dir, binaries.Hook)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("cannot find %s beside %s, beside this command or on PATH", binaries.Hook, d)
}

// Build is a plenumd on this host, and the programs that go with it.
type Build struct {
	Version      string
	daemon, hook string
}

// FindBuild returns the build of the given plenumd, or of the default one for "".
func FindBuild(ctx context.Context, agentBinary string) (Build, error) {
	d, err := findDaemon(agentBinary)
	if err != nil {
		return Build{}, err
	}
	output, err := d.run(ctx, nil, "--version")
	if err != nil {
		return Build{}, fmt.Errorf("cannot ask %s for its version: %w", d, err)
	}
	version, isDaemon := strings.CutPrefix(strings.TrimSpace(string(output)), "plenumd version ")
	if !isDaemon {
		return Build{}, fmt.Errorf("%s is not a plenumd: it answered %.100q", d, output)
	}
	hook, err := d.findHook()
	return Build{Version: version, daemon: string(d), hook: hook}, err
}

// Architectures returns the architectures that the build has programs for.
func (b Build) Architectures() []string { return binaries.Architectures(filepath.Dir(b.daemon)) }

// Path returns the path of one of [binaries.Programs] for an architecture.
func (b Build) Path(arch, program string) string {
	switch {
	case arch != runtime.GOARCH:
		return filepath.Join(binaries.Dir(filepath.Dir(b.daemon), arch), program)
	case program == binaries.Hook:
		return b.hook
	}
	return b.daemon
}

// exists returns false only if the file is certainly absent, and not if it merely cannot be read.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
