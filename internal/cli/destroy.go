package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/client/hosts"
)

func destroyControllerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "destroy-controller NAME",
		Short: "Remove a controller with all its models, machines and files",
		Long: `Remove a controller with all its models, machines and files.

Units first run their final hooks. If a unit is in error or --timeout expires, the command
warns and removes everything anyway.

Without --destroy-all-models, the controller must say that its models are empty. If it is down,
it is started for that. With the flag, a controller that is down is removed with its machines.

The command fails if the cloud cannot delete something. With --force it continues, and lists
what was left behind.`,
		Example: "  plenum destroy-controller local --no-prompt --destroy-all-models",
		Args:    argCount(1, 1),
	}
	var opts hosts.DestroyOptions
	cmd.Flags().BoolVar(&opts.AllModels, "destroy-all-models", false,
		"destroy the controller even if its models have applications or machines")
	cmd.Flags().BoolVar(&opts.Force, "force", false, "do not wait for hooks, and continue even if a cloud fails")
	cmd.Flags().DurationVar(&opts.Timeout, "timeout", time.Minute, "how long to wait for hooks")
	cmd.Flags().DurationVar(&opts.Timeout, "model-timeout", time.Minute, "the same as --timeout")
	cmd.MarkFlagsMutuallyExclusive("timeout", "model-timeout")
	cmd.Flags().Bool("no-wait", false, "do not wait between the steps of a forced removal, which Plenum never does")
	cmd.Flags().Bool("destroy-storage", false,
		"ignored, for compatibility with Juju: storage is always deleted with its machine")
	noPrompt := noPromptFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, c, name := cmd.Context(), consoleOf(cmd), args[0]
		h, err := home.Find()
		if err != nil {
			return err
		}
		controller, err := hosts.FindToDestroy(ctx, h, c, name)
		if err != nil {
			return err
		}
		defer controller.Disconnect()
		if !*noPrompt {
			question := fmt.Sprintf("This destroys the controller %q and everything on it. To continue, type its name:",
				name)
			if err := c.confirm(ctx, question, name); err != nil {
				return err
			}
		}
		if err := hosts.DestroyController(ctx, controller, opts); err != nil {
			return err
		}
		c.Infof("Controller %q is destroyed.", name)
		return nil
	}
	return cmd
}
