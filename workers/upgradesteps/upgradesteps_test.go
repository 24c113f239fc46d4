package upgradesteps_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/flags/gate"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
	"github.com/plenum-agents/plenum/workers/upgradesteps"
)

// upgrade goes from 1.2.0 to 1.10.0. Each step is named after its version, and can be made to fail.
type upgrade struct {
	upgradesteps.Config
	workertest.Faults
	ran    []string
	report api.UpgradeReport
}

func newUpgrade(t *testing.T) *upgrade {
	u := &upgrade{}
	step := func(name string) func(context.Context, *agent.Agent) error {
		return func(context.Context, *agent.Agent) error {
			return u.Around(name, func() error { u.ran = append(u.ran, name); return nil })
		}
	}
	u.Config = upgradesteps.Config{
		API: u, Agent: workertest.Agent(t), Gate: gate.NewLock(),
		Logger: workertest.Logger(), From: "1.2.0", To: "1.10.0", PreCheck: step("check"),
	}
	for _, version := range []string{"1.10.0", "1.11.0", "1.2.0", "1.9.0"} {
		u.Steps = append(u.Steps,
			upgradesteps.Step{Version: version, Description: "step " + version, Run: step(version)})
	}
	return u
}

func (u *upgrade) ReportUpgrade(_ context.Context, report api.UpgradeReport) error {
	u.report = report
	return nil
}

func (u *upgrade) wantDone(t *testing.T, done bool) {
	t.Helper()
	if open, saved := u.Gate.IsUnlocked(), u.Agent.Config().UpgradedTo; open != done || (saved == u.To) != done {
		t.Errorf("the gate is open: %v, and agent.conf has the version %q", open, saved)
	}
}

func TestStepsThatAreDueRunOnceInOrder(t *testing.T) {
	u := newUpgrade(t)
	u.Steps[1].Version = "" // so it is due at every upgrade
	for range 2 {
		workertest.Start(t, upgradesteps.Run, u.Config).Stop()
	}
	workertest.Want(t, "steps", u.ran, []string{"check", "1.11.0", "1.9.0", "1.10.0"})
	workertest.Want(t, "report", u.report, api.UpgradeReport{Version: "1.10.0"})
	u.wantDone(t, true)
}

func TestFailedStepIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u := newUpgrade(t)
		u.Set("1.10.0", errors.New("disk full"))
		workertest.Start(t, upgradesteps.Run, u.Config)
		synctest.Wait()
		u.wantDone(t, false)
		workertest.Want(t, "report", u.report, api.UpgradeReport{
			Version: "1.10.0", Failure: "cannot upgrade from 1.2.0 to 1.10.0 (attempt 1 of 5): step 1.10.0: disk full",
		})

		u.Set("1.10.0", nil)
		time.Sleep(2 * time.Minute)
		synctest.Wait()
		workertest.Want(t, "steps", u.ran, []string{"check", "1.9.0", "check", "1.9.0", "1.10.0"})
		u.wantDone(t, true)
	})
}

func TestHopelessUpgradeLeavesTheGateShut(t *testing.T) {
	for want, spoil := range map[string]func(*upgrade){
		"the check before the upgrade failed: no room": func(u *upgrade) { u.Set("check", errors.New("no room")) },
		"an agent cannot be downgraded":                func(u *upgrade) { u.From = "2.0.0" },
		"not of the form 1.2.3":                        func(u *upgrade) { u.Steps[0].Version = "latest" },
	} {
		synctest.Test(t, func(t *testing.T) {
			u := newUpgrade(t)
			spoil(u)
			err := upgradesteps.Run(t.Context(), u.Config)
			got := u.report.Failure
			if err != nil || !strings.Contains(got, "attempt 5 of 5") || !strings.HasSuffix(got, want) {
				t.Errorf("got %v and the failure %q, want %q", err, got, want)
			}
			u.wantDone(t, false)
			if strings.Contains(strings.Join(u.ran, " "), ".") {
				t.Errorf("%s, and yet it ran %q", want, u.ran)
			}
		})
	}
}

func TestLostConnectionIsNoFailedAttempt(t *testing.T) {
	u := newUpgrade(t)
	u.Set("1.9.0", api.ErrConnectionLost)
	err := upgradesteps.Run(t.Context(), u.Config)
	if !errors.Is(err, api.ErrConnectionLost) || u.report != (api.UpgradeReport{}) {
		t.Errorf("got %v, and the report %+v", err, u.report)
	}
	u.wantDone(t, false)
}
