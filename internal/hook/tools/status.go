package tools

import (
	"context"
	"fmt"
	"slices"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/hook"
)

var settableStatuses = []api.StatusCode{api.StatusMaintenance, api.StatusBlocked, api.StatusWaiting, api.StatusActive}

func (c *Context) statusSetTool(ctx context.Context, call *hook.Call) error {
	app := call.Flags.Bool("application", false, "set the application's status, as its leader")
	args, err := call.Parse("STATUS [MESSAGE]")
	if err != nil {
		return err
	}
	status := api.Status{Code: api.StatusCode(args[0]), Message: arg(args, 1)}
	if !slices.Contains(settableStatuses, status.Code) {
		return hook.Usagef("invalid status %q, expected one of %v", status.Code, settableStatuses)
	}
	if *app {
		if err := c.requireLeader(ctx, errNotLeader); err != nil {
			return err
		}
		err = c.cfg.API.SetApplicationStatus(ctx, status)
	} else {
		err = c.cfg.API.SetWorkloadStatus(ctx, status)
		if err == nil {
			c.statusSet = true
		}
	}
	if err != nil {
		return fmt.Errorf("cannot set status: %w", err)
	}
	return nil
}

// shownStatus is a status as status-get prints it.
type shownStatus struct {
	Status  api.StatusCode         `json:"status"`
	Message *string                `json:"message,omitzero"`
	Data    map[string]string      `json:"status-data,omitzero"`
	Units   map[string]shownStatus `json:"units,omitzero"`
}

func showStatus(status api.Status, details bool) shownStatus {
	if !details {
		return shownStatus{Status: status.Code}
	}
	return shownStatus{Status: status.Code, Message: &status.Message, Data: newDraft(status.Data).current}
}

func (c *Context) statusGet(ctx context.Context, call *hook.Call) error {
	details := call.Flags.Bool("include-data", false, "print the message and data too")
	app := call.Flags.Bool("application", false, "print the status of the application and its units, as its leader")
	if _, err := call.Parse(""); err != nil {
		return err
	}
	if *app {
		return c.printApplicationStatus(ctx, call, *details)
	}
	status, err := c.cfg.API.WorkloadStatus(ctx)
	if err != nil {
		return fmt.Errorf("cannot read status: %w", err)
	}
	if call.Format == hook.Smart && !*details {
		return call.Print(status.Code)
	}
	return call.Print(showStatus(status, *details))
}

func (c *Context) printApplicationStatus(ctx context.Context, call *hook.Call, details bool) error {
	if err := c.requireLeader(ctx, errNotLeader); err != nil {
		return err
	}
	app, err := c.cfg.API.ApplicationStatus(ctx)
	if err != nil {
		return fmt.Errorf("cannot read status: %w", err)
	}
	if call.Format == hook.Smart && !details {
		return call.Print(app.Status.Code)
	}
	shown := showStatus(app.Status, details)
	shown.Units = map[string]shownStatus{}
	for name, status := range app.Units {
		shown.Units[name] = showStatus(status, details)
	}
	// Juju has the units inside the status, and the ops library looks for them beside it.
	return call.Print(map[string]any{"application-status": shown, "units": shown.Units})
}

func (c *Context) applicationVersionSet(ctx context.Context, call *hook.Call) error {
	args, err := call.Parse("VERSION")
	if err != nil {
		return err
	}
	if err := c.cfg.API.SetWorkloadVersion(ctx, args[0]); err != nil {
		return fmt.Errorf("cannot set the version: %w", err)
	}
	return nil
}

// goal is the status of a unit or an application as goal-state prints it.
type goal struct {
	Status api.StatusCode `json:"status"`
	Since  string         `json:"since"`
}

func showGoals(statuses map[string]api.Status) map[string]goal {
	goals := map[string]goal{}
	for name, status := range statuses {
		goals[name] = goal{Status: status.Code, Since: status.Since.UTC().Format("2006-01-02 15:04:05Z")}
	}
	return goals
}

func (c *Context) goalState(ctx context.Context, call *hook.Call) error {
	call.Format = hook.YAML
	if _, err := call.Parse(""); err != nil {
		return err
	}
	state, err := c.cfg.API.GoalState(ctx)
	if err != nil {
		return fmt.Errorf("cannot read the goal state: %w", err)
	}
	relations := map[string]map[string]goal{}
	for endpoint, statuses := range state.Relations {
		relations[endpoint] = showGoals(statuses)
	}
	return call.Print(map[string]any{"units": showGoals(state.Units), "relations": relations})
}
