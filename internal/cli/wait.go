package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
)

func waitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait",
		Short: "Wait until the model has settled",
		Long: `Wait until every change made so far has been handled and all agents are idle.

The command fails if a unit or machine is in error, and shows the last error that the hook
logged and the end of its error output. If it times out, it lists what it was waiting for.
It keeps waiting while the controller is down or restarting.`,
		Example: `  plenum config web port=8080 && plenum wait
  plenum wait --timeout 30s`,
		Args: argCount(0, 0),
	}
	timeout := cmd.Flags().Duration("timeout", 10*time.Minute, "how long to wait; 0 only checks")
	return modelCommand(cmd, func(ctx context.Context, m *session, _ []string) error {
		if *timeout < 0 {
			return errors.New("--timeout cannot be negative")
		}
		return m.AwaitSettled(ctx, *timeout)
	})
}
