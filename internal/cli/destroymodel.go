package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/hosts"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func destroyModelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "destroy-model [CONTROLLER:]MODEL",
		Short: "Remove a model with all its applications and machines",
		Long: `Remove a model with all its applications and machines, and wait until it is gone.

Units first run their final hooks. If a hook fails, the cloud fails or --timeout expires, the
command reports the problem and exits, and the controller keeps trying. Fix the cause, or run
the command again with --force. That waits only --max-wait for hooks, and lists anything that
could not be deleted.`,
		Example: `  plenum destroy-model staging
  plenum destroy-model staging --no-prompt --destroy-storage --force --no-wait`,
		Args: argCount(1, 1),
	}
	var arg params.DestroyModelArg
	cmd.Flags().BoolVar(&arg.DestroyStorage, "destroy-storage", false,
		"for compatibility with Juju: storage is always deleted with its unit")
	cmd.Flags().BoolVar(&arg.Force, "force", false, "continue even if hooks, agents or the cloud fail")
	arg.MaxWait = cmd.Flags().Duration("max-wait", 10*time.Second, "with --force, how long hooks have to finish")
	noWait := cmd.Flags().Bool("no-wait", false, "with --force, the same as --max-wait 0")
	stepTimeout := cmd.Flags().DurationP("step-timeout", "t", 0,
		"with --force, the limit for each step; only the wait for hooks has one, so this shortens --max-wait")
	timeout := cmd.Flags().Duration("timeout", 30*time.Minute,
		"how long to wait for the model to be removed; 0 starts the removal and returns")
	noPrompt := noPromptFlag(cmd)
	return modelArgCommand(cmd, func(ctx context.Context, m, controller *session) error {
		switch limitsSteps := cmd.Flags().Changed("step-timeout"); {
		case !arg.Force && (*noWait || cmd.Flags().Changed("max-wait")):
			return errors.New("--no-wait and --max-wait need --force")
		case !arg.Force && limitsSteps:
			return errors.New("-t needs --force; to limit how long this command waits, use --timeout")
		case *timeout < 0 || *arg.MaxWait < 0 || *stepTimeout < 0:
			return errors.New("-t, --timeout and --max-wait cannot be negative")
		case *noWait:
			*arg.MaxWait = 0
		case limitsSteps:
			*arg.MaxWait = min(*arg.MaxWait, *stepTimeout)
		}
		if !*noPrompt {
			question := fmt.Sprintf("This destroys the model %q and everything in it. To continue, type its name:",
				m.ModelName)
			if err := m.confirm(ctx, question, m.ModelName); err != nil {
				return err
			}
		}
		arg.Tag = "model-" + m.ModelUUID
		request := params.DestroyModelsArgs{Models: []params.DestroyModelArg{arg}}
		err := client.Change(ctx, controller, params.DestroyModels, request)
		if m.Resumed() && errors.Is(err, rpc.ModelNotFound) {
			if moved, err := hosts.HasMoved(ctx, controller.Session, m.ModelUUID); err != nil {
				return err
			} else if moved {
				return fmt.Errorf("model %q has moved to another controller; destroy it there", m.ModelName)
			}
			err = nil
		}
		if errors.Is(err, rpc.HasStorage) {
			return fmt.Errorf("%w; add --destroy-storage", err)
		} else if err != nil || *timeout == 0 {
			return err
		}
		deadline := time.Now().Add(*timeout)
		_, err = hosts.AwaitModelRemoval(ctx, controller.Session, m.ModelName, m.ModelUUID, deadline, !arg.Force)
		if err != nil {
			return fmt.Errorf("model %q is not gone yet: %w\nThe controller keeps trying; "+
				"add --force to ignore failures", m.ModelName, err)
		}
		m.Infof("Model %q is destroyed.", m.ModelName)
		return nil
	})
}
