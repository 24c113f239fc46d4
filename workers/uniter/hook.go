package uniter

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/hook"
	"github.com/plenum-agents/plenum/internal/hook/tools"
	"github.com/plenum-agents/plenum/workers/uniter/internal/plan"
)

// maintenance is the status that the agent gives a unit before some hooks.
var maintenance = map[plan.HookKind]string{
	plan.Install: "installing charm software",
	plan.Stop:    "stopping charm software",
	plan.Remove:  "cleaning up prior to charm deletion",
}

func (u *uniter) runHook(ctx context.Context, op plan.Op, remote api.Unit) error {
	if err := cmp.Or(u.announce(ctx, op), u.makeStorage(op.Hook)); err != nil {
		return err
	}
	ctx, cancel := u.withGrace(ctx)
	defer cancel()

	name, began := op.Hook.Name(), time.Now()
	box := u.toolbox(op, remote)
	ifKilled := u.hookFailed(op, u.state, remote, "the agent ended while the hook was running")
	ran, err := u.runJob(ctx, hook.Job{Hook: name}, box, ifKilled)

	next := u.state
	next.StatusSet = next.StatusSet || box.StatusSet()
	switch {
	case box.Reboot() == tools.RebootNow:
		next.Boot = "" // the hook runs again after the boot, and so does start
		return reboot(u.commitDurably(ctx, rebooting(u.draft(plan.Op{}, next))))
	case err == nil && box.Interrupted():
		// Whatever its exit code, it may have acted on a tool that failed.
		err = fmt.Errorf("the %s hook will run again: %w", name, api.ErrConnectionLost)
		fallthrough
	case err != nil:
		return errors.Join(err, u.clearJournal())
	}
	u.metrics.observe("hook", ran, time.Since(began))
	if op.Hook.Kind == plan.UpdateStatus || op.Hook.Kind == plan.Start {
		u.statusUpdatedAt = time.Now()
	}
	if ran.ExitCode != 0 {
		u.logger.Errorf("the %s hook failed with exit status %d", name, ran.ExitCode)
		return u.commitDurably(ctx, u.hookFailed(op, next, remote, u.whyFailed(ran, box)))
	}
	if !ran.Missing {
		u.logger.Infof("ran the %s hook", name)
	}
	return u.commitHook(ctx, op, next, remote, box)
}

// announce sets the statuses that go with a hook. A timer hook leaves the unit idle.
func (u *uniter) announce(ctx context.Context, op plan.Op) error {
	if op.Hook.OnTimer() && u.state.HookFailure == nil {
		return nil
	}
	if message := maintenance[op.Hook.Kind]; message != "" && (op.Hook.Kind != plan.Install || !u.state.StatusSet) {
		if err := u.API.SetWorkloadStatus(ctx, api.Status{Code: api.StatusMaintenance, Message: message}); err != nil {
			return err
		}
	}
	return u.API.SetAgentStatus(ctx, api.Status{Code: api.StatusExecuting, Message: describe(op)})
}

// commitHook commits a hook that succeeded. If its writes are refused, it has failed after all.
func (u *uniter) commitHook(ctx context.Context, op plan.Op, from plan.State, remote api.Unit, box *tools.Context) error {
	done := op
	if box.Reboot() == tools.RebootAfterHook {
		from.Boot, done.Hook.Boot = "", "" // so that start runs after it, even where only the agent restarts
	}
	c := u.hookDone(done, from)
	c.Changes = box.Changes()
	if box.Reboot() == tools.RebootAfterHook {
		c = rebooting(c)
	}
	if reflect.DeepEqual(c, u.draft(plan.Op{}, u.state)) {
		return u.clearJournal() // as after most runs of update-status, there is nothing to record
	}

	switch err := u.commitDurably(ctx, c); {
	case refused(err):
		u.logger.Errorf("the %s hook failed: %v", op.Hook.Name(), err)
		return u.commitDurably(ctx, u.hookFailed(op, u.state, remote, err.Error()))
	case box.Reboot() == tools.RebootAfterHook:
		return reboot(err)
	default:
		return err
	}
}

// hookDone returns the commit that records a hook as done.
func (u *uniter) hookDone(op plan.Op, from plan.State) api.Commit {
	c := u.draft(op, from.AfterHook(op.Hook))
	switch kind := op.Hook.Kind; {
	case kind == plan.RelationBroken:
		c.Leave = []int{op.Hook.Relation}
	case op.Hook.Secret.ID != "":
		c.SecretEvent = &op.Hook.Secret
	case kind == plan.Start && !from.StatusSet:
		c.WorkloadStatus = &api.Status{Code: api.StatusUnknown}
	case kind == plan.Remove:
		c.WorkloadStatus = &api.Status{Code: api.StatusTerminated}
	}
	return c
}

func (u *uniter) hookFailed(op plan.Op, from plan.State, remote api.Unit, stderr string) api.Commit {
	h := op.Hook
	data := map[string]string{"hook": h.Name(), "stderr": stderr}
	if h.Endpoint != "" {
		data["relation-id"], data["remote-unit"] = strconv.Itoa(h.Relation), h.RemoteUnit
	}
	return u.failed(op, from, remote, api.Status{Message: fmt.Sprintf("hook failed: %q", h.Name()), Data: data})
}

func rebooting(c api.Commit) api.Commit {
	c.AgentStatus = &api.Status{Code: api.StatusRebooting}
	return c
}

// reboot asks for a reboot, even if the commit before it has to wait in the journal.
func reboot(commitErr error) error {
	if commitErr != nil && !errors.Is(commitErr, api.ErrConnectionLost) {
		return commitErr
	}
	return agent.ErrReboot
}

// whyFailed returns a failed hook's last words. An ops charm gives its traceback to
// juju-log, and writes nothing to its error output.
func (u *uniter) whyFailed(ran hook.Result, box *tools.Context) string {
	logged := strings.ReplaceAll(box.LoggedError(), u.runner.CharmDir+"/", "")
	return strings.TrimSpace(lastLines([]byte(logged)) + "\n" + lastLines(ran.Stderr))
}

// lastLines returns as much of an error output as belongs in a status.
func lastLines(output []byte) string {
	const maxLines, maxBytes = 20, 4 << 10
	lines := bytes.Split(bytes.TrimSpace(output[max(0, len(output)-maxBytes):]), []byte("\n"))
	return strings.ToValidUTF8(string(bytes.Join(lines[max(0, len(lines)-maxLines):], []byte("\n"))), "?")
}
