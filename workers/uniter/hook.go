package uniter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/hook"
	"github.com/plenum-agents/plenum/internal/hook/tools"
	"github.com/plenum-agents/plenum/workers/uniter/internal/plan"
)

// maintenanceMessages has the maintenance status that the agent gives a unit before some hooks.
var maintenanceMessages = map[plan.HookKind]string{
	plan.Install: "installing charm software",
	plan.Stop:    "stopping charm software",
	plan.Remove:  "cleaning up prior to charm deletion",
}

func (u *uniter) runHook(ctx context.Context, op plan.Op, remote api.Unit) error {
	status, err := u.beginHookStatus(ctx, op, remote)
	if err != nil {
		return err
	}
	defer status.end()
	if err := u.makeStorage(ctx, op.Hook, remote); errors.Is(err, errStorage) {
		u.logger.Errorf("%v", err)
		status.show()
		return u.commit(ctx, u.hookFailureCommit(op, u.state, remote, err.Error()))
	} else if err != nil {
		return err
	}
	ctx, cancel := u.withGrace(ctx)
	defer cancel()

	name, began := op.Hook.Name(), time.Now()
	u.hookStatus = status
	toolCtx := u.newToolContext(op, remote)
	ifKilled := u.hookFailureCommit(op, u.state, remote, "the agent ended while the hook was running")
	ran, err := u.runJob(ctx, hook.Job{Hook: name}, toolCtx, ifKilled)
	if ran.ExitCode != 0 || toolCtx.Reboot() == tools.RebootNow {
		status.show() // only the commit of a success carries it
	}

	next := u.state
	next.StatusSet = next.StatusSet || toolCtx.StatusSet()
	switch {
	case toolCtx.Reboot() == tools.RebootNow:
		next = u.withRebootRequest(next) // the hook is not recorded, so it runs again after the boot
		return reboot(u.commitDurably(ctx, withRebootStatus(u.newCommit(plan.Op{}, next))))
	case err != nil:
		return errors.Join(err, u.clearJournal())
	}
	u.metrics.observe("hook", ran, time.Since(began))
	if ran.Signal == syscall.SIGTERM || ran.Signal == syscall.SIGKILL {
		return u.repeatHook(ctx, name, ran.Signal)
	}
	if op.Hook.Kind == plan.UpdateStatus || op.Hook.Kind == plan.Start {
		u.statusUpdatedAt = time.Now()
	}
	if ran.ExitCode != 0 {
		u.logger.Errorf("the %s hook failed with exit status %d", name, ran.ExitCode)
		return u.commitDurably(ctx, u.hookFailureCommit(op, next, remote, u.failureOutput(ran, toolCtx)))
	}
	if !ran.Missing {
		u.logger.Infof("ran the %s hook", name)
	}
	return u.commitHook(ctx, op, next, remote, toolCtx)
}

// repeatDelay keeps a hook that is killed every time from taking a whole processor.
const repeatDelay = time.Second

// repeatHook records nothing of a hook that was killed from outside, as by a shutdown. So the hook runs again.
func (u *uniter) repeatHook(ctx context.Context, name string, signal syscall.Signal) error {
	u.logger.Warningf("the %s hook was %v, so it will run again", name, signal)
	if err := u.clearJournal(); err != nil {
		return err
	}
	select {
	case <-time.After(repeatDelay):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// commitHook commits a hook that succeeded. If the controller refuses the hook's writes, the hook counts as failed.
func (u *uniter) commitHook(
	ctx context.Context, op plan.Op, from plan.State, remote api.Unit, toolCtx *tools.Context,
) error {
	done := op
	if toolCtx.Reboot() == tools.RebootAfterHook {
		from, done.Hook.Boot = u.withRebootRequest(from), ""
	}
	c := u.hookSuccessCommit(done, from)
	c.Changes = toolCtx.Changes()
	if toolCtx.Reboot() == tools.RebootAfterHook {
		c = withRebootStatus(c)
	}
	if reflect.DeepEqual(c, u.newCommit(plan.Op{}, u.state)) {
		return u.clearJournal() // nothing has changed, as after most runs of update-status
	}
	c.RunningStatus = u.hookStatus.end()
	c = u.withIdleReport(c, remote)

	switch err := u.commitDurably(ctx, c); {
	case isRefused(err):
		u.logger.Errorf("the %s hook failed: %v", op.Hook.Name(), err)
		return u.commitDurably(ctx, u.hookFailureCommit(op, u.state, remote, err.Error()))
	case toolCtx.Reboot() == tools.RebootAfterHook:
		return reboot(err)
	default:
		return err
	}
}

// hookSuccessCommit returns the commit that records a hook as done.
func (u *uniter) hookSuccessCommit(op plan.Op, from plan.State) api.Commit {
	c := u.newCommit(op, from.AfterHook(op.Hook))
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

func (u *uniter) hookFailureCommit(op plan.Op, from plan.State, remote api.Unit, stderr string) api.Commit {
	h := op.Hook
	data := map[string]string{"hook": h.Name(), "stderr": stderr}
	if h.Endpoint != "" {
		data["relation-id"], data["remote-unit"] = strconv.Itoa(h.Relation), h.RemoteUnit
	}
	return u.failureCommit(op, from, remote, api.Status{Message: fmt.Sprintf("hook failed: %q", h.Name()), Data: data})
}

// failureOutput returns the last lines that a failed hook logged as an error or wrote to stderr. An ops charm sends its
// traceback to juju-log, and writes nothing to stderr.
func (u *uniter) failureOutput(ran hook.Result, toolCtx *tools.Context) string {
	logged := strings.ReplaceAll(toolCtx.LoggedError(), u.runner.CharmDir+"/", "")
	return strings.TrimSpace(lastLines([]byte(logged)) + "\n" + lastLines(ran.Stderr))
}

// lastLines returns the end of some output, short enough for a status.
func lastLines(output []byte) string {
	const maxLines, maxBytes = 20, 4 << 10
	lines := bytes.Split(bytes.TrimSpace(output[max(0, len(output)-maxBytes):]), []byte("\n"))
	return strings.ToValidUTF8(string(bytes.Join(lines[max(0, len(lines)-maxLines):], []byte("\n"))), "?")
}
