package cli

import (
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/client/hosts"
)

func restoreBackupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore-backup FILE [NAME]",
		Short: "Restore a controller from a backup",
		Long: `Restore a controller from a backup, at its old address. Its agents then reconnect.

Every model returns to the time of the backup: machines and units that were added since
are removed, with their data. A damaged file is refused before anything changes. The old
controller is kept until the new one is whole, and an interrupted restore can be run again.

NAME may be a new name, the name of the lost controller, or the name of an empty controller
to replace. It defaults to this client's name for the lost controller, or else to the current
controller.`,
		Example: `  plenum restore-backup prod.zip
  plenum restore-backup prod.zip prod --to admin@server1
  plenum restore-backup prod.zip --replace`,
		Args: argCount(1, 2),
	}
	var opts hosts.RestoreOptions
	cmd.Flags().StringVar(&opts.AgentBinary, "agent-binary", "", agentBinaryHelp)
	cmd.Flags().StringVar(&opts.To, "to", "",
		"for the manual cloud, the `[USER@]HOST` to install the controller on (default: the host of NAME)")
	cmd.Flags().BoolVar(&opts.Replace, "replace", false,
		"stop the controller if it is running, and discard its current data")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		opts.File = args[0]
		if len(args) > 1 {
			opts.Name = args[1]
		}
		h, err := home.Find()
		if err != nil {
			return err
		}
		return hosts.Restore(cmd.Context(), h, consoleOf(cmd), opts)
	}
	return cmd
}
