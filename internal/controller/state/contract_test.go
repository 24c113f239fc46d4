package state_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
)

func newPlainWorld(t *testing.T) *world {
	t.Parallel()
	return fixtureOn(t, controllertest.New(t)).newWorld(t)
}

func addUnit(app string) edit {
	return func(t *state.Txn) error {
		_, err := t.AddUnits(app, 1, nil)
		return err
	}
}

func (m model) goal(unit string) api.GoalState {
	return look(m.t, m.Controller, func(v state.View) (api.GoalState, error) { return v.GoalState(unit) })
}

func wantNames(t *testing.T, got map[string]api.Status, want ...string) {
	t.Helper()
	if names := slices.Sorted(maps.Keys(got)); !slices.Equal(names, want) {
		t.Errorf("the goal state lists %q, want %q", names, want)
	}
}

func TestGoalState(t *testing.T) {
	w := newPlainWorld(t)
	offer, consumer := offerAndConsumer(w)
	relateToOffer(offer, consumer)
	for _, e := range []edit{addUnit("db"), w.deploy("log"), relate("log", "db")} {
		offer.must(e)
	}
	w.settle()
	own := offer.unit("db/0").Subordinates[0]
	wantNames(t, offer.goal("db/0").Relations["juju-info"], "log", own)
	wantNames(t, offer.goal(own).Units)
	wantNames(t, offer.goal("db/0").Relations["sql"])
	offered := slices.Collect(maps.Keys(consumer.goal("web/0").Relations["sql"]))
	if len(offered) != 1 || !strings.HasSuffix(offered[0], ".db") {
		t.Errorf("the consumer sees %q, want the offer's URL", offered)
	}

	offer.must(func(t *state.Txn) error { return t.SetAgentStatus("db/1", api.Status{Code: api.StatusError}) })
	if code := offer.goal("db/0").Units["db/1"].Code; code != api.StatusError {
		t.Errorf("a failed unit is %q", code)
	}
}

func TestUnitReadsAnyUnitThatHasJoined(t *testing.T) {
	w := newPlainWorld(t)
	m := w.newModel("db", "web")
	m.must(addUnit("db"))
	m.must(relate("web", "db"))
	w.settle()
	read := func(owner string) (api.Settings, error) {
		return state.Read(m.Model, func(v state.View) (api.Settings, error) {
			return v.RelationData("db/0", api.Bag{Relation: 1, Owner: owner})
		})
	}
	m.must(write("db/1", api.Bag{Relation: 1, Owner: "db/1"}, "sibling"))
	if bag, err := read("db/1"); err != nil || bag["key"] != "sibling" {
		t.Errorf("a sibling's data is %v, %v", bag, err)
	}
	for _, stranger := range []string{"db/9", "web/9"} {
		_, err := read(stranger)
		wantError(t, err, api.ErrNotValid)
	}

	// A host that was enrolled by name has no other address.
	m.must(func(t *state.Txn) error {
		return t.SetInstance(provider.Instance{ID: "i-0", Machine: "0", Addresses: []string{"db.example"}})
	})
	if bag, err := read("db/0"); bag["private-address"] != "db.example" || bag["ingress-address"] != "db.example" {
		t.Errorf("the data of a unit on a named host is %v, %v", bag, err)
	}
}

func TestSubordinateNeedsTheBaseOfItsPrincipal(t *testing.T) {
	w := newPlainWorld(t)
	m := w.newModel()
	deploy := func(name, charm, base string) {
		m.must(func(t *state.Txn) error {
			return t.Deploy(state.Deployment{Name: name, Charm: t.AddCharm(w.fixture.charms[charm], charm), Base: base})
		})
	}
	deploy("db", "db", "ubuntu@24.04")
	deploy("older", "log", "ubuntu@22.04")
	deploy("same", "log", "ubuntu@24.04")
	wantError(t, m.try(relate("older", "db")), api.ErrNotValid)
	m.must(relate("same", "db"))
}
