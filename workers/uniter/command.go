package uniter

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/hook"
	"github.com/plenum-agents/plenum/internal/hook/jujuexec"
	"github.com/plenum-agents/plenum/internal/hook/tools"
	"github.com/plenum-agents/plenum/workers/uniter/internal/plan"
)

// runCommand runs the command that juju-exec is waiting for. No outcome of it puts the unit in error.
func (u *uniter) runCommand(ctx context.Context, op plan.Op, remote api.Unit) error {
	if u.state.Failure() == nil { // otherwise the status keeps showing the error
		if err := u.API.SetAgentStatus(ctx, api.Status{Code: api.StatusExecuting, Message: describe(op)}); err != nil {
			return err
		}
	}
	err := u.makeStorage(ctx, op.Hook, remote)
	if err != nil && !errors.Is(err, errStorage) {
		return err
	}
	call := u.commands.Take()
	if call == nil {
		return ctx.Err() // the server has stopped
	}
	if err == nil {
		op.Hook, err = u.commandRelation(call.Request)
	}
	if err == nil {
		err = call.Start()
	}
	if err != nil {
		call.Fail(err)
		return nil
	}

	ctx, cancel := u.withGrace(ctx)
	defer cancel()
	job := hook.Job{Command: string(call.Command), Stdout: call.Stdout(), Stderr: call.Stderr()}
	toolCtx, began := u.newToolContext(op, remote), time.Now()
	ran, err := u.runJob(ctx, job, toolCtx, u.newCommit(plan.Op{}, u.state))
	if err != nil && toolCtx.Reboot() != tools.RebootNow {
		call.Fail(fmt.Errorf("the unit's agent could not finish the command: %w", err))
		return u.clearJournal()
	}
	u.metrics.observe("action", ran, time.Since(began))

	// The caller is answered only now, so that whatever it does next sees the command's writes.
	switch err = u.commitCommand(ctx, toolCtx); {
	case err == nil, errors.Is(err, agent.ErrReboot), errors.Is(err, api.ErrConnectionLost):
		call.Exit(ran.ExitCode) // after a lost connection, the next uniter commits the journal
	case isRefused(err):
		call.Fail(fmt.Errorf("the controller has refused what the command wrote: %w", err))
		return u.clearJournal()
	default:
		call.Fail(err)
	}
	return err
}

// commitCommand commits what a command wrote. Its exit code is its result, and not a failure.
func (u *uniter) commitCommand(ctx context.Context, toolCtx *tools.Context) error {
	next := u.state
	next.StatusSet = next.StatusSet || toolCtx.StatusSet()
	if toolCtx.Reboot() != tools.NoReboot {
		c := u.newCommit(plan.Op{}, u.withRebootRequest(next))
		c.Changes = toolCtx.Changes()
		return reboot(u.commitDurably(ctx, withRebootStatus(c)))
	}
	c := u.newCommit(plan.Op{}, next)
	c.Changes = toolCtx.Changes()
	if reflect.DeepEqual(c, u.newCommit(plan.Op{}, u.state)) {
		return u.clearJournal()
	}
	return u.commitDurably(ctx, c)
}

// commandRelation returns the relation context that a command asks for, as a hook with no kind.
func (u *uniter) commandRelation(request jujuexec.Request) (plan.Hook, error) {
	asked := request.Relation
	if asked == nil {
		return plan.Hook{}, nil
	}
	r, found := u.state.Relations[asked.ID]
	h := plan.Hook{Endpoint: r.Endpoint, Relation: asked.ID, RemoteUnit: request.RemoteUnit}
	members := r.MemberNames()
	switch {
	case !found:
		return h, fmt.Errorf("unit %s has no relation with the id %d", u.name, asked.ID)
	case asked.Endpoint != "" && asked.Endpoint != r.Endpoint:
		return h, fmt.Errorf("relation %d is on the endpoint %q, and not on %q", asked.ID, r.Endpoint, asked.Endpoint)
	case request.RemoteApp != "" && request.RemoteApp != r.Application:
		return h, fmt.Errorf("relation %d is with %q, and not with %q", asked.ID, r.Application, request.RemoteApp)
	case request.ForceRemoteUnit:
	case h.RemoteUnit != "" && !slices.Contains(members, h.RemoteUnit):
		return h, fmt.Errorf("unit %s is not in relation %d; add --force-remote-unit to use it anyway",
			h.RemoteUnit, asked.ID)
	case h.RemoteUnit == "" && request.RemoteApp == "" && len(members) == 1:
		h.RemoteUnit = members[0]
	}
	return h, nil
}

// refuseCommand fails the command that is waiting, because the unit has no charm to run it in.
func (u *uniter) refuseCommand() {
	if call := u.commands.Take(); call != nil {
		call.Fail(fmt.Errorf("unit %s cannot run commands: %s", u.name, u.state.CharmFailure.Status.Message))
	}
}
