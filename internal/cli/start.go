package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client/hosts"
)

func startControllerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "start-controller [NAME]",
		Short: "Start a controller that is down, and its local machines",
		Long: `Start a controller that is down, for example after a reboot, and then the local machines
of all its models. Agents that are already running are left alone.`,
		Example: "  plenum start-controller",
		Args:    argCount(0, 1),
	}
	timeout := cmd.Flags().Duration("timeout", time.Minute, "how long to wait for the controller to answer")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := consoleOf(cmd).findController(strings.Join(args, ""))
		if err != nil {
			return err
		}
		defer c.Disconnect()
		return hosts.StartController(cmd.Context(), c.Session, *timeout)
	}
	return cmd
}
