// Package remote runs commands on other hosts through the user's own ssh and lxc
// programs, so that their keys, agents, config and known hosts all apply.
package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"
)

// ErrUnreachable is in the error of a command that could not be started on its host.
var ErrUnreachable = errors.New("cannot reach")

// Host is an [SSH] or a [Container].
type Host interface {
	fmt.Stringer

	// asRoot returns the command that runs the given one there.
	asRoot(ctx context.Context, args ...string) *exec.Cmd

	// explain returns the error for such a command that has failed, having said something.
	explain(exitCode int, said string) error
}

// Run runs a command on a host as root, and returns its output. If it fails, the
// error is what it said.
func Run(ctx context.Context, h Host, input io.Reader, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := h.asRoot(ctx, args...)
	cmd.Stdin, cmd.Stderr, cmd.WaitDelay = input, &stderr, waitDelay
	output, err := cmd.Output()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return output, failure(h, err, &stderr)
}

// waitDelay ends the wait for an output that something else has kept open, such as
// the master of a shared SSH connection.
const waitDelay = time.Second

func failure(h Host, err error, stderr *bytes.Buffer) error {
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	exit, ran := errors.AsType[*exec.ExitError](err)
	if !ran {
		return fmt.Errorf("%w %s: %w", ErrUnreachable, h, err)
	}
	said := strings.TrimPrefix(strings.TrimSpace(strings.ReplaceAll(stderr.String(), "\r", "")), "ERROR ")
	if said == "" {
		said = exit.Error()
	}
	return h.explain(exit.ExitCode(), said)
}
