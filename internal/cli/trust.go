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
		Long: `Mark an application as trusted. Its units then run config-changed.

In Juju, a trusted charm may read the cloud's credential. Plenum's clouds have no credentials,
so Plenum only records the setting, for the bundles and clients that expect it.`,
		Example: "  plenum trust web\n  plenum trust web --remove",
		Args:    argCount(1, 1),
	}
	remove := cmd.Flags().Bool("remove", false, "stop trusting the application")
	cmd.Flags().String("scope", "", "ignored, for compatibility with Juju, which uses it on Kubernetes")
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
