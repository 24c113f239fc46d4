// Package commandrunner runs the shell commands that an operator gives a machine.
package commandrunner

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/hook"
)

// API is the part of the controller that the worker uses.
type API interface {
	WatchCommands(ctx context.Context) iter.Seq2[[]api.Action, error]
	StartCommand(ctx context.Context, id string) error
	EndCommand(ctx context.Context, result api.ActionResult) error
}

// Config is what the worker needs.
type Config struct {
	Agent   *agent.Agent
	API     API
	Logging *loggo.Context
}

// Run runs the commands one at a time, each at most once, until ctx ends. A command that is still running then is
// killed, and the worker reports it as failed at its next start.
func Run(ctx context.Context, cfg Config) error {
	for commands, err := range cfg.API.WatchCommands(ctx) {
		if err != nil {
			return err
		}
		for _, command := range commands {
			result, err := run(ctx, cfg, command)
			if err == nil {
				err = cfg.API.EndCommand(ctx, result)
			}
			if err != nil && !errors.Is(err, api.ErrNotFound) { // the controller has already ended the command
				return err
			}
		}
	}
	return nil
}

func run(ctx context.Context, cfg Config, command api.Action) (api.ActionResult, error) {
	failed := func(why string) (api.ActionResult, error) {
		return api.ActionResult{ID: command.ID, Failed: true, Message: why}, ctx.Err()
	}
	if command.Started {
		return failed("the machine's agent stopped while it was running")
	}
	if err := cfg.API.StartCommand(ctx, command.ID); err != nil {
		return api.ActionResult{}, err
	}
	running := ctx
	if command.Timeout > 0 {
		var cancel context.CancelFunc
		running, cancel = context.WithTimeout(ctx, command.Timeout)
		defer cancel()
	}
	switch ran, err := hook.Exec(running, cfg.Logging, cfg.Agent.Dir(), command.Command); {
	case errors.Is(err, context.DeadlineExceeded):
		return failed(fmt.Sprintf("the command timed out after %v", command.Timeout))
	case err != nil:
		return failed(err.Error())
	default:
		return api.ActionResult{ID: command.ID, Output: ran.Output(nil)}, nil
	}
}
