package uniter

import (
	"context"
	"sync"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/workers/uniter/internal/plan"
)

// A hook has up to three things to tell the controller: that it is running, its outcome, and that the unit is idle
// again. Each costs the controller a write to its disk, so the commit carries the other two when it can.

// quickHook is how long a hook may run before the unit's status shows it.
const quickHook = 50 * time.Millisecond

// hookStatus is the agent status of a running hook. A nil hookStatus has nothing left to show.
type hookStatus struct {
	status api.Status
	send   func()
	timer  *time.Timer
	once   sync.Once
}

// beginHookStatus sets the statuses that go with a hook. A timer hook leaves the unit idle.
//
// If `plenum wait` is waiting for the unit anyway, the agent's status is put off, and the caller must end it.
func (u *uniter) beginHookStatus(ctx context.Context, op plan.Op, remote api.Unit) (*hookStatus, error) {
	if op.Hook.OnTimer() && u.state.HookFailure == nil {
		return nil, nil
	}
	message := maintenanceMessages[op.Hook.Kind]
	if message != "" && (op.Hook.Kind != plan.Install || !u.state.StatusSet) {
		if err := u.API.SetWorkloadStatus(ctx, api.Status{Code: api.StatusMaintenance, Message: message}); err != nil {
			return nil, err
		}
	}
	status := api.Status{Code: api.StatusExecuting, Message: describe(op)}
	awaited := u.executing || u.reported != 0 && u.reported < remote.Revision
	u.executing = true
	if !awaited || u.state.Failure() != nil {
		return nil, u.API.SetAgentStatus(ctx, status)
	}
	s := &hookStatus{status: status, send: func() {
		// An abandoned call could overtake the commit, so this one lasts as long as the hook may.
		ctx, cancel := u.withGrace(ctx)
		defer cancel()
		_ = u.API.SetAgentStatus(ctx, status) // if the controller has gone, the commit fails too
	}}
	s.timer = time.AfterFunc(quickHook, s.show)
	return s, nil
}

// show sends the status, unless it has been sent or ended.
func (s *hookStatus) show() {
	if s != nil {
		s.once.Do(s.send)
	}
}

// end waits for the status to be sent, if that has begun. Otherwise it returns the status, for the commit to carry.
func (s *hookStatus) end() (unsent *api.Status) {
	if s != nil {
		s.timer.Stop()
		s.once.Do(func() { unsent = &s.status })
	}
	return unsent
}

// withIdleReport makes a hook's commit report the unit as idle, if the hook leaves nothing to do.
func (u *uniter) withIdleReport(c api.Commit, remote api.Unit) api.Commit {
	if len(remote.Storage.Removed) > 0 {
		return c // tidyStorage has yet to delete it, which is no step of the plan
	}
	next, err := plan.Decode(c.Progress)
	if err == nil && c.AgentStatus == nil && next.Failure() == nil && u.planFrom(next, remote).Kind == plan.Idle {
		c.Handled = remote.Revision
	}
	return c
}

// reportHandled says that the uniter has caught up with a revision, unless the last commit has said so.
func (u *uniter) reportHandled(ctx context.Context, revision api.Revision) error {
	if !u.committedIdle {
		status := api.Status{Code: api.StatusIdle}
		if failure := u.state.Failure(); failure != nil {
			status = failure.Status
		}
		handled := api.Handled{By: api.ByUniter, Revision: revision, Status: &status}
		if err := u.API.SetHandled(ctx, handled); err != nil {
			return err
		}
	}
	u.reported, u.executing, u.committedIdle = revision, false, false
	return nil
}
