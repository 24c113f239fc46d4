package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/wire/params"
)

func waitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait [APP|UNIT...]",
		Short: "Wait until the model has settled, or for a status",
		Long: `Wait until every change made so far has been handled and all agents are idle.

The command fails if a unit or machine is in error, and shows the last error that the hook
logged and the end of its error output. If it times out, it lists what it was waiting for.
It keeps waiting while the controller is down or restarting.

With names, it waits instead until each of those applications and units has the --status
and the --message, as "plenum status" shows them. It fails if one of them is in error,
unless that is what it waits for. A unit may be APP/leader, and need not exist yet.`,
		Example: `  plenum config web port=8080 && plenum wait
  plenum wait --timeout 30s
  plenum wait web db --status active
  plenum wait web/leader --status blocked,waiting --message database`,
	}
	timeout := cmd.Flags().Duration("timeout", 10*time.Minute, "how long to wait; 0 only checks")
	var condition params.StatusCondition
	cmd.Flags().StringSliceVar(&condition.Statuses, "status", nil, "wait for one of these `statuses`, such as active")
	cmd.Flags().StringVar(&condition.Message, "message", "", "wait for a status message that contains this `text`")
	cmd.Args = func(_ *cobra.Command, names []string) error {
		switch hasCondition := len(condition.Statuses) > 0 || condition.Message != ""; {
		case *timeout < 0:
			return errors.New("--timeout cannot be negative")
		case len(names) > 0 && !hasCondition:
			return fmt.Errorf("say what to wait for in %q, with --status or --message", names[0])
		case len(names) == 0 && (cmd.Flags().Changed("status") || cmd.Flags().Changed("message")):
			return errors.New("--status and --message need the name of an application or a unit")
		}
		return nil
	}
	return modelCommand(cmd, func(ctx context.Context, m *session, names []string) error {
		if len(names) > 0 {
			condition.Names = names
			return m.AwaitCondition(ctx, condition, *timeout)
		}
		return m.AwaitSettled(ctx, *timeout)
	})
}
