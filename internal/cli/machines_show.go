package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/juju/names/v4"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func machinesCommand() *cobra.Command {
	return describeMachinesCommand(&cobra.Command{
		Use:     "machines",
		Aliases: []string{"list-machines"},
		Short:   "List the model's machines",
		Example: "  plenum machines\n  plenum machines --format json",
		Args:    argCount(0, 0),
	}, "tabular", "json", "yaml")
}

func showMachineCommand() *cobra.Command {
	return describeMachinesCommand(&cobra.Command{
		Use:     "show-machine [MACHINE...]",
		Short:   "Describe machines",
		Long:    "Describe the given machines, or all of them. A machine that does not exist is left out.",
		Example: "  plenum show-machine 0 1",
		Args: func(_ *cobra.Command, ids []string) error {
			if i := slices.IndexFunc(ids, func(id string) bool { return !names.IsValidMachine(id) }); i >= 0 {
				return fmt.Errorf("invalid machine %q: expected a number", ids[i])
			}
			return nil
		},
	}, "yaml", "json", "tabular")
}

func describeMachinesCommand(cmd *cobra.Command, formats ...string) *cobra.Command {
	format, zone := formatFlag(cmd, formats...), statusUTCFlag(cmd)
	return modelCommand(cmd, func(ctx context.Context, m *session, ids []string) error {
		full, err := client.Call(ctx, m, params.GetFullStatus, rpc.None{})
		if err != nil {
			return err
		}
		maps.DeleteFunc(full.Machines, func(id string, _ params.MachineStatus) bool {
			return len(ids) > 0 && !slices.Contains(ids, id)
		})
		for _, id := range ids {
			if _, found := full.Machines[id]; !found {
				m.Infof("Model %q has no machine %s.", m.ModelName, id)
			}
		}
		if format.structured() {
			m.setShownVersions(&full)
			return format.write(m.out, struct {
				Model    string                  `json:"model"`
				Machines map[string]shownMachine `json:"machines"`
			}{full.Model.Name, formatStatus(full, m.Controller.Name, zone()).Machines})
		}
		if len(full.Machines)+len(ids) == 0 {
			m.Infof("Model %q has no machines.", m.ModelName)
		}
		return writeTables(m.out, machineTable(full))
	})
}
