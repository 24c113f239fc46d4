package cli

import (
	"context"
	"fmt"

	"github.com/juju/names/v4"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/hosts"
	"github.com/plenum-agents/plenum/internal/wire/constraints"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// bootstrapExtras are the flags of bootstrap that do not affect how the controller is started.
type bootstrapExtras struct {
	model, version        string
	defaults, constraints []string
}

func (e *bootstrapExtras) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&e.model, "add-model", "", "also add a model with this `name`, as the controller's current one")
	flags.StringVar(&e.version, "agent-version", "", "fail unless plenumd has this `version`")
	flags.StringArrayVar(&e.defaults, "model-default", nil,
		"a `setting` for every model, like those of --config, which override it")
	flags.StringArrayVar(&e.constraints, "constraints", nil,
		"requirements for the machines of the first models, as `NAME=VALUE` pairs separated by spaces")
}

// check finds the faults that can be found before anything is started.
func (e bootstrapExtras) check(ctx context.Context, c console, agentBinary string) error {
	if e.model != "" && !names.IsValidModelName(e.model) {
		return usageError(fmt.Errorf("invalid model name %q: use lower-case letters, digits and hyphens", e.model))
	}
	if _, err := constraints.Parse(e.constraints...); err != nil || e.version == "" {
		return usageError(err)
	}
	build, err := hosts.FindBuild(ctx, agentBinary)
	if err != nil {
		return err
	}
	return c.checkAgentVersion(e.version, build.Version, agentBinarySource)
}

// apply sets up the models of a new controller.
func (e bootstrapExtras) apply(ctx context.Context, c console, controller string) error {
	s, err := c.findController(controller)
	if err != nil {
		return err
	}
	defer s.Disconnect()
	if e.model != "" {
		if err := addFirstModel(ctx, s, e.model); err != nil {
			return fmt.Errorf("cannot add model %q: %w", e.model, err)
		}
	}
	if len(e.constraints) == 0 {
		return nil
	}
	for model := range s.Controller.Models {
		if err := e.constrain(ctx, c, controller+":"+model, model == s.Controller.CurrentModel); err != nil {
			return fmt.Errorf("cannot set the constraints of model %q: %w", model, err)
		}
	}
	return nil
}

func addFirstModel(ctx context.Context, s *session, name string) error {
	if s.Controller.Models[name] == "" {
		info, err := client.Call(ctx, s, params.CreateModel, params.CreateModelArgs{Name: name})
		if err != nil {
			return err
		}
		s.Controller.Models[name] = info.UUID
		s.Infof("Added model %q.", name)
	}
	s.Controller.CurrentModel = name
	return s.Home.Save(s.Controller, false)
}

// constrain sets a model's constraints. One warning about those that the provider ignores is enough.
func (e bootstrapExtras) constrain(ctx context.Context, c console, model string, warn bool) error {
	m, err := c.findModel(ctx, model)
	if err != nil {
		return err
	}
	defer m.Disconnect()
	cons, err := constraints.Parse(e.constraints...)
	if warn {
		cons, err = readConstraints(ctx, m, e.constraints)
	}
	if err == nil {
		_, err = client.Call(ctx, m, params.SetModelConstraints, params.Constraints{Constraints: cons})
	}
	return err
}
