package hosts

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/host/supervisor"
)

// cloudFailure begins the error of a `plenumd destroy` that has read its store, and then could not clear the cloud.
const cloudFailure = "cannot destroy the machines"

// unreadableError says that the node in dir could not tell which machines its controller has.
type unreadableError struct {
	dir string
	error
}

func (e unreadableError) Unwrap() error { return e.error }

// asUnreadable classifies a failure of `plenumd destroy`. etcd meets a damaged file with an error, a panic or a memory
// fault, so every failure counts except those that are known to be worth another try.
func asUnreadable(ctx context.Context, dir string, err error) error {
	if err == nil || ctx.Err() != nil || strings.Contains(err.Error(), cloudFailure) {
		return err
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && !exit.Exited() {
		return err // it was killed
	}
	firstLine, _, _ := strings.Cut(err.Error(), "\n") // a panic goes on for pages
	return unreadableError{dir, errors.New(firstLine)}
}

// removeUnreadable removes a controller that cannot list its machines. It removes the local machines that name the
// controller as theirs, and warns of any others.
func removeUnreadable(ctx context.Context, s *client.Session, cause unreadableError) error {
	c := s.Controller
	s.Report.Warnf("cannot read the controller's data: %v", cause)
	err := supervisor.Discard(ctx, cause.dir, func() error {
		if c.Cloud == LocalCloud {
			return removeOwnLocalMachines(ctx, s.Report, c)
		}
		s.Report.Warnf("any machines that the controller had in the cloud %q are left running", c.Cloud)
		return nil
	})
	if err != nil {
		return fmt.Errorf("cannot remove controller %q: %w", c.Name, err)
	}
	return removeController(ctx, s.Home, c)
}

func removeOwnLocalMachines(ctx context.Context, report client.Reporter, c home.Controller) error {
	models, err := os.ReadDir(c.LocalDir)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, model := range models {
		if model.IsDir() {
			err = errors.Join(err, removeLocalModelIfOwn(ctx, report, c, model.Name()))
		}
	}
	return err
}

// removeLocalModelIfOwn trusts only the machines' own configs, because several controllers may share a directory, and
// a model may have migrated since this client last heard of it.
func removeLocalModelIfOwn(ctx context.Context, report client.Reporter, c home.Controller, uuid string) error {
	machines, err := localMachines(c, uuid)
	if err != nil {
		return err
	}
	removed := 0
	for _, machine := range machines {
		switch a, err := agent.Open(machine.Dir); {
		case err != nil:
			report.Warnf(`cannot tell whose machine is in %s: %v; to remove it, run "plenumd destroy --data-dir %[1]s"`,
				machine.Dir, err)
		case a.Config().ControllerUUID == c.UUID:
			if err := supervisor.Remove(ctx, machine.Dir, nil); err != nil {
				return err
			}
			removed++
		}
	}
	if removed == 0 || removed < len(machines) {
		return nil
	}
	return files.RemoveAll(filepath.Join(c.LocalDir, uuid))
}
