package jujuexec

import (
	"context"
	"fmt"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/plenum-agents/plenum/agent/machinelock"
	"github.com/plenum-agents/plenum/internal/hook"
)

// runWithoutContext runs a command as a child of the caller, under the machine lock. It needs no agent.
func (c Client) runWithoutContext(ctx context.Context, command string) (code int, err error) {
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	lock := machinelock.New(c.MachineDir)
	release, err := lock.Acquire(waiting, machinelock.Request{Agent: "juju-exec", Worker: "--no-context"})
	if err != nil {
		return 0, fmt.Errorf("cannot get the machine lock within %v: %w", patience, err)
	}
	defer release()

	// A signal goes on to the command, so that the lock is held for as long as the command runs.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	argv := hook.ShellArgs(command)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, c.Stdout, c.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if err := cmd.Run(); cmd.ProcessState == nil {
		return 0, err
	}
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal()), nil // as a shell reports it
	}
	return cmd.ProcessState.ExitCode(), nil
}
