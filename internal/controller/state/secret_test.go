package state_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/secret"
)

const secretID = "aaaaaaaaaaaaaaaaaaaa"

// secretModel has db/0 (the leader) and db/1, in relation 0 with web/0 and web/1.
type secretModel struct {
	*controllertest.Controller
	t *testing.T
}

func newSecretModel(t *testing.T) secretModel {
	t.Parallel()
	m := secretModel{controllertest.New(t), t}
	m.Deploy("db", 2, controllertest.Files{"metadata.yaml": "name: db\nprovides: {sql: sql}"})
	m.Deploy("web", 2, controllertest.Files{"metadata.yaml": "name: web\nrequires: {sql: sql}"})
	m.Change(func(t *state.Txn) error {
		_, err := t.AddRelation([]string{"db", "web"})
		return err
	})
	m.lead("db/0")
	return m
}

func (m secretModel) lead(unit string) {
	m.Change(func(t *state.Txn) error {
		_, err := t.ClaimLeadership(unit, time.Minute)
		return err
	})
}

func commitAs(t *testing.T, c *controllertest.Controller, unit string, commit api.Commit) error {
	return c.Model.Change(t.Context(), func(t *state.Txn) error {
		last, _ := t.Progress(unit)
		commit.Progress.Sequence = last.Sequence + 1
		return t.Commit(unit, commit)
	})
}

func wantedBy(t *testing.T, c *controllertest.Controller, unit string) api.Unit {
	t.Helper()
	wanted, err := state.Read(c.Model, func(v state.View) (api.Unit, error) { return v.Unit(unit) })
	if err != nil {
		t.Fatal(err)
	}
	return wanted
}

func (m secretModel) commit(unit string, commit api.Commit) {
	m.t.Helper()
	if err := commitAs(m.t, m.Controller, unit, commit); err != nil {
		m.t.Fatal(err)
	}
}

func changing(changes ...api.SecretChange) api.Commit {
	return api.Commit{Changes: api.Changes{Secrets: changes}}
}

func holding(value string) api.SecretContent { return api.SecretContent{"key": []byte(value)} }

// wantRead checks the value that a unit reads, or else the error.
func (m secretModel) wantRead(unit string, query api.SecretQuery, want string) {
	m.t.Helper()
	content, err := m.Dial(unit).Unit().ReadSecret(m.t.Context(), query)
	got := string(content["key"])
	if err != nil {
		got = err.Error()
	}
	if got != want {
		m.t.Fatalf("%s reads %q for %+v, want %q", unit, got, query, want)
	}
}

func (m secretModel) wantEvents(unit string, want ...string) []api.SecretEvent {
	m.t.Helper()
	events := wantedBy(m.t, m.Controller, unit).SecretEvents
	var got []string
	for _, e := range events {
		text := fmt.Sprint(e.Kind, " ", e.Revision)
		if !e.Due.IsZero() {
			text += " in " + time.Until(e.Due).Round(time.Minute).String()
		}
		got = append(got, text)
	}
	if !slices.Equal(got, want) {
		m.t.Fatalf("%s owes %q, want %q", unit, got, want)
	}
	return events
}

var byID = api.SecretQuery{ID: secretID}

func TestWhoMayUseASecret(t *testing.T) {
	m := newSecretModel(t)
	create := api.SecretChange{ID: secretID, Owner: "db", Info: &api.SecretInfo{Label: "root"}, Content: holding("one")}
	if err := commitAs(t, m.Controller, "db/1", changing(create)); !errors.Is(err, api.ErrNotLeader) {
		t.Fatalf("a follower's secret for its application: %v", err)
	}
	m.commit("db/0", changing(create))
	for unit, want := range map[string]error{"db/1": api.ErrNotLeader, "web/0": api.ErrNotValid} {
		removal := changing(api.SecretChange{ID: secretID, Remove: true})
		if err := commitAs(t, m.Controller, unit, removal); !errors.Is(err, want) {
			t.Fatalf("a removal by %s: %v", unit, err)
		}
	}
	twin := create
	twin.ID = "bbbbbbbbbbbbbbbbbbbb"
	if err := commitAs(t, m.Controller, "db/0", changing(twin)); !errors.Is(err, api.ErrNotValid) {
		t.Fatalf("a second secret with the label: %v", err)
	}
	m.wantRead("db/1", api.SecretQuery{Label: "root"}, "one")
	m.wantRead("web/0", byID, "permission denied")

	m.commit("db/0", changing(api.SecretChange{
		ID: secretID, Grants: &[]api.SecretGrant{{Relation: 0, To: "web/0"}, {Relation: 7, To: "web"}},
	}))
	m.wantRead("web/1", byID, "permission denied")
	m.wantRead("web/0", api.SecretQuery{Label: "root"}, `secret "root" not found`)
	m.wantRead("web/0", api.SecretQuery{ID: secretID, Label: "login"}, "one")
	m.wantRead("web/0", api.SecretQuery{Label: "login"}, "one")

	m.Change(func(t *state.Txn) error { return t.DestroyRelation([]string{"db", "web"}, false) })
	m.wantRead("web/0", byID, "permission denied")
}

func TestRevisionsAndTheirHooks(t *testing.T) {
	m := newSecretModel(t)
	m.commit("db/0", changing(api.SecretChange{
		ID: secretID, Owner: "db", Content: holding("one"), Grants: &[]api.SecretGrant{{To: "web"}},
	}))
	m.wantRead("web/0", byID, "one")
	m.wantRead("web/1", byID, "one")
	before := wantedBy(t, m.Controller, "web/0").Revision
	m.commit("db/0", changing(api.SecretChange{ID: secretID, Content: holding("two")}))
	if wantedBy(t, m.Controller, "web/0").Revision == before {
		t.Error("a reader is not woken by a new revision")
	}

	m.wantRead("web/0", api.SecretQuery{ID: secretID, Peek: true}, "two")
	m.wantRead("web/0", byID, "one")
	m.commit("web/0", api.Commit{SecretEvent: &m.wantEvents("web/0", "secret-changed 2")[0]})
	m.wantEvents("web/0")
	m.wantRead("web/0", api.SecretQuery{ID: secretID, Refresh: true}, "two")
	m.wantEvents("db/0") // web/1 still tracks the first

	m.removeUnit("web/1")
	m.wantEvents("db/1")
	m.commit("db/0", api.Commit{Resign: true})
	m.lead("db/1")
	m.wantEvents("db/0")
	m.commit("db/1", api.Commit{SecretEvent: &m.wantEvents("db/1", "secret-remove 1")[0]})
	m.wantEvents("db/1")
}

func (m secretModel) removeUnit(name string) {
	m.Change(func(t *state.Txn) error { return t.DestroyUnit(name, true) })
}

func TestRotationAndExpiryRepeatUntilActedOn(t *testing.T) {
	m := newSecretModel(t)
	m.commit("db/1", changing(api.SecretChange{
		ID: secretID, Owner: "db/1", Content: holding("one"), Info: &api.SecretInfo{Rotation: "hourly"},
		Expires: time.Now().Add(-time.Hour),
	}))
	for _, e := range m.wantEvents("db/1", "secret-expired 1 in -1h0m0s", "secret-rotate 1 in 1h0m0s") {
		m.commit("db/1", api.Commit{SecretEvent: &e})
	}
	rotate := m.wantEvents("db/1", "secret-expired 1 in 5m0s", "secret-rotate 1 in 1h5m0s")[1]

	commit := changing(api.SecretChange{ID: secretID, Content: holding("two"), RemoveRevisions: []int{1}})
	commit.SecretEvent = &rotate
	m.commit("db/1", commit)
	m.wantEvents("db/1", "secret-rotate 2 in 1h0m0s")

	m.wantRead("db/0", byID, "permission denied")
	m.removeUnit("db/1")
	if left, err := m.Model.ListSecrets(params.ListSecretsArgs{}); len(left) > 0 || err != nil {
		t.Errorf("a removed unit has left %v, %v", left, err)
	}
}

func TestTooManySecretsAtOnceAreRefusedForGood(t *testing.T) {
	m := newSecretModel(t)
	var changes []api.SecretChange
	for range 10 {
		changes = append(changes, api.SecretChange{
			ID: secret.NewID(), Owner: "db/0", Content: api.SecretContent{"key": make([]byte, 700_000)},
		})
	}
	if err := commitAs(t, m.Controller, "db/0", changing(changes...)); !errors.Is(err, api.ErrNotValid) {
		t.Fatalf("got %v", err)
	}
}

func TestGrantDoesNotPassToANewApplicationOfTheSameName(t *testing.T) {
	m := newSecretModel(t)
	m.Deploy("spare", 0)
	var uri string
	m.Change(func(t *state.Txn) (err error) {
		uri, err = t.AddSecret(params.SecretArg{Label: "login", Content: params.SecretValue{Data: holding("one")}})
		access := params.SecretAccessArg{URI: uri, Applications: []string{"spare", "web"}}
		return errors.Join(err, t.SetSecretAccess(access, true), t.DestroyApplication("spare", false))
	})
	query := api.SecretQuery{ID: uri[len("secret:"):]}
	m.wantRead("web/0", query, "one")
	m.wantRead(m.Deploy("spare", 1)[0], query, "permission denied")
}

func TestRevokeTakesOnlyThePermission(t *testing.T) {
	m := newSecretModel(t)
	granted, revoked := &[]api.SecretGrant{{To: "web"}}, &[]api.SecretGrant{}
	m.commit("db/0", changing(api.SecretChange{ID: secretID, Owner: "db", Content: holding("one"), Grants: granted}))
	m.wantRead("web/0", api.SecretQuery{ID: secretID, Label: "login"}, "one")
	m.commit("db/0", changing(api.SecretChange{ID: secretID, Content: holding("two"), Grants: revoked}))
	m.wantRead("web/0", byID, "permission denied")
	m.wantEvents("web/0")
	m.commit("db/0", changing(api.SecretChange{ID: secretID, Grants: granted}))
	m.wantEvents("web/0", "secret-changed 2")
	m.wantRead("web/0", api.SecretQuery{Label: "login"}, "one")

	// The label of a secret that was revoked is free for another.
	next := api.SecretChange{ID: secret.NewID(), Owner: "db", Content: holding("next"), Grants: granted}
	m.commit("db/0", changing(api.SecretChange{ID: secretID, Grants: revoked}, next))
	m.wantRead("web/0", api.SecretQuery{ID: next.ID, Label: "login"}, "next")
	m.wantRead("web/0", api.SecretQuery{Label: "login"}, "next")
}

func TestNewContentDoesNotMoveTheNextRotation(t *testing.T) {
	m := newSecretModel(t)
	m.commit("db/1", changing(api.SecretChange{
		ID: secretID, Owner: "db/1", Content: holding("one"), Info: &api.SecretInfo{Rotation: "daily"},
	}))
	before := wantedBy(t, m.Controller, "db/1").SecretEvents[0].Due
	m.commit("db/1", changing(api.SecretChange{ID: secretID, Content: holding("two"), RemoveRevisions: []int{1}}))
	if after := wantedBy(t, m.Controller, "db/1").SecretEvents[0].Due; !after.Equal(before) {
		t.Errorf("the rotation moved from %v to %v", before, after)
	}
}

func TestRevokeFromAnUnknownApplicationDoesNothing(t *testing.T) {
	newSecretModel(t).Change(func(t *state.Txn) error {
		uri, err := t.AddSecret(params.SecretArg{Label: "login", Content: params.SecretValue{Data: holding("one")}})
		access := params.SecretAccessArg{URI: uri, Applications: []string{"nobody"}}
		return errors.Join(err, t.SetSecretAccess(access, false))
	})
}
