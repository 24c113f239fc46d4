package state

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// withModel calls test with an empty model in a new store. It does so on another goroutine, which must not
// call t.Fatal.
func withModel(t *testing.T, test func(*Model) error) {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	cfg := store.Config{Dir: t.TempDir(), Logger: loggo.NewContext(loggo.ERROR).GetLogger("store")}
	err := store.Run(ctx, cfg, func(s *store.Store) error {
		c := NewController(s, nil, "")
		seed := Seed{Version: "0.0.2", Models: []params.ModelSummary{{Name: "default", UUID: "uuid"}}}
		if err := c.Initialise(ctx, seed); err != nil {
			return err
		}
		if err := test(c.model("uuid")); err != nil {
			return err
		}
		stop()
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}

func TestChangeWithoutItsStampIsRefused(t *testing.T) {
	withModel(t, func(m *Model) error {
		m.controller.CheckStamps()
		err := m.Change(t.Context(), func(txn *Txn) error {
			url := txn.AddCharm(&charm.Charm{Meta: charm.Meta{Name: "app"}}, "sum")
			return txn.Deploy(Deployment{Name: "app", Charm: url, Units: 1})
		})
		for view, unstamped := range map[string]func(*Txn){
			"unit app/0": func(t *Txn) {
				applications.Edit(t, "app", func(a *applicationDoc) { a.Trusted = true })
			},
			"machine 0":            func(t *Txn) { machines.Edit(t, "0", func(m *machineDoc) { m.Units = nil }) },
			"the list of machines": func(t *Txn) { machines.Edit(t, "0", func(m *machineDoc) { m.Attempt++ }) },
			"the leader settings of app": func(t *Txn) {
				leaderSettings.Put(t, "app", leaderSettingsDoc{Settings: api.Settings{"a": "b"}})
			},
			"the meter of app/0": func(t *Txn) {
				meters.Put(t, "app/0", meterDoc{Status: api.MeterStatus{Code: api.MeterRed}})
			},
		} {
			got := m.Change(t.Context(), func(txn *Txn) error { unstamped(txn); return nil })
			if !strings.HasPrefix(fmt.Sprint(got), "missing stamp: "+view) {
				t.Errorf("changing %s gave %v", view, got)
			}
		}
		return err
	})
}
