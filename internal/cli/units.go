package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/juju/names/v4"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// unitFlags say how many units to add, and where.
type unitFlags struct {
	count int
	to    []string
}

func (f *unitFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().IntVarP(&f.count, "num-units", "n", 1, "how many units to add")
	cmd.Flags().StringSliceVar(&f.to, "to", nil, "existing `machines` for the first units, such as 0,3")
}

func (f *unitFlags) placement() (placement []params.Placement, err error) {
	if f.count < 0 {
		return nil, errors.New("-n cannot be negative")
	}
	if len(f.to) > f.count {
		return nil, fmt.Errorf("--to names %s for %s; raise -n",
			pluralize(len(f.to), "machine"), pluralize(f.count, "unit"))
	}
	for _, to := range f.to {
		switch {
		case isContainer(to):
			return nil, fmt.Errorf("cannot place a unit on %q: containers inside machines are not supported", to)
		case !names.IsValidMachine(to):
			return nil, fmt.Errorf("cannot place a unit on %q: "+
				"--to takes the numbers of existing machines, such as 0", to)
		}
		placement = append(placement, params.Placement{Scope: params.MachineScope, Directive: to})
	}
	return placement, nil
}

func addUnitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add-unit APP",
		Short: "Add units to an application",
		Long:  "Add units to an application. Each gets a new machine, unless --to names one.",
		Example: `  plenum add-unit web
  plenum add-unit web -n 3 --to 0,1`,
		Args: argCount(1, 1),
	}
	var units unitFlags
	units.addTo(cmd)
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		if units.count < 1 {
			return errors.New("-n must be at least 1")
		}
		placement, err := units.placement()
		if err != nil {
			return err
		}
		request := params.AddUnitsArgs{Application: args[0], Units: units.count, Placement: placement}
		added, err := callOnce(ctx, m, params.AddUnits, request)
		if err == nil {
			m.Infof("Added %s.", strings.Join(added.Units, ", "))
		}
		return err
	})
}

// unitTags returns the tags of the named units.
func unitTags(units []string) (tags params.Entities, err error) {
	for _, name := range units {
		if !names.IsValidUnit(name) {
			return tags, fmt.Errorf("invalid unit name %q: expected a name such as app/0", name)
		}
		tags.Entities = append(tags.Entities, params.Entity{Tag: names.NewUnitTag(name).String()})
	}
	return tags, nil
}

func resolvedCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "resolved UNIT... | --all",
		Aliases: []string{"resolve"},
		Short:   "Retry or skip a unit's failed hook",
		Example: `  plenum resolved web/0
  plenum resolved --all --no-retry`,
	}
	all := cmd.Flags().Bool("all", false, "resolve every unit that is in error")
	noRetry := cmd.Flags().Bool("no-retry", false, "continue as if the hook had succeeded")
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		if *all == (len(args) > 0) {
			return errors.New("either name the units or give --all")
		}
		tags, err := unitTags(args)
		if err != nil {
			return err
		}
		request := params.ResolveArgs{Tags: tags, All: *all, Retry: !*noRetry}
		return client.Change(client.Once(ctx, m.Session, request), m, params.ResolveUnitErrors, request)
	})
}
