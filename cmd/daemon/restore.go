package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/internal/controller"
	"github.com/plenum-agents/plenum/internal/controller/backup"
	"github.com/plenum-agents/plenum/internal/host/service"
	"github.com/plenum-agents/plenum/internal/host/supervisor"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

func (o Options) checkBackupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check-backup FILE",
		Short: "Check that a backup is intact, and that this plenumd can restore it",
		Args:  cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			from, err := o.openBackup(args[0])
			if err == nil {
				from.Close()
			}
			return err
		},
	}
}

func (o Options) openBackup(path string) (*backup.Archive, error) {
	from, err := backup.Open(path)
	if err != nil {
		return nil, err
	}
	switch _, known := o.Providers[from.Cloud]; {
	case !known:
		err = fmt.Errorf("this plenumd has no cloud %q: use --agent-binary to give the plenumd that the controller ran",
			from.Cloud)
	case version.Compare(from.Version, version.Current) > 0:
		err = fmt.Errorf("the backup is of version %s, but this plenumd is %s: "+
			"use --agent-binary to give a plenumd of the backup's version or later", from.Version, version.Current)
	default:
		return from, nil
	}
	from.Close()
	return nil, err
}

// prepareRestore builds the draft for a later bootstrap whose request has Prepared set. It leaves dir alone.
func (o Options) prepareRestore(cmd *cobra.Command, dir string) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	initWrench()
	request, err := readRequest(cmd)
	if err != nil {
		return err
	}
	from, err := o.openBackup(request.Backup)
	if err != nil {
		return err
	}
	defer from.Close()
	return buildDraft(ctx, supervisor.Draft(dir), from, request.AdminPassword)
}

// buildDraft writes a backup's controller to a directory, or leaves nothing.
func buildDraft(ctx context.Context, draft string, from *backup.Archive, password string) error {
	if err := errors.Join(files.MkdirAll(filepath.Dir(draft), 0o700), os.RemoveAll(draft)); err != nil {
		return err
	}
	err := controller.Dir(draft).Restore(ctx, from, password)
	if err == nil {
		err = wrench.Step(ctx, "plenumd-drafted")
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(draft))
	}
	return nil
}

// restore builds the controller in a directory beside dir, and replaces dir only when that is complete.
func (o Options) restore(
	ctx context.Context, dir string, request params.Bootstrap,
) (created params.Bootstrapped, err error) {
	from, err := o.openBackup(request.Backup)
	if err != nil {
		return created, err
	}
	defer from.Close()
	if entries, _ := os.ReadDir(dir); len(entries) > 0 && !request.Replace {
		return created, fmt.Errorf("%s is not empty: %w", dir, fs.ErrExist)
	}

	draft := supervisor.Draft(dir)
	if !request.Prepared {
		if err := buildDraft(ctx, draft, from, request.AdminPassword); err != nil {
			return created, err
		}
	}
	defer os.RemoveAll(draft)
	drafted, err := agent.Open(draft)
	if err != nil {
		return created, err
	}
	created = from.Controller
	created.Addresses = drafted.Config().APIAddresses
	if _, err := introspect.Find(dir); err != nil { // a running controller is about to free its port
		if err := controller.Dir(draft).CheckPort(); err != nil {
			return created, err
		}
	}
	if err := discard(context.WithoutCancel(ctx), dir); err != nil {
		return created, err
	}
	return created, files.Rename(draft, dir)
}

// discard stops a controller and deletes its data. It keeps the machines, for
// the restored controller to take over.
func discard(ctx context.Context, dir string) error {
	if a, ok := service.In(dir); ok && a.Present() {
		return a.Uninstall(ctx, nil)
	}
	return supervisor.Discard(ctx, dir, nil)
}
