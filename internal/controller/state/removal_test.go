package state_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/agent/provider/providertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/constraints"
	"github.com/plenum-agents/plenum/internal/wire/secret"
)

// many is enough entities that two writes for each do not fit in one transaction.
const many = 2100

// repeat calls do for each number below count, in changes of the given size.
func (m model) repeat(count, perChange int, do func(t *state.Txn, i int) error) {
	m.t.Helper()
	for from := 0; from < count; from += perChange {
		m.must(func(t *state.Txn) (err error) {
			for i := from; i < min(count, from+perChange) && err == nil; i++ {
				err = do(t, i)
			}
			return err
		})
	}
}

// addWebUnits adds web/1 and so on. Each is deployed, and has entered relation 1.
func (m model) addWebUnits(count int, onto ...string) {
	m.t.Helper()
	m.repeat(count, 100, func(t *state.Txn, _ int) error {
		added, err := t.AddUnits("web", 1, onto)
		if err != nil {
			return err
		}
		if err := t.SetPassword(added[0], m.Password(added[0])); err != nil {
			return err
		}
		return hook(added[0], api.Commit{Enter: []int{1}})(t)
	})
}

func (m model) addConsumers() {
	m.must(func(t *state.Txn) error { return t.AddOffer("db", "db", []string{"sql"}) })
	m.repeat(2*many, 1500, func(t *state.Txn, _ int) error {
		_, _, err := t.AddConsumer("db")
		return err
	})
}

func (m model) queueLargeCommands(receiver string) {
	m.repeat(3, 1, func(t *state.Txn, _ int) error {
		_, err := t.EnqueueCommand(receiver, strings.Repeat("x", 3<<20+200<<10), 0)
		return err
	})
}

// Each case starts with db/0 on machine 0 and web/0 on machine 1, in relation 1.
func TestEveryRemovalEndsWhateverItsSize(t *testing.T) {
	t.Parallel()
	f := newFixture(t, &providertest.Fake{})
	removeWeb := func(t *state.Txn) error {
		if err := t.DestroyApplication("web", true); err != nil {
			return err
		}
		return hook("db/0", api.Commit{Leave: []int{1}})(t)
	}
	for name, test := range map[string]struct {
		gather func(model)
		remove edit
		gone   []string
	}{
		"an application with full histories": {func(m model) {
			m.addWebUnits(60, "1")
			m.repeat(60*100, 2000, func(t *state.Txn, i int) error {
				status := api.Status{Code: api.StatusActive, Message: strconv.Itoa(i)}
				return t.SetWorkloadStatus(fmt.Sprint("web/", i/100), status)
			})
		}, removeWeb, []string{"application/web", "unit/web", "status-history/workload/web"}},

		"an application with many units and machines": {
			func(m model) { m.addWebUnits(many) }, removeWeb, []string{"application/web", "unit/web", "agent/web"},
		},

		"a unit with many secrets": {func(m model) {
			m.addWebUnits(60, "1")
			m.repeat(3, 1, func(t *state.Txn, _ int) error {
				for _, owner := range []string{"web/0", "web/1"} { // so that the IDs of web/0 are scattered
					var changes []api.SecretChange
					for range 600 {
						change := api.SecretChange{ID: secret.NewID(), Owner: owner, Content: holding("x")}
						changes = append(changes, change)
					}
					if err := hook(owner, changing(changes...))(t); err != nil {
						return err
					}
				}
				return nil
			})
		}, func(t *state.Txn) error { return t.DestroyUnit("web/0", true) }, []string{"secret-index/web/0#"}},

		"a unit with large actions": {
			func(m model) { m.queueLargeCommands("web/0") },
			func(t *state.Txn) error { return t.DestroyUnit("web/0", true) }, []string{"unit/web"},
		},

		"a machine with large commands": {func(m model) { m.queueLargeCommands("1") }, func(t *state.Txn) error {
			if err := t.DestroyMachine("1", true); err != nil {
				return err
			}
			return t.RemoveMachine("1")
		}, []string{"machine/1", "unit/web"}},

		"the vanished instance of a machine with large commands": {
			func(m model) { m.queueLargeCommands("1") },
			func(t *state.Txn) error { return t.ForgetInstance(provider.Instance{ID: "i-1", Machine: "1"}) },
			[]string{"agent/1"},
		},

		"an offer with many consumers": {
			model.addConsumers, func(t *state.Txn) error { return t.DestroyOffer("db", true) },
			[]string{"offer/", "link/"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := f.newWorld(t).newModel("db", "web")
			m.must(relate("db", "web"))
			m.settle()
			test.gather(m)
			m.must(test.remove)
			m.wantNone(test.gone...)
			m.dismantle(true)
			m.wantNone("application/", "unit/", "relation", "secret")
			m.remove()
		})
	}
}

func TestLargeApplicationCanBeScaledDownAndItsModelDestroyed(t *testing.T) {
	t.Parallel()
	m := newFixture(t, &providertest.Fake{}).newWorld(t).newModel("db", "web")
	m.must(relate("db", "web"))
	m.addWebUnits(many)
	m.repeat(many, 500, func(t *state.Txn, _ int) error {
		_, err := t.AddMachine("", constraints.Value{})
		return err
	})
	m.must(func(t *state.Txn) error { return t.Scale("web", new(0), 0) })
	if life := m.unit("web/7").Life; life != api.Dying {
		t.Errorf("web/7 is %s", life)
	}
	m.must(unrelate(true, "db", "web"))
	if slices.Contains(m.keys("relation/"), "relation/1") {
		t.Error("the relation is still there")
	}
	m.dismantle(true)
	m.remove()
}
