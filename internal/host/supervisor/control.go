package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/host/process"
)

// Binaries returns the directory of an agent's own copies of the programs.
func Binaries(dir string) string { return filepath.Join(dir, "bin") }

// Binary returns the path of one of an agent's programs.
func Binary(dir, name string) string { return filepath.Join(Binaries(dir), name) }

// Install gives a data directory the running program as its plenumd, and the
// plenum-hook that goes with it, unless it has them already.
func Install(dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	hook, err := FindHook()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(Binaries(dir), 0o755); err != nil {
		return err
	}
	// Another agent's copies never change, so they can be hard-linked. A build's files may be
	// overwritten, so they are copied.
	_, notInBin := os.Stat(filepath.Join(filepath.Dir(self), "..", lockFile))
	_, notInVersions := os.Stat(filepath.Join(filepath.Dir(self), "..", "..", lockFile))
	shared := notInBin == nil || notInVersions == nil
	for name, from := range map[string]string{"plenumd": self, "plenum-hook": hook} {
		to := Binary(dir, name)
		if _, err := os.Stat(to); err == nil || (shared && os.Link(from, to) == nil) {
			continue
		}
		if err := files.CopyProgram(from, to); err != nil {
			return fmt.Errorf("cannot install %s: %w", name, err)
		}
	}
	return nil
}

// FindHook returns the plenum-hook beside the running program, or else on PATH.
func FindHook() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	for _, name := range []string{filepath.Join(filepath.Dir(self), "plenum-hook"), "plenum-hook"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("cannot find plenum-hook beside %s or on PATH", self)
}

// Start starts a parent in the background, unless the agent has one. It waits until the parent has
// recorded its identity, because nothing restarts a parent that fails before then.
func Start(ctx context.Context, dir, kind string) error {
	if id, _, err := Parent(dir); err != nil || id.Running() {
		return err
	}
	output, err := os.OpenFile(OutputFile(dir), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer output.Close()
	cmd := exec.Command(Binary(dir, "plenumd"), "supervise", kind, "--data-dir", dir)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	defer cmd.Process.Release() //nolint:errcheck // the caller is about to exit, and init takes over
	return awaitParent(ctx, dir, cmd.Process.Pid)
}

func awaitParent(ctx context.Context, dir string, pid int) error {
	child, err := process.Identify(pid)
	for err == nil {
		ended := !child.Running()
		if id, _, _ := Parent(dir); id == child || id.Running() {
			return nil
		} else if ended {
			return fmt.Errorf("the agent's parent process exited at once with %q; check that the disk is not full",
				lastLine(Output(dir)))
		}
		err = sleep.For(ctx, 2*time.Millisecond)
	}
	return err
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndexByte(text, '\n')+1:]
}

// Parent returns the identity of an agent's latest parent, which may have ended.
func Parent(dir string) (id process.ID, found bool, err error) {
	return files.ReadJSON[process.ID](filepath.Join(dir, identityFile))
}

// OutputFile returns the file that a parent's output goes to.
func OutputFile(dir string) string { return filepath.Join(dir, logFile) }

// Output returns what a parent and its agent have printed.
func Output(dir string) string {
	text, _ := os.ReadFile(OutputFile(dir))
	return string(text)
}

// Remove stops an agent, its parent and any workloads, calls last if it is set, and then deletes
// the data directory. It succeeds if the directory is already gone.
func Remove(ctx context.Context, dir string, last func() error) error {
	return whileStopped(ctx, dir, func() error {
		if last != nil {
			if err := last(); err != nil {
				return err
			}
		}
		return files.RemoveAll(dir)
	})
}

// whileStopped stops an agent, its parent and any workloads, and calls do. It does nothing if dir is absent.
func whileStopped(ctx context.Context, dir string, do func() error) error {
	// While we hold the lock, a parent that is only now starting gives up.
	lock := flock.New(filepath.Join(dir, lockFile))
	defer lock.Close()
	if err := stopParent(ctx, dir, lock); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot stop the agent in %s: %w", dir, err)
	}
	if err := killOrphan(ctx, dir); err != nil {
		return fmt.Errorf("cannot stop the agent in %s: %w", dir, err)
	}
	if err := introspect.Cleanup(dir); err != nil {
		return err
	}
	return do()
}

func stopParent(ctx context.Context, dir string, lock *flock.Flock) error {
	for {
		id, _, err := Parent(dir)
		if err == nil && id.Running() {
			err = errors.Join(id.Signal(removeSignal), id.Wait(ctx))
		}
		if err != nil {
			return err
		}
		if locked, err := lock.TryLock(); locked || err != nil {
			return err
		}
		// A new parent has the lock, and is about to record its identity.
		if err := sleep.For(ctx, 10*time.Millisecond); err != nil {
			return err
		}
	}
}

// killOrphan ends an agent whose parent was killed.
func killOrphan(ctx context.Context, dir string) error {
	info, err := introspect.Find(dir)
	if errors.Is(err, introspect.ErrNotRunning) {
		return nil
	} else if err != nil {
		return err
	}
	id, err := process.Identify(info.PID)
	if err != nil {
		return nil // it has just ended
	}
	return errors.Join(id.KillDescendants(ctx), id.Signal(syscall.SIGKILL), id.Wait(ctx))
}
