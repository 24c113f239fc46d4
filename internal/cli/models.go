package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func addModelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add-model NAME [CLOUD]",
		Short: "Add an empty model, and make it current",
		Long: `Add an empty model on the controller's cloud, and make it current.

It starts with the settings that were given to bootstrap, and those of --config.`,
		Example: `  plenum add-model staging
  plenum add-model test --no-switch --config update-status-hook-interval=10s`,
		Args: argCount(1, 2),
	}
	config := configFlag(cmd)
	noSwitch := cmd.Flags().Bool("no-switch", false, "keep the current model")
	userFlag(cmd, "owner", "the `user` who owns the model")
	return controllerCommand(cmd, func(ctx context.Context, c *session, args []string) error {
		request := params.CreateModelArgs{Name: args[0], Config: map[string]any{}}
		if len(args) > 1 {
			request.CloudTag = "cloud-" + args[1]
		}
		settings, err := c.readModelSettings(request.Name, *config)
		if err != nil {
			return err
		}
		if err := c.Home.AddClientKey(settings); err != nil {
			return err
		}
		for key, value := range settings {
			request.Config[key] = value
		}
		info, err := client.Call(ctx, c, params.CreateModel, request)
		if c.alreadyDone(err, rpc.AlreadyExists) {
			info, err = describeModel(ctx, c, request.Name)
		}
		if err != nil {
			return err
		}
		c.Infof("Added model %q on the cloud %s.", info.Name, info.ProviderType)
		if err := c.Home.RecordModel(c.Controller.Name, info.Name, info.UUID); err != nil || *noSwitch {
			return err
		}
		return c.Home.Switch(c.Controller.Name, info.Name)
	})
}

// userFlag adds a flag that names a user, and that refuses all but the one user.
func userFlag(cmd *cobra.Command, name, usage string) {
	cmd.Flags().Func(name, usage+"; there is only "+home.Admin, func(user string) error {
		if strings.TrimSuffix(user, "@local") != home.Admin {
			return errors.New("the only user is " + home.Admin)
		}
		return nil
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

func (s *session) formatModel(m params.ModelInfo) shownModelInfo {
	return shownModelInfo{
		Name: home.Admin + "/" + m.Name, ShortName: m.Name, UUID: m.UUID, ModelType: m.Type,
		ControllerUUID: m.ControllerUUID, ControllerName: s.Controller.Name, IsController: m.IsController,
		Owner: home.Admin, Cloud: m.ProviderType, Type: m.ProviderType, Life: m.Life,
		Status: formatState(m.Status, time.Local), AgentVersion: s.shownVersion(m.AgentVersion),
	}
}

// describeModels returns a controller's models in order of name.
func describeModels(ctx context.Context, controller *session) (models []params.ModelInfo, err error) {
	list, err := client.Call(ctx, controller, params.ListModels, rpc.None{})
	for _, item := range list.Results {
		models = append(models, item.Result)
	}
	slices.SortFunc(models, func(a, b params.ModelInfo) int { return natural.Compare(a.Name, b.Name) })
	return models, err
}

func describeModel(ctx context.Context, controller *session, name string) (params.ModelInfo, error) {
	models, err := describeModels(ctx, controller)
	if i := slices.IndexFunc(models, func(m params.ModelInfo) bool { return m.Name == name }); i >= 0 {
		return models[i], nil
	}
	return params.ModelInfo{}, cmp.Or(err, fmt.Errorf("%w: %q", rpc.ModelNotFound, name))
}

func modelsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "models",
		Aliases: []string{"list-models"},
		Short:   "List a controller's models",
		Long:    "List a controller's models, and any that are migrating to it. The current model is marked with *.",
		Example: "  plenum models\n  plenum models -c ci --format json",
		Args:    argCount(0, 0),
	}
	format := formatFlag(cmd, "tabular", "json", "yaml")
	withUUID := cmd.Flags().Bool("uuid", false, "add a column of the models' UUIDs")
	cmd.Flags().Bool("all", false, "list every user's models, as the command always does")
	cmd.Flags().Bool("exact-time", false, "show full timestamps, as the command always does")
	userFlag(cmd, "user", "list the models of this `user`")
	return controllerCommand(cmd, func(ctx context.Context, c *session, _ []string) error {
		arriving, err := describeArrivals(ctx, c) // first, so that a model that is activated meanwhile is not missed
		if err != nil {
			return err
		}
		models, err := describeModels(ctx, c)
		if err != nil {
			return err
		}
		for _, m := range arriving {
			if !slices.ContainsFunc(models, func(own params.ModelInfo) bool { return own.UUID == m.UUID }) {
				models = append(models, m)
			}
		}
		shown := struct {
			Models  []shownModelInfo `json:"models"`
			Current string           `json:"current-model,omitempty"`
		}{Models: []shownModelInfo{}}
		t := newTable("Model", "UUID", "Cloud", "Status", "Machines", "Units", "Message")
		for _, m := range models {
			shown.Models = append(shown.Models, c.formatModel(m))
			if m.Name == c.Controller.CurrentModel {
				shown.Current = m.Name
				m.Name += "*"
			}
			t.add(m.Name, m.UUID, m.ProviderType, m.Status.Status,
				strconv.Itoa(countOf(m, "machines")), strconv.Itoa(countOf(m, "units")), m.Status.Info)
		}
		if !*withUUID {
			for i, row := range t {
				t[i] = slices.Delete(row, 1, 2)
			}
		}
		if format.structured() {
			return format.write(c.out, shown)
		}
		return writeTables(c.out, t)
	})
}

func showModelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show-model [[CONTROLLER:]MODEL]",
		Short:   "Describe a model",
		Example: "  plenum show-model\n  plenum show-model staging --format json",
		Args:    argCount(0, 1),
	}
	format := formatFlag(cmd, "yaml", "json")
	return modelArgCommand(cmd, func(ctx context.Context, m, controller *session) error {
		request := params.Entities{Entities: []params.Entity{{Tag: "model-" + m.ModelUUID}}}
		found, err := client.Call(ctx, controller, params.GetModels, request)
		shown := map[string]shownModelInfo{}
		for _, item := range found.Results {
			shown[m.ModelName], err = m.formatModel(item.Result), item.Err()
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

A name without a colon means the controller of that name, if there is one. Otherwise it means
a model on the current controller. You cannot switch while $JUJU_MODEL or $JUJU_CONTROLLER is set.`,
		Example: "  plenum switch\n  plenum switch staging\n  plenum switch ci:default",
		Args:    argCount(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				if err := switchTo(cmd.Context(), consoleOf(cmd), args[0]); err != nil {
					return err
				}
			}
			h, err := home.Find()
			if err != nil {
				return err
			}
			c, err := h.Controller(os.Getenv(client.ControllerVariable)) // like juju, it ignores JUJU_MODEL
			if err != nil {
				return err
			}
			current := c.Name
			if model := c.CurrentModel; model != "" {
				current += ":" + home.Admin + "/" + model
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), current)
			return err
		},
	}
}

func switchTo(ctx context.Context, c console, name string) error {
	for _, variable := range []string{client.ModelVariable, client.ControllerVariable} {
		if value := os.Getenv(variable); value != "" {
			return fmt.Errorf("cannot switch while %s is set to %q, because it would have no effect; unset it first",
				variable, value)
		}
	}
	target, err := c.findController(strings.TrimSuffix(name, ":"))
	if errors.Is(err, home.ErrNotFound) && !strings.HasSuffix(name, ":") {
		target, err = c.findModel(ctx, name)
	}
	if err != nil {
		return err
	}
	return target.Home.Switch(target.Controller.Name, target.ModelName)
}
