package uniter

import (
	"context"
	"fmt"
	"time"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/workers/uniter/internal/plan"
)

func (u *uniter) execute(ctx context.Context, op plan.Op, remote api.Unit) error {
	next := u.state
	u.afterCommand = op.Kind == plan.RunCommand
	switch op.Kind {
	case plan.Idle:
		return nil
	case plan.Deploy:
		return u.deploy(ctx, op, remote)
	case plan.RunHook:
		return u.runHook(ctx, op, remote)
	case plan.RunAction:
		return u.runAction(ctx, op, remote)
	case plan.RunCommand:
		return u.runCommand(ctx, op, remote)
	case plan.FailCommand:
		u.refuseCommand()
		return nil
	case plan.Reboot:
		return agent.ErrReboot
	case plan.SkipHook:
		u.logger.Infof("skipping the %s hook", op.Hook.Name())
		return u.commit(ctx, u.hookSuccessCommit(op, next))
	case plan.DropHook:
		next.HookFailure = nil
		return u.commit(ctx, u.newCommit(op, next))
	case plan.FailAction:
		return u.commit(ctx, u.actionFailureCommit(op, u.notRunReason(op.Action)))
	case plan.Enter:
		c := u.newCommit(op, next.AfterEnter(op.Relations, remote))
		c.Enter = op.Relations
		return u.commit(ctx, c)
	case plan.Leave:
		c := u.newCommit(op, next.AfterLeave(op.Relations...))
		c.Leave = op.Relations
		return u.commit(ctx, c)
	case plan.Die:
		if err := u.API.EnsureDead(ctx); err != nil {
			return fmt.Errorf("cannot mark the unit as dead: %w", err)
		}
		return agent.ErrTerminate
	}
	return fmt.Errorf("cannot %s: unknown operation", op.Kind)
}

// describe says what a step is, for statuses and the machine lock.
func describe(op plan.Op) string {
	switch {
	case op.Kind == plan.RunHook && op.Hook.RemoteUnit != "":
		return fmt.Sprintf("running %s hook for %s", op.Hook.Name(), op.Hook.RemoteUnit)
	case op.Kind == plan.RunHook:
		return fmt.Sprintf("running %s hook", op.Hook.Name())
	case op.Kind == plan.RunAction:
		return "running action " + op.Action.Name
	case op.Kind == plan.RunCommand:
		return "running a juju-exec command"
	case op.Kind == plan.Deploy:
		return "preparing the charm"
	}
	return string(op.Kind)
}

// newCommit returns the commit that ends a step in the given state.
func (u *uniter) newCommit(op plan.Op, next plan.State) api.Commit {
	return api.Commit{Progress: next.Encode(u.sequence + 1), Resolved: op.Resolved}
}

// failureCommit returns the commit that puts the unit in error.
func (u *uniter) failureCommit(op plan.Op, from plan.State, remote api.Unit, status api.Status) api.Commit {
	status.Code = api.StatusError
	c := u.newCommit(op, from.AfterFailure(op, remote, status))
	c.AgentStatus = &status
	return c
}

func (u *uniter) commit(ctx context.Context, c api.Commit) error {
	if err := u.API.Commit(ctx, c); err != nil {
		return fmt.Errorf("cannot commit: %w", err)
	}
	u.committedIdle = c.Handled != 0
	if c.AgentStatus != nil {
		u.retryAt = time.Time{} // a new failure has a new delay
	}
	return u.setProgress(ctx, c.Progress)
}

// setProgress updates the uniter's state, retry timer and health from committed progress.
func (u *uniter) setProgress(ctx context.Context, progress api.Progress) (err error) {
	if u.state, err = plan.Decode(progress); err != nil {
		return err
	}
	u.sequence = progress.Sequence
	switch failure := u.state.Failure(); {
	case failure == nil || !u.Retry.Enabled:
		u.retryAt = time.Time{}
	case u.retryAt.IsZero():
		u.retryAt = time.Now().Add(u.Retry.Delay(failure.Count))
	}
	u.showFailure(ctx)
	return nil
}
