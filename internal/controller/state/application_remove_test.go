package state_test

import (
	"errors"
	"testing"

	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func TestALargeApplicationCanBeRemoved(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	c.Deploy("app", 0)
	for range 3 { // more than one transaction can remove
		c.Change(func(t *state.Txn) error {
			_, err := t.AddUnits("app", 200, nil)
			return err
		})
	}
	err := c.Model.Change(t.Context(), func(t *state.Txn) error { return t.DestroyApplication("app", true) })
	if !errors.Is(err, rpc.NotValid) {
		t.Fatalf("removing it in one change gave %v", err)
	}
	if err := c.Model.DestroyApplication(t.Context(), "app", true); err != nil {
		t.Fatal(err)
	}
	status, err := state.Read(c.Model, func(v state.View) (params.FullStatus, error) {
		return v.FullStatus(func(string) bool { return false }), nil
	})
	if err != nil || len(status.Applications) > 0 {
		t.Errorf("%d applications are left (%v)", len(status.Applications), err)
	}
}
