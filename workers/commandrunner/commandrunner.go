// Package commandrunner runs the shell commands that an operator gives a machine.
package commandrunner

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/machinelock"
	"github.com/plenum-agents/plenum/internal/hook"
	"github.com/plenum-agents/plenum/workers/internal/abort"
	"github.com/plenum-agents/plenum/workers/internal/outage"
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

	// MachineLock is held while a command that is not parallel runs. Nil means the lock in the agent's directory.
	MachineLock *machinelock.Lock
}

// Run runs the commands one at a time, and each at most once, until ctx ends. Stopping the agent kills the running
// command, and the next worker reports that it failed.
//
// If the engine stops the worker because an input has changed, Run first lets the command finish, and waits for the
// controller to take its result. Give its manifold a StopTimeout of engine.Forever.
func Run(ctx context.Context, cfg Config) error {
	if cfg.MachineLock == nil {
		cfg.MachineLock = machinelock.New(cfg.Agent.Dir())
	}
	for commands, err := range cfg.API.WatchCommands(ctx) {
		if err != nil {
			return err
		}
		for _, command := range commands {
			if err := ctx.Err(); err != nil {
				return err
			}
			err := runAndReport(ctx, cfg, command)
			if err != nil && !errors.Is(err, api.ErrNotFound) { // ErrNotFound: the controller has ended the command
				return err
			}
		}
	}
	return nil
}

func runAndReport(ctx context.Context, cfg Config, command api.Action) error {
	if !command.Parallel && !command.Started {
		release, err := lockMachine(ctx, cfg, command.ID)
		if err != nil {
			return err
		}
		defer release()
	}
	ctx, cancel := outage.Context(ctx, outage.Grace{})
	defer cancel()
	result, err := run(ctx, cfg, command)
	if err != nil {
		return err
	}
	if err := cfg.API.EndCommand(ctx, result); !errors.Is(err, api.ErrConnectionLost) {
		return err
	}
	link := outage.NewLink(cfg.Agent, nil)
	defer link.Close()
	return link.Do(ctx, func(conn *api.Conn) error { return conn.Machine().EndCommand(ctx, result) })
}

// lockMachine waits for the machine lock. It returns api.ErrNotFound if the user cancels the command meanwhile, so that
// a hook that hangs does not hold up the commands behind it.
func lockMachine(ctx context.Context, cfg Config, id string) (release func(), err error) {
	waiting, stop := abort.Context(ctx, func(ctx context.Context) error {
		for commands, err := range cfg.API.WatchCommands(ctx) {
			if err != nil || !slices.ContainsFunc(commands, func(c api.Action) bool { return c.ID == id }) {
				return err
			}
		}
		return context.Canceled
	})
	defer stop()
	release, err = cfg.MachineLock.Acquire(waiting, machinelock.Request{
		Agent: cfg.Agent.Config().Tag.String(), Worker: "command-runner", Comment: "running task " + id,
	})
	if err != nil && errors.Is(context.Cause(waiting), abort.ErrRequested) {
		return nil, api.ErrNotFound
	}
	return release, err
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
	running, stop := abort.Context(ctx, func(ctx context.Context) error { return awaitAbort(ctx, cfg, command.ID) })
	defer stop()
	if command.Timeout > 0 {
		var cancel context.CancelFunc
		running, cancel = context.WithTimeout(running, command.Timeout)
		defer cancel()
	}
	switch ran, err := hook.Exec(running, cfg.Logging, cfg.Agent.Dir(), command.Command); {
	case err != nil && errors.Is(context.Cause(running), abort.ErrRequested):
		return failed(abort.ErrRequested.Error())
	case errors.Is(err, context.DeadlineExceeded):
		return failed(fmt.Sprintf("the command timed out after %v", command.Timeout))
	case err != nil:
		return failed(err.Error())
	default:
		return api.ActionResult{ID: command.ID, Output: ran.Output(nil)}, nil
	}
}

// awaitAbort returns nil once the user has cancelled a running command. It outlasts an outage, as the command does.
func awaitAbort(ctx context.Context, cfg Config, id string) error {
	await := func(controller API) error {
		for commands, err := range controller.WatchCommands(ctx) {
			if err != nil || abort.Requested(commands, id) {
				return err
			}
		}
		return context.Canceled
	}
	if err := await(cfg.API); !errors.Is(err, api.ErrConnectionLost) {
		return err
	}
	link := outage.NewLink(cfg.Agent, nil)
	defer link.Close()
	return link.Do(ctx, func(conn *api.Conn) error { return await(conn.Machine()) })
}
