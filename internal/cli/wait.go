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

It fails on a unit or machine in error, with the last error that the hook logged and the
last lines of its error output. At the timeout it says what is still awaited. A controller
that is down or restarts is waited for too.`,
		Example: `  plenum config web port=8080 && plenum wait
  plenum wait --timeout 30s`,
		Args: takes(0, 0),
	}
	timeout := cmd.Flags().Duration("timeout", 10*time.Minute, "how long to wait; 0 only checks")
	return modelCommand(cmd, func(ctx context.Context, m *session, _ []string) error {
		if *timeout < 0 {
			return errors.New("--timeout cannot be negative")
		}
		return m.AwaitSettled(ctx, *timeout)
	})
}
