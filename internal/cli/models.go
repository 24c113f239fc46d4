package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// controllerCommand completes cmd as one that takes -c and acts on that controller.
func controllerCommand(cmd *cobra.Command, run func(ctx context.Context, controller *model, args []string) error) *cobra.Command {
	name := cmd.Flags().StringP("controller", "c", "", "the `CONTROLLER` to act on, if not the current one")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := findController(*name)
		if err != nil {
			return err
		}
		defer c.disconnect()
		c.console = consoleOf(cmd)
		return c.withRemedy(cmd.Context(), run(cmd.Context(), c, args))
	}
	return cmd
}

func addModelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add-model NAME [CLOUD]",
		Short: "Add an empty model, and make it current",
		Long: `Add an empty model on the controller's cloud, and make it current.

It starts with the settings that were given to bootstrap, and those of --config.`,
		Example: `  plenum add-model staging
  plenum add-model test --no-switch --config update-status-hook-interval=10s`,
		Args: takes(1, 2),
	}
	config := configFlag(cmd)
	noSwitch := cmd.Flags().Bool("no-switch", false, "keep the current model")
	return controllerCommand(cmd, func(ctx context.Context, c *model, args []string) error {
		request := params.CreateModelArgs{Name: args[0], Config: map[string]any{}}
		if len(args) > 1 {
			request.CloudTag = "cloud-" + args[1]
		}
		settings, err := c.readSettings(request.Name, *config)
		if err != nil {
			return err
		}
		for key, value := range settings {
			request.Config[key] = value
		}
		info, err := call(ctx, c, params.CreateModel, request)
		if err != nil {
			return err
		}
		c.say("Added model %q on the cloud %s.", info.Name, info.ProviderType)
		if err := c.home.RecordModel(c.controller.Name, info.Name, info.UUID); err != nil || *noSwitch {
			return err
		}
		return c.home.Switch(c.controller.Name, info.Name)
	})
}

// shownModelInfo is the shape of "juju show-model --format json".
type shownModelInfo struct {
	Name           string     `json:"name"`
	ShortName      string     `json:"short-name"`
	UUID           string     `json:"model-uuid"`
	ModelType      string     `json:"model-type"`
	ControllerUUID string     `json:"controller-uuid"`
	ControllerName string     `json:"controller-name"`
	IsController   bool       `json:"is-controller"`
	Owner          string     `json:"owner"`
	Cloud          string     `json:"cloud"`
	Type           string     `json:"type"`
	Life           string     `json:"life"`
	Status         shownState `json:"status"`
	AgentVersion   string     `json:"agent-version"`
}

func shapeModel(m params.ModelInfo, controller string) shownModelInfo {
	return shownModelInfo{
		Name: home.Admin + "/" + m.Name, ShortName: m.Name, UUID: m.UUID, ModelType: m.Type,
		ControllerUUID: m.ControllerUUID, ControllerName: controller, IsController: m.IsController, Owner: home.Admin,
		Cloud: m.ProviderType, Type: m.ProviderType, Life: m.Life, Status: shapeState(m.Status, time.Local), AgentVersion: m.AgentVersion,
	}
}

// describeModels returns a controller's models in order of name.
func describeModels(ctx context.Context, controller *model) (models []params.ModelInfo, err error) {
	list, err := call(ctx, controller, params.ListModels, rpc.None{})
	for _, item := range list.Results {
		models = append(models, item.Result)
	}
	slices.SortFunc(models, func(a, b params.ModelInfo) int { return natural.Compare(a.Name, b.Name) })
	return models, err
}

func modelsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "models",
		Aliases: []string{"list-models"},
		Short:   "List a controller's models",
		Long:    "List a controller's models. The current one has a star.",
		Example: "  plenum models\n  plenum models -c ci --format json",
		Args:    takes(0, 0),
	}
	format := formatFlag(cmd, "tabular", "json", "yaml")
	return controllerCommand(cmd, func(ctx context.Context, c *model, _ []string) error {
		models, err := describeModels(ctx, c)
		if err != nil {
			return err
		}
		shown := struct {
			Models  []shownModelInfo `json:"models"`
			Current string           `json:"current-model,omitempty"`
		}{Models: []shownModelInfo{}}
		t := newTable("Model", "Cloud", "Status", "Machines", "Units", "Message")
		for _, m := range models {
			shown.Models = append(shown.Models, shapeModel(m, c.controller.Name))
			if m.Name == c.controller.CurrentModel {
				shown.Current = m.Name
				m.Name += "*"
			}
			counts := map[string]int{}
			for _, count := range m.Counts {
				counts[count.Entity] = count.Count
			}
			t.add(m.Name, m.ProviderType, m.Status.Status, strconv.Itoa(counts["machines"]), strconv.Itoa(counts["units"]), m.Status.Info)
		}
		if format.structured() {
			return format.write(c.out, shown)
		}
		return writeTables(c.out, t)
	})
}

// modelArgCommand is modelCommand for one that may also name its model as its argument.
// It gets the controller's API too.
func modelArgCommand(cmd *cobra.Command, run func(ctx context.Context, m, controller *model) error) *cobra.Command {
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		if args[0] == "" || strings.HasSuffix(args[0], ":") {
			return fmt.Errorf("%q names no model", args[0])
		}
		return cmd.Flags().Set("model", args[0])
	}
	return modelCommand(cmd, func(ctx context.Context, m *model, _ []string) error {
		controller := m.controllerAPI()
		defer controller.disconnect()
		if err := m.lookUpOn(ctx, controller); err != nil {
			return err
		}
		return run(ctx, m, controller)
	})
}

func showModelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show-model [[CONTROLLER:]MODEL]",
		Short:   "Describe a model",
		Example: "  plenum show-model\n  plenum show-model staging --format json",
		Args:    takes(0, 1),
	}
	format := formatFlag(cmd, "yaml", "json")
	return modelArgCommand(cmd, func(ctx context.Context, m, controller *model) error {
		found, err := call(ctx, controller, params.GetModels, params.Entities{Entities: []params.Entity{{Tag: "model-" + m.uuid}}})
		shown := map[string]shownModelInfo{}
		for _, item := range found.Results {
			shown[m.name], err = shapeModel(item.Result, m.controller.Name), item.Err()
		}
		if err != nil {
			return err
		}
		return format.write(m.out, shown)
	})
}

func switchCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "switch [CONTROLLER | [CONTROLLER:]MODEL]",
		Short: "Show or change the current model",
		Long: `Show the current model, or change it.

A name alone is a controller's, if one has it, and otherwise a model's on the current controller.`,
		Example: "  plenum switch\n  plenum switch staging\n  plenum switch ci:default",
		Args:    takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				if err := switchTo(cmd.Context(), args[0]); err != nil {
					return err
				}
			}
			c, err := findController("")
			if err != nil {
				return err
			}
			current := c.controller.Name
			if model := c.controller.CurrentModel; model != "" {
				current += ":" + home.Admin + "/" + model
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), current)
			return err
		},
	}
}

func switchTo(ctx context.Context, name string) error {
	c, err := findController(strings.TrimSuffix(name, ":"))
	if errors.Is(err, home.ErrNotFound) && !strings.HasSuffix(name, ":") {
		c, err = findModel(ctx, name)
	}
	if err != nil {
		return err
	}
	return c.home.Switch(c.controller.Name, c.name)
}
