package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// watchFlags say whether a command that shows tasks first waits for them to end.
type watchFlags struct {
	cmd   *cobra.Command
	wait  *time.Duration
	watch *bool
	zone  func() *time.Location
}

func addWatchFlags(cmd *cobra.Command) watchFlags {
	flags := watchFlags{
		cmd:   cmd,
		wait:  cmd.Flags().Duration("wait", 0, "wait this long for the end; if given, 0 means no limit"),
		watch: cmd.Flags().Bool("watch", false, "wait for the end, with no limit"),
		zone:  utcFlag(cmd),
	}
	cmd.MarkFlagsMutuallyExclusive("wait", "watch")
	return flags
}

func (f watchFlags) waits() bool { return *f.watch || f.cmd.Flags().Changed("wait") && *f.wait >= 0 }

// numberedTags returns the tags of tasks or operations, whose kind is "action" or "operation".
func numberedTags(kind string, ids ...string) (tags params.Entities, err error) {
	for _, id := range ids {
		if _, err := strconv.ParseUint(id, 10, 63); err != nil {
			return tags, usageError(fmt.Errorf("invalid ID %q: expected a number such as 2", id))
		}
		tags.Entities = append(tags.Entities, params.Entity{Tag: kind + "-" + id})
	}
	return tags, nil
}

func showTaskCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show-task ID",
		Short: "Show the status and results of a task",
		Long: `Show the status, log and results of a task, which is an action or a command on one unit or machine.
A task that has failed does not make this command fail.`,
		Example: `  plenum show-task 8
  plenum show-task 8 --watch --format json`,
		Args: argCount(1, 1),
	}
	format, flags := formatFlag(cmd, "plain", "json", "yaml"), addWatchFlags(cmd)
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		tags, err := numberedTags("action", args...)
		if err != nil {
			return err
		}
		found, err := client.Call(ctx, m, params.GetActions, tags)
		if err != nil {
			return err
		}
		if err := found.Results[0].Err(); err != nil {
			return fmt.Errorf(`cannot show task %s: %w; "plenum operations" lists the tasks`, args[0], err)
		}
		if flags.waits() {
			if err := errors.Join(awaitTasks(ctx, m, found.Results, *flags.wait, flags.zone())...); err != nil {
				return err
			}
		}
		t := taskOf(found.Results[0], flags.zone())
		if format.structured() {
			return format.write(m.out, t)
		}
		if !flags.waits() { // otherwise the log has been shown as it came
			for _, line := range t.Log {
				m.Infof("%s", line)
			}
		}
		m.Infof("Task %s on %s: %s", t.ID, t.receiver(), t.outcome())
		return writeTasks(m.console, format, []task{t})
	})
}

// outcome returns a task's status with its message, and its return code unless that is zero.
func (t task) outcome() string {
	text := t.Status
	if t.Message != "" {
		text += "; " + t.Message
	}
	if t.returnCode != 0 {
		text += fmt.Sprint("; return code ", t.returnCode)
	}
	return text
}

// cancelledTask is the shape of an item of "juju cancel-task".
type cancelledTask struct {
	ID        string `json:"id"`
	Action    string `json:"action"`
	Unit      string `json:"unit"` // or a machine
	Status    string `json:"status"`
	Completed string `json:"completed at"`
}

func cancelTaskCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cancel-task ID...",
		Short: "Cancel pending tasks, and kill running ones",
		Long: `Cancel tasks. A pending task becomes "cancelled", and never runs. A running task becomes
"aborting", and then "aborted" once its agent has killed it; what it has written with hook
tools is discarded. A task that has ended stays as it is.`,
		Example: `  plenum cancel-task 8
  plenum cancel-task 8 9 --format json`,
		Args: argCount(1, unlimited),
	}
	format := formatFlag(cmd, "yaml", "json")
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		tags, err := numberedTags("action", args...)
		if err != nil {
			return err
		}
		outcomes, err := client.Call(ctx, m, params.CancelActions, tags)
		var shown []cancelledTask
		for i, result := range outcomes.Results {
			if result.Err() != nil {
				err = errors.Join(err, fmt.Errorf("cannot cancel task %s: %w", args[i], result.Err()))
				continue
			}
			t := taskOf(result, time.UTC)
			shown = append(shown, cancelledTask{
				ID: t.ID, Action: result.Action.Name, Unit: t.Unit + t.Machine, Status: t.Status,
				Completed: cmp.Or(formatTimeAs(time.DateTime, result.Completed, time.UTC), "n/a"),
			})
		}
		if len(shown) == 0 {
			return err
		}
		return errors.Join(format.write(m.out, map[string][]cancelledTask{"actions": shown}), err)
	})
}
