package supervisor

import (
	"context"
	"errors"
	"path/filepath"
	"syscall"

	"github.com/plenum-agents/plenum/internal/base/files"
)

// Beside returns the path of a hidden directory next to a data directory, for the given purpose.
// Both are on one filesystem, so either can be renamed to the other.
func Beside(dir, purpose string) string {
	return filepath.Join(filepath.Dir(dir), "."+filepath.Base(dir)+"."+purpose)
}

// Draft returns where a controller is built from a backup before it is moved to dir.
func Draft(dir string) string { return Beside(dir, "restoring") }

// Move stops an agent, calls last if it is set, and renames the data directory. It does nothing if dir is absent.
func Move(ctx context.Context, dir, to string, last func() error) error {
	return whileStopped(ctx, dir, func() error {
		if last != nil {
			if err := last(); err != nil {
				return err
			}
		}
		return files.Move(dir, to)
	})
}

// Discard is like [Remove], but an interruption leaves the directory either whole or absent. Half of
// a controller could be neither started nor asked which machines it has.
func Discard(ctx context.Context, dir string, last func() error) error {
	trash := Beside(dir, "removing")
	if err := files.RemoveAll(trash); err != nil {
		return err
	}
	if err := Move(ctx, dir, trash, last); err != nil {
		return err
	}
	return files.RemoveAll(trash)
}

// Stop stops an agent and its parent, and leaves the workloads running.
func Stop(ctx context.Context, dir string) error {
	id, _, err := Parent(dir)
	if err != nil || !id.Running() {
		return err
	}
	return errors.Join(id.Signal(syscall.SIGTERM), id.Wait(ctx))
}
