package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func exposeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "expose APP",
		Short: "Allow outside access to an application's opened ports",
		Long: `Allow outside access to the ports that an application's units have opened.

Each call replaces the allowed CIDRs of the endpoints that it names. Without --endpoints, it
sets the CIDRs for every endpoint that has none of its own.`,
		Example: `  plenum expose web
  plenum expose db --endpoints admin --to-cidrs 10.0.0.0/24,192.168.1.7/32`,
		Args: argCount(1, 1),
	}
	endpoints := endpointsFlag(cmd)
	cidrs := cmd.Flags().StringSlice("to-cidrs", nil, "the `CIDRs` that may connect, if not any address")
	spaces := cmd.Flags().StringSlice("to-spaces", nil, "not supported, because Plenum has no `spaces`")
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		if err := rejectEmptyLists(cmd, "endpoints", "to-cidrs"); err != nil {
			return err
		}
		if len(*endpoints) == 0 {
			*endpoints = []string{""}
		}
		expose := params.ExposeArgs{Application: args[0], Endpoints: map[string]params.ExposedEndpoint{}}
		for _, name := range *endpoints {
			expose.Endpoints[name] = params.ExposedEndpoint{CIDRs: *cidrs, Spaces: *spaces}
		}
		if _, err := client.Call(ctx, m, params.Expose, expose); err != nil {
			return err
		}
		traits, err := client.Call(ctx, m, params.GetTraits, rpc.None{})
		if err != nil {
			return err
		}
		if traits.Firewall {
			return warnIfFirewallIsOff(ctx, m)
		}
		m.Warnf("this model's provider has no firewall, so exposing %q has no effect on its ports", args[0])
		return nil
	})
}

func warnIfFirewallIsOff(ctx context.Context, m *session) error {
	config, err := client.Call(ctx, m, params.ModelGet, rpc.None{})
	if config.Config["firewall-mode"].Value == "none" {
		m.Warnf("this model's firewall-mode is none, so every port is open, whether it is exposed or not")
	}
	return err
}

func unexposeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "unexpose APP",
		Short: "Close an application's ports to the outside",
		Example: `  plenum unexpose web
  plenum unexpose db --endpoints admin`,
		Args: argCount(1, 1),
	}
	endpoints := endpointsFlag(cmd)
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		if err := rejectEmptyLists(cmd, "endpoints"); err != nil {
			return err
		}
		_, err := client.Call(ctx, m, params.Unexpose, params.UnexposeArgs{Application: args[0], Endpoints: *endpoints})
		if err != nil {
			return err
		}
		return warnIfFirewallIsOff(ctx, m)
	})
}

func endpointsFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringSlice("endpoints", nil, "the `endpoints` to act on, if not all")
}

// rejectEmptyLists rejects a flag that is given but empty, so that a script's unset variable
// cannot mean "all" or "anyone".
func rejectEmptyLists(cmd *cobra.Command, flags ...string) error {
	for _, name := range flags {
		if items, _ := cmd.Flags().GetStringSlice(name); cmd.Flags().Changed(name) && len(items) == 0 {
			return errors.New("--" + name + " is empty: leave it out to mean all")
		}
	}
	return nil
}
