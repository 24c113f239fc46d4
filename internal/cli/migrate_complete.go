package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/wire/agentrpc"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func completeMigrationCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "complete-migration [TARGET:]MODEL",
		Short: "Finish a migration whose source is lost",
		Long: `Finish a migration whose source controller is lost for good. "plenum models" on the target
shows such a model as arriving. The target takes the model over, and the command waits until the
model's agents have connected. The model's earlier log is lost with the source.

The command is refused while the source answers and has not handed the model over. Never start
that source again, because both controllers could then act on the model's machines.

--discard deletes the target's copy instead, and leaves the machines alone. That is the only way
out if just a part of the model has arrived.`,
		Example: `  plenum complete-migration new:shop
  plenum complete-migration new:shop --discard --no-prompt`,
		Args: argCount(1, 1),
	}
	discard := cmd.Flags().Bool("discard", false, "delete the target's copy of the model, and free its name")
	timeout := cmd.Flags().Duration("timeout", 2*time.Minute, "how long to wait for the agents")
	noPrompt := noPromptFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		controller, name := client.SplitModel(args[0])
		if *timeout <= 0 {
			return errors.New("--timeout must be positive")
		}
		c, err := consoleOf(cmd).findController(controller)
		if err != nil {
			return err
		}
		defer c.Disconnect()
		end := migrationEnd{session: c, name: home.ModelName(name), noPrompt: *noPrompt}
		if *discard {
			err = end.discard(ctx)
		} else {
			err = end.complete(ctx, *timeout)
		}
		if err != nil {
			return fmt.Errorf("cannot end the migration of %q: %w", end.name, c.withAdvice(ctx, err))
		}
		return nil
	}
	return cmd
}

// migrationEnd is one run of complete-migration, with a session with the target.
type migrationEnd struct {
	*session
	name     string
	noPrompt bool
}

// find returns the model if it is arriving, and otherwise the UUID of any model of that name.
func (e migrationEnd) find(ctx context.Context) (arriving *params.ArrivingModel, uuid string, err error) {
	list, err := client.Call(ctx, e, params.ListArrivals, rpc.None{})
	if err != nil {
		return nil, "", err
	}
	if i := slices.IndexFunc(list.Models, func(m params.ArrivingModel) bool { return m.Name == e.name }); i >= 0 {
		return &list.Models[i], list.Models[i].ModelUUID, nil
	}
	models, err := client.ListModels(ctx, e)
	return nil, models[e.name], err
}

func (e migrationEnd) ask(ctx context.Context, consequence string) error {
	if e.noPrompt {
		return nil
	}
	return e.confirm(ctx, consequence+" To continue, type the model's name:", e.name)
}

func (e migrationEnd) complete(ctx context.Context, timeout time.Duration) error {
	arriving, uuid, err := e.find(ctx)
	switch {
	case err != nil:
		return err
	case uuid == "":
		return fmt.Errorf(`no model of that name is arriving at %q; see "plenum models"`, e.Controller.Name)
	case arriving != nil:
		if err := e.ask(ctx, "After this, the source controller must never be started again."); err != nil {
			return err
		}
		if _, err := client.CallWithRetry(ctx, e, params.CompleteArrival, arriving.Arrival); err != nil {
			return err
		}
	}
	e.Infof("Model %q is on %q.", e.name, e.Controller.Name)
	if err := e.Home.RecordModel(e.Controller.Name, e.name, uuid); err != nil {
		return err
	}

	defer e.Progress("waiting for the model's agents").Stop()
	wait := rpc.Box[api.ForArrival[time.Duration]]{
		Value: api.ForArrival[time.Duration]{Arrival: api.Arrival{ModelUUID: uuid}, Value: timeout},
	}
	absent, err := client.CallWithRetry(ctx, e, agentrpc.MigrationTargetAwaitAgents.Boxed(), wait)
	if err == nil && len(absent.Value) > 0 {
		return fmt.Errorf("after %v, these agents have not connected: %s; run the command again to keep waiting",
			timeout, strings.Join(absent.Value, ", "))
	}
	return err
}

func (e migrationEnd) discard(ctx context.Context) error {
	arriving, uuid, err := e.find(ctx)
	switch {
	case err != nil:
		return err
	case arriving != nil:
		if err := e.ask(ctx, "This deletes what may be the only copy of the model's records."); err != nil {
			return err
		}
		if _, err := client.CallWithRetry(ctx, e, params.DiscardArrival, arriving.Arrival); err != nil {
			return err
		}
	case uuid != "":
		return fmt.Errorf(`%q runs the model; to remove it, use "plenum destroy-model"`, e.Controller.Name)
	}
	e.Infof("Controller %q has no copy of model %q.", e.Controller.Name, e.name)
	return nil
}

// describeArrivals returns the models that are being migrated to a controller, in the form of its own models.
func describeArrivals(ctx context.Context, c *session) (models []params.ModelInfo, err error) {
	list, err := client.Call(ctx, c, params.ListArrivals, rpc.None{})
	if errors.Is(err, rpc.NotImplemented) {
		return nil, nil // a controller of the first release cannot list them
	}
	for _, m := range list.Models {
		command := fmt.Sprintf("plenum complete-migration %s:%s", c.Controller.Name, m.Name)
		if !m.Whole {
			command += " --discard"
		}
		models = append(models, params.ModelInfo{
			Name: m.Name, UUID: m.ModelUUID, Type: "iaas", ControllerUUID: c.Controller.UUID,
			ProviderType: c.Controller.Cloud, Life: string(api.Alive), Counts: m.Counts,
			Status: params.Status{Status: "arriving", Info: fmt.Sprintf("if its source is lost, run %q", command)},
		})
	}
	return models, err
}
