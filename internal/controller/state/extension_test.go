package state_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/extension"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/extend"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// withAlarms gives a controller an extension whose checks all fail once its one method has been called.
func withAlarms(t *testing.T, c *controllertest.Controller) (raise extension.Write[bool]) {
	e := extension.New("alarms")
	raised := extension.NewRecord(e, "raised", extension.RecordConfig[bool]{Owner: extension.Model})
	for _, kind := range []extension.Owner{extension.Model, extension.Application, extension.Machine, extension.Unit} {
		extension.NewCheck(e, kind, func(v extension.View, _ string) error {
			if on, _ := raised.Get(v, ""); on {
				return errors.New("fire")
			}
			return nil
		})
	}
	raise = extension.NewWrite(e, "raise", extension.ModelWorker|extension.UnitAgent,
		func(t extension.Txn, on bool) error { raised.Put(t, "", on); return nil })
	set, err := extension.NewSet(e)
	if err != nil {
		t.Fatal(err)
	}
	c.State.SetExtensions(extend.SetOf(set))
	return raise
}

func TestExtensionFailuresShowInStatusAndWait(t *testing.T) {
	c := controllertest.New(t)
	c.Deploy("app", 1)
	c.Dial("0")
	if err := withAlarms(t, c).Call(t.Context(), c.Dial(state.ModelAgent), true); err != nil {
		t.Fatal(err)
	}
	full, err := params.GetFullStatus.Call(t.Context(), c.User(), rpc.None{})
	app := full.Applications["app"]
	for i, status := range []params.Status{
		full.Model.Status, app.Status, full.Machines["0"].AgentStatus, app.Units["app/0"].WorkloadStatus,
	} {
		if err != nil || status.Status != "error" || status.Info != "alarms: fire" {
			t.Errorf("status %d is %+v (error %v)", i, status, err)
		}
	}
	if found, err := params.Wait.Call(t.Context(), c.User(), params.WaitArgs{Timeout: 1e9}); len(found.Errors) != 4 {
		t.Errorf("wait found %+v (error %v)", found, err)
	}
}

func TestRefusedWriteOfAHookToolRefusesTheCommit(t *testing.T) {
	c := controllertest.New(t)
	c.Deploy("app", 1)
	withAlarms(t, c)
	commit := api.Commit{Progress: api.Progress{Sequence: 1}, Changes: api.Changes{
		Extensions: []api.ExtensionCall{{Extension: "alarms", Method: "raise", Writes: true, Arg: []byte("true")}},
	}}
	unit := c.Dial("app/0").Unit()
	err := unit.Commit(t.Context(), commit)
	if !errors.Is(err, api.ErrNotValid) || !strings.Contains(err.Error(), "permission denied") {
		t.Errorf("got %v", err)
	}
	if progress, err := unit.Progress(t.Context()); progress.Sequence != 0 || err != nil {
		t.Errorf("the progress is %+v (error %v)", progress, err)
	}
}

func TestExtensionRecordsAreFrozenDuringAMigration(t *testing.T) {
	c := controllertest.New(t)
	raise, conn := withAlarms(t, c), c.Dial(state.ModelAgent)
	c.SetPhase(api.PhaseQuiesce)
	c.SetPhase(api.PhaseImport)
	if err := raise.Call(t.Context(), conn, true); !errors.Is(err, rpc.Frozen) {
		t.Errorf("got %v", err)
	}
}
