package daemon

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/internal/host/process"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/host/service"
)

// installedAgentCommand is like hostCommand, for a command that a client runs over SSH or lxc. With --only, the
// command does nothing if the installed agent has another ID.
func installedAgentCommand(name, short string, run func(*cobra.Command, service.Agent) error) *cobra.Command {
	var only string
	cmd := hostCommand(name, short, func(cmd *cobra.Command, a service.Agent) error {
		if only != "" && a.Present() {
			present, err := agent.Open(a.Dir())
			if err != nil || service.ID(present.Config()) != only {
				return err
			}
		}
		return run(cmd, a)
	})
	cmd.Flags().StringVar(&only, "only", "",
		"act only on the agent with this `ID`: a controller's UUID, or MODEL-UUID:MACHINE")
	return cmd
}

// pipe prints a remote.Greeting, and then connects standard input and output to the agent's socket.
func pipe(cmd *cobra.Command, a service.Agent) error {
	if !a.Present() {
		return nil
	}
	info, err := introspect.Find(a.Dir())
	if errors.Is(err, introspect.ErrNotRunning) {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(remote.Greeting{})
	} else if err != nil {
		return err
	}
	conn, err := net.Dial("unix", info.Socket)
	if err != nil {
		return err
	}
	if err := json.NewEncoder(cmd.OutOrStdout()).Encode(remote.Greeting{Running: true, Info: info}); err != nil {
		return err
	}
	go func() { // a read cannot be cancelled, so this may last until the process ends
		_, _ = io.Copy(conn, cmd.InOrStdin())
		conn.Close()
	}()
	_, _ = io.Copy(cmd.OutOrStdout(), conn) // the client sees any error as a closed connection
	return nil
}

func restart(cmd *cobra.Command, a service.Agent) error {
	info, err := introspect.Find(a.Dir())
	if errors.Is(err, introspect.ErrNotRunning) {
		return start(cmd.Context(), a.Dir(), string(a))
	} else if err != nil {
		return err
	}
	old, err := process.Identify(info.PID)
	if err != nil {
		return err
	}
	if err := old.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	return old.Wait(cmd.Context())
}
