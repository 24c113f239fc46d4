package daemon

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/host/service"
	"github.com/plenum-agents/plenum/internal/host/supervisor"
)

// hostCommand returns a command that works on one of the host's installed agents.
func hostCommand(name, short string, run func(*cobra.Command, service.Agent) error) *cobra.Command {
	return &cobra.Command{
		Use: name + " controller|machine", Short: short,
		ValidArgs: []string{string(service.Controller), string(service.Machine)},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			if os.Geteuid() != 0 {
				return fmt.Errorf("only root can run %s", cmd.CommandPath())
			}
			// A broken SSH connection must not stop the command halfway.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
			return run(cmd, service.Agent(args[0]))
		},
	}
}

// hostCommands returns the commands that work on the agents in service.Root.
func (o Options) hostCommands() []*cobra.Command {
	return []*cobra.Command{
		hostCommand("install",
			"Install an agent as a service, from the agent.conf or bootstrap request on standard input",
			o.installAgent),
		installedAgentCommand("uninstall", "Stop an installed agent, and delete its service and its files",
			uninstallAgent),
		installedAgentCommand("stop", "Stop an installed agent until its next restart or reboot", stopAgent),
		installedAgentCommand("restart", "Restart an installed agent, or start one that is down", restart),
		installedAgentCommand("pipe",
			"Connect standard input and output to an installed agent's socket, for `plenum engine`", pipe),
	}
}

func (o Options) installAgent(cmd *cobra.Command, a service.Agent) error {
	if a == service.Controller {
		return a.Install(cmd.Context(), func() error { return o.bootstrap(cmd, a.Dir()) })
	}
	config, err := io.ReadAll(cmd.InOrStdin())
	if err != nil {
		return err
	}
	return service.InstallMachine(cmd.Context(), config)
}

func uninstallAgent(cmd *cobra.Command, a service.Agent) error {
	return removeAgent(cmd.Context(), a.Dir())
}

func stopAgent(cmd *cobra.Command, a service.Agent) error {
	return supervisor.Stop(cmd.Context(), a.Dir())
}
