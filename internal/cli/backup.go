package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/controller/backup"
)

func createBackupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create-backup",
		Short: "Save all that a running controller has to a file",
		Long: `Save all that a running controller has to a file, and print its path.

The file has the controller's keys and every secret, so keep it as you would a password.
It has nothing of the machines and their workloads.`,
		Example: `  plenum create-backup
  plenum create-backup -c prod --filename prod.zip`,
		Args: takes(0, 0),
	}
	filename := cmd.Flags().String("filename", "", "the `path` of the new file (default plenum-backup-CONTROLLER-TIME.zip)")
	return controllerCommand(cmd, func(ctx context.Context, c *model, _ []string) error {
		path := cmp.Or(*filename, fmt.Sprintf("plenum-backup-%s-%s.zip", c.controller.Name, time.Now().UTC().Format("20060102-150405")))
		if exists(path) {
			return fmt.Errorf("%s already exists", path)
		}
		progress := c.progress("backing up " + c.controller.Name)
		err := downloadBackup(ctx, c, path)
		progress.stop()
		if err != nil {
			return fmt.Errorf("cannot back up %q: %w", c.controller.Name, err)
		}
		return writeText(c.out, path+"\n")
	})
}

// downloadBackup gives the file its name only once it is on disk and has been read back.
func downloadBackup(ctx context.Context, c *model, path string) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".plenum-backup-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()

	conn, err := c.connect(ctx)
	if err != nil {
		return err
	}
	body, err := conn.HTTP(ctx, http.MethodGet, "/backup", nil, nil)
	if err == nil {
		defer body.Close()
		_, err = io.Copy(draft, body)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the controller broke off; its agent.log says why")
	}
	if err := cmp.Or(err, draft.Sync()); err != nil {
		return err
	}
	saved, err := backup.Open(draft.Name())
	if err != nil {
		return err
	}
	saved.Close()
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	return files.SyncDir(filepath.Dir(path))
}
