package daemon

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/internal/installed"
)

// onHost returns a command that works on one of the host's installed agents.
func onHost(name, short string, run func(*cobra.Command, installed.Agent) error) *cobra.Command {
	return &cobra.Command{
		Use: name + " controller|machine", Short: short,
		ValidArgs: []string{string(installed.Controller), string(installed.Machine)},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			if os.Geteuid() != 0 {
				return fmt.Errorf("only root can %s an agent", name)
			}
			// A connection that breaks must not end this half way.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
			return run(cmd, installed.Agent(args[0]))
		},
	}
}

func (o Options) installCommand() *cobra.Command {
	const short = "Install an agent as a service, from the agent.conf or bootstrap request on standard input"
	return onHost("install", short, func(cmd *cobra.Command, a installed.Agent) error {
		if a == installed.Controller {
			return a.Install(cmd.Context(), func() error { return o.bootstrap(cmd, a.Dir()) })
		}
		config, err := io.ReadAll(cmd.InOrStdin())
		if err != nil {
			return err
		}
		return installed.InstallMachine(cmd.Context(), config)
	})
}

func (o Options) uninstallCommand() *cobra.Command {
	var only string
	cmd := onHost("uninstall", "End an installed agent, and delete its service and its files", func(cmd *cobra.Command, a installed.Agent) error {
		if only != "" && a.Present() {
			present, err := agent.Open(a.Dir())
			if err != nil || installed.ID(present.Config()) != only {
				return err // the one that was meant is gone
			}
		}
		return o.remove(cmd.Context(), a.Dir(), a == installed.Controller)
	})
	cmd.Flags().StringVar(&only, "only", "", "leave any agent but this `one`: a controller's UUID, or MODEL-UUID:MACHINE")
	return cmd
}
