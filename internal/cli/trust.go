package cli

import (
	"context"
	"maps"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

func trustCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trust APP",
		Short: "Trust an application, or stop trusting it",
		Long: `Mark an application as trusted, which its units see as config-changed.

In Juju that lets a charm read the cloud's credential. Plenum's clouds have none, so
here it is only a record, for the bundles and clients that ask for it.`,
		Example: "  plenum trust web\n  plenum trust web --remove",
		Args:    takes(1, 1),
	}
	remove := cmd.Flags().Bool("remove", false, "stop trusting it")
	cmd.Flags().String("scope", "", "accepted for Juju's sake, where it is for Kubernetes")
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		set := map[string]string{params.Trust: strconv.FormatBool(!*remove)}
		request := params.ConfigChanges{Args: []params.ConfigChange{{Application: args[0], Set: set}}}
		return client.Change(ctx, m, params.SetConfigs, request)
	})
}

// withTrust returns a copy of an application's options that also sets trust.
func withTrust(options map[string]string) map[string]string {
	all := map[string]string{params.Trust: "true"}
	maps.Copy(all, options)
	return all
}
