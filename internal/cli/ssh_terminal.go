package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"

	"github.com/plenum-agents/plenum/internal/base/shell"
	"github.com/plenum-agents/plenum/internal/host/remote"
)

// terminalMode is the flag --pty.
type terminalMode struct{ force, forbid bool }

func (t terminalMode) sshOptions() []string {
	switch {
	case t.force:
		return []string{"-tt"}
	case t.forbid:
		return []string{"-T"}
	}
	return nil
}

const needsScript = `cannot make a terminal for --pty: install util-linux's program "script" on the machine`

// scriptArgs returns the arguments with which the program "script" runs a shell command on a new terminal.
func scriptArgs(command string) []string {
	return []string{"--quiet", "--return", "--command", command, os.DevNull}
}

// onNewTerminal returns a command line that runs argv under "script", or fails with needsScript.
func onNewTerminal(argv []string) []string {
	check := "command -v script >/dev/null || { echo " + shell.Quote("ERROR "+needsScript) + " >&2; exit 1; }"
	args := scriptArgs(shell.Quote(argv...))
	return []string{"sh", "-c", check + "; exec script " + shell.Quote(args...)}
}

// runInContainer runs a shell command in a container, as root if user is empty.
func runInContainer(ctx context.Context, c remote.Container, user, command string, terminal terminalMode) error {
	argv := []string{"sh", "-c", command}
	if user != "" {
		argv = []string{"su", "-l", "-c", command, "--", user}
	}
	var options []string
	switch {
	case terminal.force && !isTerminal(os.Stdin):
		// LXD hangs up its own terminal at the end of the input, and can drop the last output of a command.
		argv = onNewTerminal(argv)
	case terminal.force:
		options = []string{"--force-interactive"}
	case terminal.forbid:
		options = []string{"--force-noninteractive"}
	}
	return execInPlace(c.Exec(ctx, options, argv...))
}

// runHere runs a shell command on this host.
func runHere(ctx context.Context, command string, terminal terminalMode) error {
	in, out, errOut := isTerminal(os.Stdin), isTerminal(os.Stdout), isTerminal(os.Stderr)
	switch {
	case terminal.force && (!in || !out):
		cmd := exec.Command("script", scriptArgs(command)...)
		if cmd.Err != nil {
			return errors.New(needsScript)
		}
		cmd.Env = append(os.Environ(), "SHELL=/bin/sh")
		return execInPlace(cmd)
	case terminal.forbid && (in || out || errOut):
		cmd := exec.CommandContext(ctx, "sh", "-c", command)
		cmd.Stdout, cmd.Stderr = io.MultiWriter(os.Stdout), io.MultiWriter(os.Stderr) // not files, so they get pipes
		input, err := cmd.StdinPipe()
		if err != nil {
			return err
		}
		go func() { // a read of the terminal cannot be cancelled, and ends with this process
			_, _ = io.Copy(input, os.Stdin)
			_ = input.Close()
		}()
		return runChild(cmd)
	}
	return execInPlace(exec.Command("sh", "-c", command))
}
