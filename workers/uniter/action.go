package uniter

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/hook"
	"github.com/plenum-agents/plenum/internal/hook/tools"
	"github.com/plenum-agents/plenum/workers/internal/abort"
	"github.com/plenum-agents/plenum/workers/internal/outage"
	"github.com/plenum-agents/plenum/workers/uniter/internal/plan"
)

const interruptedMessage = "action terminated: the unit's agent stopped while it was running"

// runAction runs an action or a command, at most once. Any error fails the action, and never puts the unit in error.
func (u *uniter) runAction(ctx context.Context, op plan.Op, remote api.Unit) error {
	if u.state.Failure() == nil { // otherwise the status keeps showing the error
		if err := u.API.SetAgentStatus(ctx, api.Status{Code: api.StatusExecuting, Message: describe(op)}); err != nil {
			return err
		}
	}
	if err := u.makeStorage(ctx, op.Hook, remote); errors.Is(err, errStorage) {
		return u.commit(ctx, u.actionFailureCommit(op, err.Error()))
	} else if err != nil {
		return err
	}
	if err := u.API.StartAction(ctx, op.Action.ID); errors.Is(err, api.ErrNotFound) {
		return nil // the user has just cancelled it
	} else if err != nil {
		return err
	}
	ctx, cancel := u.withGrace(ctx)
	defer cancel()
	running, stop := abort.Context(ctx, func(ctx context.Context) error { return u.awaitAbort(ctx, op.Action.ID) })
	defer stop()
	if op.Action.Timeout > 0 {
		running, cancel = context.WithTimeout(running, op.Action.Timeout)
		defer cancel()
	}

	job, began := hook.Job{Command: op.Action.Command}, time.Now()
	if job.Command == "" {
		job.Action = op.Action.Name
	}
	toolCtx := u.newToolContext(op, remote)
	ran, err := u.runJob(running, job, toolCtx, u.actionFailureCommit(op, interruptedMessage))
	switch {
	case err != nil && errors.Is(context.Cause(running), abort.ErrRequested):
		return u.commitDurably(ctx, u.actionFailureCommit(op, abort.ErrRequested.Error()))
	case errors.Is(err, context.DeadlineExceeded):
		return u.commitDurably(ctx, u.actionFailureCommit(op, fmt.Sprintf("it timed out after %v", op.Action.Timeout)))
	case ctx.Err() != nil && err != nil:
		return errors.Join(err, u.writeJournal(nil, u.actionFailureCommit(op, interruptedMessage)))
	case err != nil:
		return u.commitDurably(ctx, u.actionFailureCommit(op, err.Error()))
	}
	u.metrics.observe("action", ran, time.Since(began))
	return u.commitAction(ctx, op, ran, toolCtx)
}

// awaitAbort returns nil once the user has cancelled a running action. It outlasts an outage, as the action does.
func (u *uniter) awaitAbort(ctx context.Context, id string) error {
	link := outage.NewLink(u.Agent, u.API.Conn)
	defer link.Close()
	return link.Do(ctx, func(conn *api.Conn) error {
		for _, err := range conn.Unit().Watch(ctx) {
			if err != nil {
				return err
			}
			if remote, err := conn.Unit().Read(ctx); err != nil || abort.Requested(remote.Actions, id) {
				return err
			}
		}
		return context.Canceled
	})
}

func (u *uniter) commitAction(ctx context.Context, op plan.Op, ran hook.Result, toolCtx *tools.Context) error {
	next := u.state
	next.StatusSet = next.StatusSet || toolCtx.StatusSet()
	c := u.newCommit(op, next)
	c.Action = new(toolCtx.ActionResult(ran))
	if ran.ExitCode == 0 || op.Action.Command != "" { // a command's exit code is its result, and not a failure
		c.Changes = toolCtx.Changes()
	}

	err := u.commitDurably(ctx, c)
	if isRefused(err) {
		return u.commitDurably(ctx, refusedAction(c, err))
	}
	return err
}

// refusedAction returns the commit that ends an action whose writes the controller has refused. It keeps the output.
func refusedAction(c api.Commit, refusal error) api.Commit {
	result := *c.Action
	result.Failed, result.Message = true, refusal.Error()
	c.Changes, c.Action = api.Changes{}, &result
	return c
}

func (u *uniter) actionFailureCommit(op plan.Op, message string) api.Commit {
	c := u.newCommit(op, u.state)
	c.Action = &api.ActionResult{ID: op.Action.ID, Failed: true, Message: message}
	return c
}

func (u *uniter) notRunReason(action api.Action) string {
	if failure := u.state.CharmFailure; failure != nil && !action.Started {
		return failure.Status.Message
	}
	return interruptedMessage
}
