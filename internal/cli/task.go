package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/printable"
	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// task is an action or a command on one unit or machine, in the shape that Juju prints.
type task struct {
	ID      string                     `json:"id"`
	Unit    string                     `json:"unit,omitempty"`
	Machine string                     `json:"machine,omitempty"`
	Status  string                     `json:"status"`
	Message string                     `json:"message,omitempty"`
	Results map[string]json.RawMessage `json:"results,omitempty"`
	Log     []string                   `json:"log,omitempty"`
	Timing  timing                     `json:"timing"`

	// These are in Results too.
	returnCode     int
	stdout, stderr string
}

func taskOf(r params.ActionResult, zone *time.Location) task {
	t := task{
		ID:     strings.TrimPrefix(r.Action.Tag, "action-"),
		Status: r.Status, Message: r.Message, Timing: timingOf(r.Enqueued, r.Started, r.Completed, zone),
	}
	if id, onMachine := strings.CutPrefix(r.Action.Receiver, "machine-"); onMachine {
		t.Machine = id
	} else {
		t.Unit = idOf(r.Action.Receiver)
	}
	// Each of these may be absent, and then stays empty.
	_ = json.Unmarshal(r.Output, &t.Results)
	_ = json.Unmarshal(t.Results["return-code"], &t.returnCode)
	_ = json.Unmarshal(t.Results["stdout"], &t.stdout)
	_ = json.Unmarshal(t.Results["stderr"], &t.stderr)
	for _, line := range r.Log {
		t.Log = append(t.Log, line.Time.In(zone).Format(taskTimeLayout)+" "+line.Message)
	}
	return t
}

const taskTimeLayout = "2006-01-02 15:04:05 -0700 MST"

// timing has the times that a task or an operation has reached.
type timing struct {
	Enqueued  string `json:"enqueued,omitempty"`
	Started   string `json:"started,omitempty"`
	Completed string `json:"completed,omitempty"`
}

func timingOf(enqueued, started, completed time.Time, zone *time.Location) timing {
	show := func(at time.Time) string { return formatTimeAs(taskTimeLayout, at, zone) }
	return timing{Enqueued: show(enqueued), Started: show(started), Completed: show(completed)}
}

// formatTimeAs returns "" for the zero time.
func formatTimeAs(layout string, at time.Time, zone *time.Location) string {
	if at.IsZero() {
		return ""
	}
	return at.In(zone).Format(layout)
}

func (t task) receiver() string { return cmp.Or(t.Unit, "machine "+t.Machine) }

func hasEnded(result params.ActionResult) bool { return !result.Completed.IsZero() }

// failure returns why a finished task failed, or nil if it succeeded.
func (t task) failure() error {
	var why []string
	if t.Message != "" {
		why = append(why, t.Message)
	}
	if t.returnCode != 0 {
		why = append(why, fmt.Sprint("return code ", t.returnCode))
	}
	if t.Status == params.TaskCompleted && t.returnCode == 0 {
		return nil
	}
	text := fmt.Sprintf("task failed on %s: %s", t.receiver(), strings.Join(why, "; "))
	return errors.New(strings.TrimSuffix(text, ": "))
}

// taskFlags are the flags that run and exec share.
type taskFlags struct {
	wait        *time.Duration
	defaultWait time.Duration
	background  *bool
	format      *format
	zone        func() *time.Location
}

func addTaskFlags(cmd *cobra.Command, wait time.Duration) taskFlags {
	flags := taskFlags{
		wait: cmd.Flags().Duration("wait", wait,
			"how long to wait for the results; 0 means the default, and a negative time means no limit"),
		defaultWait: wait,
		background:  cmd.Flags().Bool("background", false, "queue the tasks, print their IDs and return"),
		format:      formatFlag(cmd, "plain", "json", "yaml"),
		zone:        utcFlag(cmd),
	}
	checkArgs := cmd.Args
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if *flags.background && cmd.Flags().Changed("wait") && *flags.wait > 0 {
			return errors.New("cannot use --wait with --background")
		}
		return checkArgs(cmd, args)
	}
	return flags
}

// limit returns how long the tasks may take, or zero if there is no limit.
func (f taskFlags) limit() time.Duration {
	if *f.background || *f.wait < 0 {
		return 0
	}
	return cmp.Or(*f.wait, f.defaultWait)
}

// runTasks queues an operation and returns the tasks that end in time. The error names each
// task that failed or did not end. In the background it returns no tasks.
func runTasks[P any](
	ctx context.Context, m *session, flags taskFlags, enqueue rpc.Method[P, params.Operation], args P,
) (ended []task, err error) {
	operation, err := callOnce(ctx, m, enqueue, args)
	for _, queued := range operation.Actions {
		err = errors.Join(err, queued.Err())
	}
	if err != nil {
		return nil, err
	}
	if len(operation.Actions) == 0 {
		return nil, errors.New("there are no units to run on")
	}
	if *flags.background {
		reportScheduled(m.console, operation)
		return nil, nil
	}

	errs := awaitTasks(ctx, m, operation.Actions, flags.limit(), flags.zone())
	for i, result := range operation.Actions {
		if t := taskOf(result, flags.zone()); errs[i] == nil {
			ended, errs[i] = append(ended, t), t.failure()
		}
	}
	return ended, errors.Join(errs...)
}

// reportScheduled uses Juju's words, from which scripts take the IDs.
func reportScheduled(c console, operation params.Operation) {
	id := strings.TrimPrefix(operation.Tag, "operation-")
	if len(operation.Actions) == 1 {
		taskID := taskOf(operation.Actions[0], time.UTC).ID
		c.Infof("Scheduled operation %s with task %s", id, taskID)
		c.Infof("Check task status with 'plenum show-task %s'", taskID)
		return
	}
	c.Infof("Scheduled operation %s with %d tasks", id, len(operation.Actions))
	for _, queued := range operation.Actions {
		t := taskOf(queued, time.UTC)
		c.Infof("%s:\n  id: %q", cmp.Or(t.Unit, strconv.Quote(t.Machine)), t.ID)
	}
	c.Infof("Check operation status with 'plenum show-operation %s'", id)
}

// awaitTasks updates each result until its task has ended, and returns an error for each task that it could not
// follow to the end. A limit of zero means none.
func awaitTasks(
	ctx context.Context, m *session, results []params.ActionResult, limit time.Duration, zone *time.Location,
) []error {
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	w := &taskWaiter{model: m, zone: zone, named: len(results) > 1}
	errs := make([]error, len(results))
	w.progressText = "waiting for " + pluralize(len(errs), "task")
	w.progress = m.Progress(w.progressText)
	var waiting sync.WaitGroup
	for i := range results {
		waiting.Go(func() {
			errs[i] = w.await(ctx, &results[i])
			if errors.Is(errs[i], context.DeadlineExceeded) {
				t := taskOf(results[i], zone)
				errs[i] = fmt.Errorf("timed out after %v waiting for task %s on %s", limit, t.ID, t.receiver())
			}
		})
	}
	waiting.Wait()
	w.progress.Stop()
	return errs
}

// taskWaiter follows several tasks at once, and shows their logs as they come.
type taskWaiter struct {
	model *session
	zone  *time.Location
	named bool // whether each log line starts with its unit's name

	mu           sync.Mutex // held while writing to the console
	progress     client.Progress
	progressText string
}

// await updates result until the task has ended, even if the controller restarts meanwhile.
func (w *taskWaiter) await(ctx context.Context, result *params.ActionResult) error {
	for seen := 0; ; {
		args := params.AwaitActionArgs{Tag: result.Action.Tag, Seen: seen}
		latest, err := client.Call(ctx, w.model, params.AwaitAction, args)
		if client.IsOutage(err) {
			if err = sleep.For(ctx, client.RetryDelay); err == nil {
				continue
			}
		}
		if err = errors.Join(err, latest.Err()); err != nil {
			return err
		}
		*result = latest
		for ; seen < len(latest.Log); seen++ {
			w.show(idOf(latest.Action.Receiver), latest.Log[seen])
		}
		if hasEnded(latest) {
			return nil
		}
	}
}

func (w *taskWaiter) show(unit string, line params.ActionMessage) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.named {
		line.Message = unit + ": " + line.Message
	}
	w.progress.Stop()
	w.model.Infof("%s %s", line.Time.In(w.zone).Format(time.TimeOnly), line.Message)
	w.progress = w.model.Progress(w.progressText)
}

func writeTasks(c console, format *format, tasks []task) error {
	if format.structured() && len(tasks) > 0 {
		byReceiver := map[string]task{}
		for _, t := range tasks {
			byReceiver[t.Unit+t.Machine] = t
		}
		return format.write(c.out, byReceiver)
	}
	for _, t := range tasks {
		results := maps.Clone(t.Results)
		for _, key := range []string{"return-code", "stdout", "stderr"} {
			delete(results, key)
		}
		if len(tasks) > 1 && len(results)+len(t.stdout)+len(t.stderr) > 0 {
			fmt.Fprintf(c.out, "%s:\n", printable.Line(t.receiver()))
			t.stdout, t.stderr = endLine(t.stdout), endLine(t.stderr)
		}
		if len(results) > 0 {
			if err := writeYAML(c.out, results); err != nil {
				return err
			}
		}
		if err := errors.Join(writeText(c.out, t.stdout), writeText(c.err, t.stderr)); err != nil {
			return err
		}
	}
	return nil
}

// endLine adds a final newline to text that lacks one.
func endLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}
