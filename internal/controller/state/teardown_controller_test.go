package state_test

import (
	"strings"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

func TestEscalationForcesOnlyWhatHooksHoldUp(t *testing.T) {
	t.Parallel()
	c, deadline := controllertest.New(t), time.Now().Add(time.Hour)
	destroy := func(t *state.Txn) error { return t.DestroyModel(params.DestroyModelArg{}) }
	alive, slow, failed, noCloud := c.NewModel(t), c.NewModel(t), c.NewModel(t), c.NewModel(t)
	for _, m := range []*controllertest.Controller{slow, failed, noCloud} {
		m.Deploy("app", 1)
		m.Change(destroy)
	}
	failed.Change(func(t *state.Txn) error {
		status := &api.Status{Code: api.StatusError, Message: "hook failed"}
		return t.SetHandled("app/0", api.Handled{
			By: api.ByUniter, Revision: api.Revision(t.Revision() - 1), Status: status,
		})
	})
	noCloud.Change(func(t *state.Txn) error { return t.FailTeardown("the cloud is down") })

	escalate := func(now time.Time, want map[*controllertest.Controller]string) {
		t.Helper()
		check(t, c.State.EscalateTeardown(t.Context(), now, func(string, string) bool { return true }))
		for i, m := range []*controllertest.Controller{alive, slow, failed, noCloud} {
			reason, err := c.State.WhyForced(m.Model.UUID)
			check(t, err)
			forced := !look(t, m, state.View.Teardown).ForceAt.IsZero()
			if forced != (want[m] != "") || !strings.Contains(reason, want[m]) {
				t.Errorf("model %d: forced is %v for the reason %q, want the reason %q", i, forced, reason, want[m])
			}
		}
	}
	escalate(deadline, nil)
	check(t, c.State.AllowForce(t.Context(), deadline))
	escalate(deadline.Add(-time.Second), map[*controllertest.Controller]string{failed: "hook failed"})
	escalate(deadline, map[*controllertest.Controller]string{failed: "hook failed", slow: "timed out"})
}
