package state_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider/providertest"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func newSmallWorld(t *testing.T) *world {
	t.Parallel()
	return fixtureOn(t, controllertest.WithQuota(t, &providertest.Fake{}, 8)).newWorld(t)
}

// exec runs a command on machine 0 that prints 200 KiB, and returns its ID.
func (m model) exec() (id string) {
	m.t.Helper()
	m.must(func(t *state.Txn) (err error) {
		id, err = t.EnqueueCommand("0", "print", 0)
		return err
	})
	output := json.RawMessage(`{"stdout":"` + strings.Repeat("x", 200<<10) + `"}`)
	m.must(func(t *state.Txn) error { return t.EndCommand("0", api.ActionResult{ID: id, Output: output}) })
	return id
}

// fillStore annotates machine 0 until the store refuses.
func (m model) fillStore() {
	m.t.Helper()
	var err error
	for n := 0; err == nil; n++ {
		err = m.try(func(t *state.Txn) error {
			return t.Annotate(names.NewMachineTag("0"), map[string]string{strconv.Itoa(n): strings.Repeat("x", 2<<20)})
		})
	}
	if !errors.Is(err, store.ErrFull) {
		m.t.Fatal(err)
	}
}

func TestOldActionOutputMakesWay(t *testing.T) {
	m := newSmallWorld(t).newModel("db")
	var pending string
	m.must(func(t *state.Txn) (err error) {
		pending, err = t.EnqueueCommand("db/0", "wait", 0)
		return err
	})
	var last string
	for range 50 {
		last = m.exec()
	}
	if kept := m.keys("action/"); len(kept) != 6 { // an eighth of the quota
		t.Errorf("these actions are kept: %q", kept)
	}
	for _, id := range []string{pending, last} {
		look(t, m.Controller, func(v state.View) (params.ActionResult, error) { return v.Action(id) })
	}
}

func TestActionsOfManyModelsCannotFillTheStore(t *testing.T) {
	w := newSmallWorld(t)
	for range 9 {
		m := w.newModel("db")
		for range 4 {
			m.exec()
		}
		check(t, m.State.ForgetOldActions(t.Context()))
		if usage := m.State.Store().Usage(); usage.NearlyFull() {
			t.Fatalf("the store is at %v", usage)
		}
	}
}

func TestStatusHistoryIsBoundedByBytes(t *testing.T) {
	m := newSmallWorld(t).newModel("db")
	m.repeat(120, 10, func(t *state.Txn, i int) error {
		message := strconv.Itoa(i) + strings.Repeat(" ", 60<<10)
		return t.SetWorkloadStatus("db/0", api.Status{Code: api.StatusActive, Message: message})
	})
	var kept []string
	for _, status := range look(t, m.Controller, func(v state.View) ([]params.Status, error) {
		return v.History(names.NewUnitTag("db/0"), "workload", params.HistoryFilter{})
	}) {
		kept = append(kept, strings.TrimSpace(status.Info))
	}
	if got := strings.Join(kept, " "); got != "116 117 118 119" {
		t.Errorf("the history has %s", got)
	}
}

func TestFullStoreAllowsReadsAndRemovals(t *testing.T) {
	w := newSmallWorld(t)
	hoard, m := w.newModel("db"), w.newModel("db", "web")
	m.must(relate("db", "web"))
	w.settle()
	hoard.fillStore()

	newSecret := api.SecretChange{ID: secretID, Owner: "db/0", Content: holding("x")}
	_, addModel := m.State.AddModel(t.Context(), "more", "", nil)
	for name, err := range map[string]error{
		"add-model": addModel,
		"deploy":    m.try(w.deploy("log")),
		"add-unit":  m.try(func(t *state.Txn) error { return t.Scale("db", nil, 1) }),
		"exec":      m.try(func(t *state.Txn) error { _, err := t.EnqueueCommand("0", "true", 0); return err }),
		"secret":    m.try(hook("db/0", changing(newSecret))),
	} {
		if !errors.Is(err, store.ErrFull) {
			t.Errorf("%s gave %v", name, err)
		}
	}
	note := func() string { return look(t, m.Controller, fullStatus).Model.Status.Info }
	if !strings.Contains(note(), "has reached its quota of 8 MiB") {
		t.Errorf("status says %q", note())
	}

	m.dismantle(false) // in good order, with every hook
	w.settle()
	m.wantEmpty()
	hoard.dismantle(true)
	hoard.remove()
	if strings.Contains(note(), "quota") {
		t.Errorf("status still says %q", note())
	}
	w.newModel("db")
}

func TestFullStoreCanBeBackedUp(t *testing.T) {
	w := newSmallWorld(t)
	m := w.newModel()
	m.Deploy("app", 1)
	m.fillStore()
	target := m.UserTarget()
	target.ModelUUID = ""
	user, err := rpc.Dial(t.Context(), target)
	check(t, err)
	defer user.Close()
	backup, err := user.HTTP(t.Context(), http.MethodGet, "/backup", nil, nil)
	check(t, err)
	defer backup.Close()
	data, err := io.ReadAll(backup)
	check(t, err)
	_, err = zip.NewReader(bytes.NewReader(data), int64(len(data)))
	check(t, err)
}
