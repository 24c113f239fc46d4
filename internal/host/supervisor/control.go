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

// Start starts a parent in the background, unless the agent has one. It waits until the parent has
// recorded its identity, because nothing restarts a parent that fails before then.
func Start(ctx context.Context, dir, kind string) error {
	if id, _, err := Parent(dir); err != nil || id.Running() {
		return err
	}
	//nolint:forbidigo // a log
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
	id, found, err = files.ReadJSON[process.ID](filepath.Join(dir, identityFile))
	if !errors.Is(err, files.ErrDamaged) {
		return id, found, err
	}
	// A running parent holds the lock. So does a process that is removing the agent.
	id, found, err = process.LockHolder(filepath.Join(dir, lockFile))
	if args := id.Args(); found && len(args) > 1 && args[1] == "supervise" {
		return id, true, nil
	} else if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return process.ID{}, false, err
}

// HasRunIn reports whether a parent has ever run in dir. That marks an agent's directory, whatever its files hold.
func HasRunIn(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, lockFile))
	return err == nil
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
	id, found, err := findAgent(dir)
	if !found {
		return err
	}
	return errors.Join(id.KillDescendants(ctx), id.Signal(syscall.SIGKILL), id.Wait(ctx))
}

func findAgent(dir string) (id process.ID, found bool, err error) {
	info, err := introspect.Find(dir)
	if errors.Is(err, introspect.ErrNotRunning) {
		return id, false, nil
	} else if err != nil {
		return process.LockHolder(dir) // agent.json is damaged, but an agent also locks its directory
	}
	id, err = process.Identify(info.PID)
	return id, err == nil, nil // an error means that the agent has just ended
}
