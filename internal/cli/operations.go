package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/juju/names/v4"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// shownOperation is the shape of "juju show-operation".
type shownOperation struct {
	Summary string                   `json:"summary"`
	Status  string                   `json:"status"`
	Action  *operationAction         `json:"action,omitempty"` // unless the tasks run different actions
	Timing  timing                   `json:"timing"`
	Tasks   map[string]operationTask `json:"tasks"`
}

type operationAction struct {
	Name       string          `json:"name"`
	Parameters json.RawMessage `json:"parameters"`
}

type operationTask struct {
	*operationAction        // if the operation has none
	Host             string `json:"host"`
	Status           string `json:"status"`
	Message          string `json:"message,omitempty"`

	Timing  timing                     `json:"timing"`
	Log     []string                   `json:"log,omitempty"`
	Results map[string]json.RawMessage `json:"results,omitempty"`
}

func formatOperation(op params.OperationResult, zone *time.Location) shownOperation {
	shown := shownOperation{
		Summary: op.Summary, Status: op.Status, Timing: timingOf(op.Enqueued, op.Started, op.Completed, zone),
		Tasks: map[string]operationTask{},
	}
	mixed := slices.ContainsFunc(op.Actions, func(r params.ActionResult) bool {
		first := op.Actions[0].Action
		return r.Action.Name != first.Name || !slices.Equal(r.Action.Parameters, first.Parameters)
	})
	for _, result := range op.Actions {
		t := taskOf(result, zone)
		item := operationTask{
			Host: t.Unit + t.Machine, Status: t.Status, Message: t.Message, Timing: t.Timing, Log: t.Log,
			Results: t.Results,
		}
		action := &operationAction{Name: result.Action.Name, Parameters: result.Action.Parameters}
		if mixed {
			item.operationAction = action
		} else {
			shown.Action = action
		}
		shown.Tasks[t.ID] = item
	}
	return shown
}

func showOperationCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show-operation ID",
		Short: "Show an operation, with the results of its tasks",
		Long: `Show an operation, with the results of its tasks. An operation is what one "plenum run" or
"plenum exec" has queued, and has a task for each unit or machine.`,
		Example: `  plenum show-operation 7
  plenum show-operation 7 --wait 5m --format json`,
		Args: argCount(1, 1),
	}
	format, flags := formatFlag(cmd, "yaml", "json"), addWatchFlags(cmd)
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		op, err := getOperation(ctx, m, args[0])
		if err == nil && flags.waits() && op.Completed.IsZero() {
			if err := errors.Join(awaitTasks(ctx, m, op.Actions, *flags.wait, flags.zone())...); err != nil {
				return err
			}
			op, err = getOperation(ctx, m, args[0])
		}
		if err != nil {
			return err
		}
		return format.write(m.out, formatOperation(op, flags.zone()))
	})
}

func getOperation(ctx context.Context, m *session, id string) (params.OperationResult, error) {
	tags, err := numberedTags("operation", id)
	if err != nil {
		return params.OperationResult{}, err
	}
	found, err := client.Call(ctx, m, params.GetOperations, tags)
	if err != nil {
		return params.OperationResult{}, err
	}
	return found.Results[0], found.Results[0].Err()
}

func operationsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "operations",
		Aliases: []string{"list-operations"},
		Short:   "List the actions and commands that have been queued",
		Long: `List operations, oldest first. An operation is what one "plenum run" or "plenum exec" has queued.
It is listed if it has a task on any of the given applications, units and machines.
The action of "plenum exec" is named juju-exec.`,
		Example: `  plenum operations
  plenum operations --apps db --actions backup --status pending,running
  plenum operations --offset 50 --limit 10 --format json`,
		Args: argCount(0, 0),
	}
	var query params.OperationQuery
	flags := cmd.Flags()
	flags.StringSliceVar(&query.Applications, "apps", nil, "only those on the units of these `applications`")
	applications := flags.StringSlice("applications", nil, "the same as --apps, for these `applications`")
	flags.StringSliceVar(&query.Units, "units", nil, "only those on these `units`")
	flags.StringSliceVar(&query.Machines, "machines", nil, "only commands on these `machines`")
	flags.StringSliceVar(&query.Names, "actions", nil, "only those of these `actions`")
	flags.StringSliceVar(&query.Statuses, "status", nil,
		"only those with these `statuses`: "+strings.Join(slices.Sorted(slices.Values(params.TaskStatuses)), ", "))
	flags.IntVar(&query.Limit, "limit", params.DefaultOperationLimit, "the most operations to list")
	flags.IntVar(&query.Offset, "offset", 0, "how many operations to skip")
	format, zone := formatFlag(cmd, "plain", "json", "yaml"), utcFlag(cmd)
	return modelCommand(cmd, func(ctx context.Context, m *session, _ []string) error {
		query.Applications = append(query.Applications, *applications...)
		if err := checkOperationQuery(query); err != nil {
			return usageError(err)
		}
		page, err := client.Call(ctx, m, params.ListOperations, query)
		if err != nil {
			return err
		}
		if len(page.Results) == 0 {
			m.Infof("No matching operations.")
			return nil
		}
		if page.Truncated {
			defer m.Infof("There are more; to see them, use --offset %d.", query.Offset+len(page.Results))
		}
		if !format.structured() {
			return writeTables(m.out, operationsTable(page.Results, zone()))
		}
		shown := map[string]shownOperation{}
		for _, op := range page.Results {
			shown[strings.TrimPrefix(op.Tag, "operation-")] = formatOperation(op, zone())
		}
		return format.write(m.out, shown)
	})
}

func checkOperationQuery(query params.OperationQuery) error {
	for _, name := range query.Applications {
		if err := checkApplicationName(name); err != nil {
			return err
		}
	}
	for _, name := range query.Units {
		if !names.IsValidUnit(name) {
			return fmt.Errorf("invalid unit name %q: expected a name such as app/0", name)
		}
	}
	_, err := machineTags(query.Machines)
	return err
}

func operationsTable(operations []params.OperationResult, zone *time.Location) table {
	const layout = "2006-01-02T15:04:05"
	rows := newTable("ID", "Status", "Started", "Finished", "Task IDs", "Summary")
	for _, op := range operations {
		var tasks []string
		for _, result := range op.Actions {
			tasks = append(tasks, strings.TrimPrefix(result.Action.Tag, "action-"))
		}
		rows.add(strings.TrimPrefix(op.Tag, "operation-"), op.Status, formatTimeAs(layout, op.Started, zone),
			formatTimeAs(layout, op.Completed, zone), strings.Join(tasks, ","), op.Summary)
	}
	return rows
}
