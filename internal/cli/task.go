package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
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
	Timing  map[string]string          `json:"timing"`

	// These are in Results too.
	returnCode     int
	stdout, stderr string
}

func taskOf(r params.ActionResult, zone *time.Location) task {
	const layout = "2006-01-02 15:04:05 -0700 MST"
	t := task{
		ID:     strings.TrimPrefix(r.Action.Tag, "action-"),
		Status: r.Status, Message: r.Message, Timing: map[string]string{},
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
		t.Log = append(t.Log, line.Time.In(zone).Format(layout)+" "+line.Message)
	}
	events := map[string]time.Time{"enqueued": r.Enqueued, "started": r.Started, "completed": r.Completed}
	for event, at := range events {
		if !at.IsZero() {
			t.Timing[event] = at.In(zone).Format(layout)
		}
	}
	return t
}

func (t task) receiver() string { return cmp.Or(t.Unit, "machine "+t.Machine) }

func hasEnded(status string) bool { return status != "" && status != "pending" && status != "running" }

// failure returns why a finished task failed, or nil if it succeeded.
func (t task) failure() error {
	var why []string
	if t.Message != "" {
		why = append(why, t.Message)
	}
	if t.returnCode != 0 {
		why = append(why, fmt.Sprint("return code ", t.returnCode))
	}
	if t.Status == "completed" && t.returnCode == 0 {
		return nil
	}
	text := fmt.Sprintf("task failed on %s: %s", t.receiver(), strings.Join(why, "; "))
	return errors.New(strings.TrimSuffix(text, ": "))
}

// taskFlags are the flags that run and exec share.
type taskFlags struct {
	wait   *time.Duration
	format *format
	zone   func() *time.Location
}

func addTaskFlags(cmd *cobra.Command, wait time.Duration) taskFlags {
	return taskFlags{
		wait:   cmd.Flags().Duration("wait", wait, "how long to wait for the results"),
		format: formatFlag(cmd, "plain", "json", "yaml"),
		zone:   utcFlag(cmd),
	}
}

// runTasks queues an operation and returns the tasks that end in time. The error names each
// task that failed or did not end.
func runTasks[P any](
	ctx context.Context, m *session, flags taskFlags, enqueue rpc.Method[P, params.Operation], args P,
) (ended []task, err error) {
	if *flags.wait <= 0 {
		return nil, errors.New("--wait must be positive")
	}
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

	ctx, cancel := context.WithTimeout(ctx, *flags.wait)
	defer cancel()
	w := &taskWaiter{model: m, zone: flags.zone(), named: len(operation.Actions) > 1}
	errs := make([]error, len(operation.Actions))
	w.progressText = "waiting for " + pluralize(len(errs), "task")
	w.progress = m.Progress(w.progressText)
	var waiting sync.WaitGroup
	for i := range operation.Actions {
		waiting.Go(func() { errs[i] = w.await(ctx, &operation.Actions[i]) })
	}
	waiting.Wait()
	w.progress.Stop()

	for i, result := range operation.Actions {
		if t := taskOf(result, w.zone); errs[i] == nil {
			ended, errs[i] = append(ended, t), t.failure()
		} else if errors.Is(errs[i], context.DeadlineExceeded) {
			errs[i] = fmt.Errorf("timed out after %v waiting for task %s on %s", *flags.wait, t.ID, t.receiver())
		}
	}
	return ended, errors.Join(errs...)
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
		if hasEnded(latest.Status) {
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
