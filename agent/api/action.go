package api

import (
	"context"
	"encoding/json"
	"iter"
	"time"
)

// Action is a charm's action, or a shell command, that a unit is asked to run.
type Action struct {
	ID   string `json:"id"`
	Name string `json:"name"`

	// Params is a JSON object, with the charm's defaults filled in.
	Params json.RawMessage `json:"params,omitempty"`

	// Command, if set, is run by the shell in place of a charm's action.
	Command string        `json:"command,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`

	// Parallel says that the action runs without the machine lock.
	Parallel bool `json:"parallel,omitempty"`

	// Started says that StartAction has been called for the action.
	Started bool `json:"started,omitempty"`

	// Aborting says that the user has cancelled the action since it started. Its agent must kill it, and fail it.
	Aborting bool `json:"aborting,omitempty"`
}

// ActionResult is how an action ended.
type ActionResult struct {
	ID      string `json:"id"`
	Failed  bool   `json:"failed,omitempty"`
	Message string `json:"message,omitempty"`

	// Output is a JSON object with the results that the action set, its return code, and its stdout and stderr.
	Output json.RawMessage `json:"output,omitempty"`
}

// ActionMessage is a line of progress from a running action.
type ActionMessage struct {
	ID      string `json:"id"`
	Message string `json:"message"`
}

// StartAction records that an action is about to run, so that it never runs again.
func (c UnitClient) StartAction(ctx context.Context, id string) error {
	return send(ctx, c.Conn, unitStartAction, id)
}

// LogAction adds a line to a running action's log.
func (c UnitClient) LogAction(ctx context.Context, message ActionMessage) error {
	return send(ctx, c.Conn, unitLogAction, message)
}

// WatchCommands watches the shell commands that the machine has yet to finish, in order.
func (c MachineClient) WatchCommands(ctx context.Context) iter.Seq2[[]Action, error] {
	return watch(ctx, c.Conn, machineWatchCommands)
}

// StartCommand records that a command is about to run, so that it never runs again.
func (c MachineClient) StartCommand(ctx context.Context, id string) error {
	return send(ctx, c.Conn, machineStartCommand, id)
}

// EndCommand records how a command has ended.
func (c MachineClient) EndCommand(ctx context.Context, result ActionResult) error {
	return send(ctx, c.Conn, machineEndCommand, result)
}
