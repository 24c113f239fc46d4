package state_test

import (
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

func TestConditionCheckerReadsOnlyWhatHasChanged(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	set := func(unit string, code api.StatusCode) {
		c.Change(func(t *state.Txn) error {
			if err := t.SetAgentStatus(unit, api.Status{Code: api.StatusIdle}); err != nil {
				return err
			}
			return t.SetWorkloadStatus(unit, api.Status{Code: code, Message: unit})
		})
	}
	for _, unit := range append(c.Deploy("web", 3), c.Deploy("other", 1)...) {
		set(unit, api.StatusWaiting)
	}
	reads, lost := 0, ""
	checker, err := state.NewConditionChecker(
		params.StatusCondition{Names: []string{"web"}, Statuses: []string{"blocked"}, Message: "web/1"},
		func(agent string) bool { reads++; return agent != lost })
	if err != nil {
		t.Fatal(err)
	}
	expect := func(wantReads int, want string, cameOrWent ...string) {
		t.Helper()
		reads = 0
		found, err := state.Read(c.Model, func(v state.View) (params.Settlement, error) {
			return checker.Check(v, cameOrWent)
		})
		got := ""
		for _, obstacle := range found.Awaited {
			got += obstacle.Message
		}
		if err != nil || got != want || reads != wantReads {
			t.Errorf("got %q (%v) from %d units, want %q from %d", got, err, reads, want, wantReads)
		}
	}
	expect(3, "it is waiting: web/0")
	set("other/0", api.StatusBlocked)
	expect(0, "it is waiting: web/0")
	set("web/2", api.StatusBlocked)
	expect(1, "it is blocked: web/2")
	set("web/1", api.StatusBlocked)
	expect(1, "")
	lost = "web/1"
	expect(1, "it is blocked: web/2", lost)
}
