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
	filename := cmd.Flags().String("filename", "",
		"the `path` of the new file (default plenum-backup-CONTROLLER-TIME.zip)")
	return controllerCommand(cmd, func(ctx context.Context, c *session, _ []string) error {
		now := time.Now().UTC().Format("20060102-150405")
		path := cmp.Or(*filename, fmt.Sprintf("plenum-backup-%s-%s.zip", c.Controller.Name, now))
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s already exists", path)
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
