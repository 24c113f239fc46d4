package state_test

import (
	"testing"
	"time"

	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/constraints"
)

func TestAChangeWithAKeyIsMadeOnce(t *testing.T) {
	c := controllertest.New(t)
	wantMachine := func(key, want string) {
		t.Helper()
		got, err := state.ChangeOnce(t.Context(), c.Model, key, func(txn *state.Txn) (string, error) {
			return txn.AddMachine("", constraints.Value{})
		})
		if err != nil || got != want {
			t.Fatalf("with the key %q, got machine %q and %v; want machine %s", key, got, err, want)
		}
	}
	forget := func(after time.Duration) {
		t.Helper()
		if err := c.State.ForgetReceipts(t.Context(), time.Now().Add(after)); err != nil {
			t.Fatal(err)
		}
	}
	wantMachine("a", "0")
	wantMachine("b", "1")
	wantMachine("", "2")
	wantMachine("", "3")
	forget(time.Hour)
	wantMachine("a", "0")
	forget(3 * time.Hour)
	wantMachine("a", "4")
}
