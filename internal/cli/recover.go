package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/client/hosts"
)

func recoverControllerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recover-controller NAME",
		Short: "Write the client's files again from a controller's data directory",
		Long: `Write the client's files again from a controller's data directory, after they were lost or
another client rewrote them. The controller is started if it is down.

NAME is the name of the directory under $PLENUM_HOME/controllers. For a controller that was
installed over SSH, give its host, and any NAME.

If accounts.yaml is lost too, add --reset-password. That restarts one node of the controller,
and other clients then need the new password.`,
		Example: `  plenum recover-controller local
  plenum recover-controller prod --host admin@server1 --reset-password`,
		Args: argCount(1, 1),
	}
	var opts hosts.RecoverOptions
	cmd.Flags().StringVar(&opts.Host, "host", "", "the `[USER@]HOST` of a controller that was installed over SSH")
	cmd.Flags().BoolVar(&opts.ResetPassword, "reset-password", false, "give the user a new password")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		opts.Name = args[0]
		h, err := home.Find()
		if err != nil {
			return err
		}
		if err := hosts.Recover(cmd.Context(), h, consoleOf(cmd), opts); err != nil {
			return fmt.Errorf("cannot recover %q: %w", opts.Name, err)
		}
		consoleOf(cmd).Infof("The client's files have the controller %q again.", opts.Name)
		return nil
	}
	return cmd
}
