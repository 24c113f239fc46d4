package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/juju/names/v4"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

const loginHelp = `TARGET is a machine such as 0, a unit such as app/0 or app/leader, or controller.
No controller is needed, except to find a leader.

If the option -i names a key that "plenum add-ssh-key" has added, the login is as ubuntu, over
SSH. That applies to enrolled hosts, and to LXD containers that have sshd.`

// sshOptionsWithValue are the letters of ssh's options that take a value.
const sshOptionsWithValue = "BbcDEeFIiJLlmOoPpQRSWw"

func sshCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ssh [flags] [USER@]TARGET [SSH-OPTION...] [COMMAND...]",
		Short: "Run a shell or a command on a machine",
		Long: `Run a shell or a command on a machine, and exit with its status.

` + loginHelp + `

Otherwise an enrolled host is reached with ssh, as the user who enrolled it. An LXD container
is entered with lxc, as root. On a local machine the shell runs as you, in the machine's
directory. Those two ways ignore SSH options, and cannot forward ports.`,
		Example: `  plenum ssh 0
  plenum ssh web/leader uptime
  plenum ssh root@web/0 -L 8080:localhost:80 -N`,
		Args: argCount(1, unlimited),
	}
	var flags loginFlags
	flags.addTo(cmd)
	pty := cmd.Flags().Bool("pty", false, "force a terminal; --pty=false forbids one")
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		options, words := splitOptions(args[1:], sshOptionsWithValue)
		to, err := findSSHTarget(ctx, m, args[0], identityIn(options, sshOptionsWithValue), flags)
		if err != nil {
			return err
		}
		terminal := terminalMode{force: *pty, forbid: !*pty && cmd.Flags().Changed("pty")}
		if host, ok := to.host.(remote.SSH); ok {
			operands := append([]string{host.Host}, words...)
			return to.runOpenSSH(ctx, "ssh", slices.Concat(options, terminal.sshOptions()), operands...)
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
		if container, ok := to.host.(remote.Container); ok {
			return runInContainer(ctx, container, to.user, script, terminal)
		}
		if err := os.Chdir(to.dir); err != nil {
			return err
		}
		return runHere(ctx, script, terminal)
	})
}

// identityIn returns the file of the first -i among OpenSSH's options, or "". The letters in valued take a value.
func identityIn(options []string, valued string) string {
	for i := 0; i < len(options); i++ {
		at := strings.IndexAny(options[i], valued)
		if at < 0 {
			continue
		}
		letter, value := options[i][at], options[i][at+1:]
		if value == "" && i+1 < len(options) {
			i++
			value = options[i]
		}
		if letter == 'i' {
			return value
		}
	}
	return ""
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

// childStatus is the exit status of a program that has had the user's terminal, and so has said what it had to.
type childStatus int

func (s childStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// runChild runs a command that cannot replace this process, and passes on its exit status.
func runChild(cmd *exec.Cmd) error {
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // so that it restores the terminal
	err := cmd.Run()
	if exit, ran := errors.AsType[*exec.ExitError](err); ran && exit.ExitCode() > 0 {
		return childStatus(exit.ExitCode())
	}
	return err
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
