package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/juju/names/v4"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/charm/bundle"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/constraints"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// machineFlags set the base and constraints of new machines.
type machineFlags struct {
	base, series string
	constraints  []string
}

func (f *machineFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.base, "base", "", "the operating `system` of new machines, such as ubuntu@24.04")
	cmd.Flags().StringVar(&f.series, "series", "", "the old way to give --base: a `name` such as noble")
	cmd.Flags().StringArrayVar(&f.constraints, "constraints", nil,
		"requirements for new machines, as `NAME=VALUE` pairs separated by spaces")
}

func (f *machineFlags) read(ctx context.Context, m *session) (params.Base, constraints.Value, error) {
	base := params.ParseBase(cmp.Or(f.base, bundle.BaseOf(f.series)))
	if f.series != "" && f.base != "" {
		return base, constraints.Value{}, errors.New("give either --series or --base")
	} else if f.series != "" && base.Name == "" {
		return base, constraints.Value{}, fmt.Errorf("unknown series %q: give a --base instead", f.series)
	}
	if f.base != "" && (base.Name == "" || base.Channel == "") {
		return base, constraints.Value{}, fmt.Errorf("invalid base %q: expected a base such as ubuntu@24.04", f.base)
	}
	cons, err := readConstraints(ctx, m, f.constraints)
	return base, cons, err
}

// readConstraints parses constraints, and warns of those that the model's provider ignores.
func readConstraints(ctx context.Context, m *session, texts []string) (constraints.Value, error) {
	cons, err := constraints.Parse(texts...)
	if err != nil || cons.String() == "" {
		return cons, err
	}
	traits, err := client.Call(ctx, m, params.GetTraits, rpc.None{})
	if ignored := cons.Among(traits.UnsupportedConstraints); len(ignored) > 0 {
		m.Warnf("unsupported constraints, which this model's provider ignores: %s", strings.Join(ignored, ", "))
	}
	return cons, err
}

func setConstraintsCommand() *cobra.Command {
	return modelCommand(&cobra.Command{
		Use:   "set-constraints APP [NAME=VALUE...]",
		Short: "Replace the constraints of an application's new machines",
		Long: `Replace the constraints of an application's new machines.

The model's constraints apply wherever the application has none. To cancel one of the
model's constraints for this application, give it an empty value, such as mem=.`,
		Example: "  plenum set-constraints db cores=4 mem=8G",
		Args:    argCount(1, unlimited),
	}, func(ctx context.Context, m *session, args []string) error {
		cons, err := readConstraints(ctx, m, args[1:])
		if err == nil {
			request := params.Constraints{Application: args[0], Constraints: cons}
			_, err = client.Call(ctx, m, params.SetConstraints, request)
		}
		return err
	})
}

func setModelConstraintsCommand() *cobra.Command {
	return modelCommand(&cobra.Command{
		Use:     "set-model-constraints [NAME=VALUE...]",
		Short:   "Replace the constraints of a model's new machines",
		Example: "  plenum set-model-constraints mem=2G root-disk=10G",
	}, func(ctx context.Context, m *session, args []string) error {
		cons, err := readConstraints(ctx, m, args)
		if err == nil {
			_, err = client.Call(ctx, m, params.SetModelConstraints, params.Constraints{Constraints: cons})
		}
		return err
	})
}

func constraintsCommand() *cobra.Command {
	return showConstraintsCommand(&cobra.Command{
		Use:     "constraints APP",
		Aliases: []string{"get-constraints"},
		Short:   "Show the constraints of an application's new machines",
		Example: "  plenum constraints db",
		Args:    argCount(1, 1),
	}, func(ctx context.Context, m *session, args []string) (none constraints.Value, _ error) {
		if err := checkApplicationName(args[0]); err != nil {
			return none, err
		}
		apps := params.Entities{Entities: []params.Entity{{Tag: names.NewApplicationTag(args[0]).String()}}}
		got, err := client.Call(ctx, m, params.GetConstraints, apps)
		if err != nil {
			return none, err
		}
		return got.Results[0].Constraints, got.Results[0].Err()
	})
}

func modelConstraintsCommand() *cobra.Command {
	return showConstraintsCommand(&cobra.Command{
		Use:     "model-constraints",
		Aliases: []string{"get-model-constraints"},
		Short:   "Show the constraints of a model's new machines",
		Example: "  plenum model-constraints --format json",
		Args:    argCount(0, 0),
	}, func(ctx context.Context, m *session, _ []string) (constraints.Value, error) {
		got, err := client.Call(ctx, m, params.GetModelConstraints, rpc.None{})
		return got.Constraints, err
	})
}

func showConstraintsCommand(
	cmd *cobra.Command, get func(context.Context, *session, []string) (constraints.Value, error),
) *cobra.Command {
	format := formatFlag(cmd, "constraints", "json", "yaml")
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		value, err := get(ctx, m, args)
		if err != nil {
			return err
		}
		if format.String() == "constraints" {
			_, err = fmt.Fprintln(m.out, value)
			return err
		}
		return format.write(m.out, value)
	})
}
