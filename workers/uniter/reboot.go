package uniter

import (
	"errors"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/host/process"
	"github.com/plenum-agents/plenum/workers/uniter/internal/plan"
)

// withRebootRequest records juju-reboot in the state. The request is committed together with the hook, and stands until
// the machine's boot has changed. So however often the agent is killed, the machine reboots exactly once.
func (u *uniter) withRebootRequest(s plan.State) plan.State {
	s.Boot = "" // start runs again, even if only the agent restarts
	if u.CanReboot {
		s.RebootFrom = process.Boot()
	}
	return s
}

func withRebootStatus(c api.Commit) api.Commit {
	c.AgentStatus = &api.Status{Code: api.StatusRebooting}
	return c
}

// reboot returns agent.ErrReboot, even if a lost connection has left the preceding commit in the journal.
func reboot(commitErr error) error {
	if commitErr != nil && !errors.Is(commitErr, api.ErrConnectionLost) {
		return commitErr
	}
	return agent.ErrReboot
}
