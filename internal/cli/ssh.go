package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/juju/names/v4"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/hosts"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

const loginHelp = `TARGET is a machine such as 0, a unit such as app/0 or app/leader, or controller.
No controller is needed, except to find a leader.`

// sshOptionsWithValue are the letters of ssh's options that take a value.
const sshOptionsWithValue = "BbcDEeFIiJLlmOoPpQRSWw"

func sshCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ssh [flags] [USER@]TARGET [SSH-OPTION...] [COMMAND...]",
		Short: "Run a shell or a command on a machine",
		Long: `Run a shell or a command on a machine, and exit with its status.

` + loginHelp + `

An enrolled host is reached with ssh, as the user who enrolled it. An LXD container is
entered with lxc, as root. On a local machine the shell runs as you, in the machine's
directory. LXD and local machines ignore SSH options, and cannot forward ports.`,
		Example: `  plenum ssh 0
  plenum ssh web/leader uptime
  plenum ssh root@web/0 -L 8080:localhost:80 -N`,
		Args: argCount(1, unlimited),
	}
	unchecked := hostKeyFlag(cmd)
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		to, err := findSSHTarget(ctx, m, args[0], *unchecked)
		if err != nil {
			return err
		}
		options, words := splitOptions(args[1:], sshOptionsWithValue)
		if host, ok := to.host.(remote.SSH); ok {
			sshArgs := slices.Concat(options, to.options, []string{"--", host.Host}, words)
			return execInPlace(exec.Command("ssh", sshArgs...))
		}
		for _, option := range options {
			if len(option) > 1 && option[0] == '-' && strings.Contains("DLRWw", option[1:2]) {
				return fmt.Errorf("cannot forward with %.2s: %s is not reached by SSH; connect to its address directly",
					option, args[0])
			}
		}
		script := `command -v bash >/dev/null && exec bash -l; exec sh -l`
		if len(words) > 0 {
			script = strings.Join(words, " ") // as ssh does
		}
		if container, ok := to.host.(remote.Container); ok && to.user != "" {
			return execInPlace(container.Command(ctx, "su", "-l", "-c", script, "--", to.user))
		} else if ok {
			return execInPlace(container.Command(ctx, "sh", "-c", script))
		}
		if err := os.Chdir(to.dir); err != nil {
			return err
		}
		return execInPlace(exec.Command("sh", "-c", script))
	})
}

// hostKeyFlag adds --no-host-key-checks. It also stops flag parsing at the first argument,
// so that later options go to OpenSSH.
func hostKeyFlag(cmd *cobra.Command) *bool {
	cmd.Flags().SetInterspersed(false)
	return cmd.Flags().Bool("no-host-key-checks", false, "accept any host key; this allows man-in-the-middle attacks")
}

// splitOptions separates OpenSSH's options from the arguments after them. The letters in valued take a value.
func splitOptions(args []string, valued string) (options, rest []string) {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			return args[:i], args[i+1:]
		case len(arg) < 2 || arg[0] != '-':
			return args[:i], args[i:]
		case strings.IndexAny(arg, valued) == len(arg)-1:
			i++
		}
	}
	return args, nil
}

// execInPlace replaces this process with the command, so that the command gets the terminal and all signals.
func execInPlace(cmd *exec.Cmd) error {
	if cmd.Err != nil {
		return cmd.Err
	}
	return syscall.Exec(cmd.Path, cmd.Args, cmd.Environ())
}

// sshTarget is the host that ssh or scp connects to.
type sshTarget struct {
	host    remote.Host // nil for this host
	dir     string      // the agent's data directory
	user    string      // from USER@TARGET, or empty
	options []string    // for OpenSSH
}

func findSSHTarget(ctx context.Context, m *session, target string, unchecked bool) (to sshTarget, err error) {
	if at := strings.LastIndex(target, "@"); at >= 0 {
		to.user, target = target[:at], target[at+1:]
		if !remote.ValidUser(to.user) {
			return to, fmt.Errorf("invalid user name %q", to.user)
		}
	}
	if target, err = machineOf(ctx, m, target); err != nil {
		return to, err
	}
	agent, err := hosts.FindAgent(ctx, m.Session, target)
	if err != nil {
		return to, err
	}
	to.dir = agent.Process.Dir
	if agent.Process.Tunnel == nil {
		return to, nil
	}
	to.host = agent.Process.Tunnel.Agent.Host
	if host, ok := to.host.(remote.SSH); ok {
		host.User = cmp.Or(to.user, host.User)
		to.options = host.Options()
		if unchecked {
			to.options = append(to.options, "-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null")
		}
	}
	return to, nil
}

// machineOf returns the machine of a unit. If the controller is down it returns the target
// unchanged, and [hosts.FindAgent] then asks each machine for the unit.
func machineOf(ctx context.Context, m *session, target string) (string, error) {
	app, wantsLeader := strings.CutSuffix(target, "/leader")
	switch {
	case target == "controller", names.IsValidMachine(target):
		return target, nil
	case !wantsLeader && !names.IsValidUnit(target):
		return "", fmt.Errorf("invalid target %q: expected a machine such as 0, "+
			"a unit such as app/0 or app/leader, or controller", target)
	}
	status, err := client.Call(ctx, m, params.GetFullStatus, rpc.None{})
	if client.IsOutage(err) && !wantsLeader {
		return target, nil
	} else if err != nil {
		return "", err
	}
	matches := func(name string, unit params.UnitStatus) bool {
		return name == target || wantsLeader && unit.Leader && strings.HasPrefix(name, app+"/")
	}
	for _, application := range status.Applications {
		for name, unit := range application.Units {
			found := matches(name, unit)
			for name, subordinate := range unit.Subordinates {
				found = found || matches(name, subordinate)
			}
			if found {
				return unit.Machine, nil
			}
		}
	}
	return "", fmt.Errorf("unit %q not found", target)
}
