package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/controller/backup"
)

func createBackupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create-backup",
		Short: "Back up a running controller to a file",
		Long: `Back up a running controller to a file, and print the file's path.

The file contains the controller's keys and every secret, so protect it like a password.
It does not contain the machines or their workloads.`,
		Example: `  plenum create-backup
  plenum create-backup -c prod --filename prod.zip`,
		Args: argCount(0, 0),
	}
	filename := cmd.Flags().String("filename", "",
		"the `path` of the new file (default plenum-backup-CONTROLLER-TIME.zip)")
	model := cmd.Flags().StringP("model", "m", "",
		"a `[CONTROLLER:]MODEL` of the controller to back up; the backup has all its models")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if *model == "" {
			return nil
		}
		if cmd.Flags().Changed("controller") {
			return usageError(errors.New("cannot use -m with -c"))
		}
		m, err := consoleOf(cmd).findModel(cmd.Context(), *model)
		if err != nil {
			return err
		}
		return cmd.Flags().Set("controller", m.Controller.Name)
	}
	return controllerCommand(cmd, func(ctx context.Context, c *session, _ []string) error {
		now := time.Now().UTC().Format("20060102-150405")
		path := cmp.Or(*filename, fmt.Sprintf("plenum-backup-%s-%s.zip", c.Controller.Name, now))
		if c.Resumed() && isBackupOf(c.Controller.UUID, path) {
			return writeText(c.out, path+"\n")
		}
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("cannot write the backup: %s already exists; choose another --filename", path)
		}
		progress := c.Progress("backing up " + c.Controller.Name)
		err := c.DownloadBackup(ctx, path)
		progress.Stop()
		if err != nil {
			return fmt.Errorf("cannot back up %q: %w", c.Controller.Name, err)
		}
		return writeText(c.out, path+"\n")
	})
}

// isBackupOf reports whether a file is an intact backup of the controller with the given UUID.
func isBackupOf(uuid, path string) bool {
	archive, err := backup.Open(path)
	if err != nil {
		return false
	}
	defer archive.Close()
	return archive.Controller.UUID == uuid
}
