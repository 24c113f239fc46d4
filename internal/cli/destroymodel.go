package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func destroyModelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "destroy-model [CONTROLLER:]MODEL",
		Short: "Remove a model with all its applications and machines",
		Long: `Remove a model with all its applications and machines, and wait until it is gone.

Units first run their last hooks. If one fails, the cloud does, or the time runs out, the
command says so and ends, while the controller keeps trying. Mend the cause, or run it
again with --force, which takes over after --max-wait and lists what it has to leave behind.`,
		Example: `  plenum destroy-model staging
  plenum destroy-model staging --no-prompt --destroy-storage --force --no-wait`,
		Args: takes(1, 1),
	}
	var arg params.DestroyModelArg
	cmd.Flags().BoolVar(&arg.DestroyStorage, "destroy-storage", false, "go ahead although units have storage, which is deleted")
	cmd.Flags().BoolVar(&arg.Force, "force", false, "go on although hooks, agents or the cloud fail")
	arg.MaxWait = cmd.Flags().Duration("max-wait", 10*time.Second, "with --force, how long hooks have to finish")
	noWait := cmd.Flags().Bool("no-wait", false, "with --force, the same as --max-wait 0")
	timeout := cmd.Flags().Duration("timeout", 30*time.Minute, "how long to wait for the model to go; 0 only begins its removal")
	noPrompt := noPromptFlag(cmd)
	return modelArgCommand(cmd, func(ctx context.Context, m, controller *model) error {
		switch {
		case !arg.Force && (*noWait || cmd.Flags().Changed("max-wait")):
			return errors.New("--no-wait and --max-wait need --force")
		case *timeout < 0 || *arg.MaxWait < 0:
			return errors.New("--timeout and --max-wait cannot be negative")
		case *noWait:
			*arg.MaxWait = 0
		}
		if !*noPrompt {
			question := fmt.Sprintf("This destroys the model %q and all that runs in it. To go on, type its name:", m.name)
			if err := m.confirm(ctx, question, m.name); err != nil {
				return err
			}
		}
		arg.Tag = "model-" + m.uuid
		err := change(ctx, controller, params.DestroyModels, params.DestroyModelsArgs{Models: []params.DestroyModelArg{arg}})
		if errors.Is(err, rpc.HasStorage) {
			return fmt.Errorf("%w; add --destroy-storage", err)
		} else if err != nil || *timeout == 0 {
			return err
		}
		if _, err := awaitRemoval(ctx, controller, m.name, m.uuid, time.Now().Add(*timeout), !arg.Force); err != nil {
			return fmt.Errorf("model %q is not gone yet: %w\nThe controller keeps trying; --force goes on regardless", m.name, err)
		}
		m.say("Model %q is destroyed.", m.name)
		return nil
	})
}

// awaitRemoval waits until a model is gone, and otherwise says why it is not. If
// impatient, it ends at the first failure. It returns the last that it has heard.
func awaitRemoval(ctx context.Context, controller *model, name, uuid string, deadline time.Time, impatient bool) (params.Removal, error) {
	waiting, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	progress := controller.progress("destroying model " + name)
	defer progress.stop()

	var last rpc.Box[params.Removal]
	for !last.Value.Gone {
		next, err := call(waiting, controller, params.WatchRemoval, rpc.Box[params.Entity]{Value: params.Entity{Tag: "model-" + uuid}, Digest: last.Digest})
		switch {
		case ctx.Err() != nil:
			return last.Value, ctx.Err()
		case err != nil && waiting.Err() != nil:
			return last.Value, fmt.Errorf("timed out, still waiting for:\n%s", describeObstacles(obstaclesOf(last.Value), "  "))
		case isOutage(err):
			next.Value.Awaited = []params.Obstacle{{Entity: "controller", Message: err.Error()}}
			_ = sleep(waiting, redialDelay) // the next call asks
		case err != nil:
			return last.Value, err
		}
		last = next
		obstacles := obstaclesOf(last.Value)
		if failures := len(obstacles) - len(last.Value.Awaited); impatient && failures > 0 {
			return last.Value, errors.New(describeObstacles(obstacles[:failures], ""))
		} else if len(obstacles) > 0 {
			progress.set(fmt.Sprintf("destroying model %s; %s: %s", name, obstacles[0].Entity, obstacles[0].Message))
		}
	}
	progress.stop()
	for _, left := range last.Value.LeftBehind {
		controller.warn("model %q has left behind %s", name, left)
	}
	if err := releaseModelHosts(ctx, controller, uuid); err != nil {
		return last.Value, err
	}
	return last.Value, controller.home.ForgetModel(controller.controller.Name, uuid)
}

// obstaclesOf lists failures first.
func obstaclesOf(r params.Removal) []params.Obstacle {
	if r.Error != "" {
		r.Errors = append(slices.Clip(r.Errors), params.Obstacle{Entity: "undertaker", Message: r.Error})
	}
	return slices.Concat(r.Errors, r.Awaited)
}
