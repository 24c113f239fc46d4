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

// ErrUnreachable is wrapped by the error for a command that could not be started on its host.
var ErrUnreachable = errors.New("cannot reach")

// Host is an [SSH] or a [Container].
type Host interface {
	fmt.Stringer

	// asRoot returns a local command that runs args on the host as root.
	asRoot(ctx context.Context, args ...string) *exec.Cmd

	// explain turns the exit code and error output of a failed asRoot command into an error.
	explain(exitCode int, message string) error
}

// Run runs a command on a host as root, and returns its output. If the command fails, the error is its error output.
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

// waitDelay limits the wait for an output that another process keeps open, such as the
// master of a shared SSH connection.
const waitDelay = time.Second

func failure(h Host, err error, stderr *bytes.Buffer) error {
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	exit, ran := errors.AsType[*exec.ExitError](err)
	if !ran {
		return fmt.Errorf("%w %s: %w", ErrUnreachable, h, err)
	}
	message := strings.TrimPrefix(strings.TrimSpace(strings.ReplaceAll(stderr.String(), "\r", "")), "ERROR ")
	if message == "" {
		message = exit.Error()
	}
	return h.explain(exit.ExitCode(), message)
}
