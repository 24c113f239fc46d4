package state_test

import (
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
)

func unrelate(force bool, specs ...string) edit {
	return func(t *state.Txn) error { return t.DestroyRelation(specs, force) }
}

func TestRelationCarriesDataAndLeavesNothing(t *testing.T) {
	atEveryStep(t, func(w *world, fault *controllertest.Fault) {
		m := w.newModel("db", "web")
		w.settle()
		m.Inject(fault)
		m.must(relate("web", "db"))
		w.settle()
		m.must(write("db/0", api.Bag{Relation: 1, Owner: "db/0"}, "hello"))
		m.wantSeen("web/0", "sql", "hello")

		m.must(unrelate(false, "web", "db"))
		if r, _ := m.relation("web/0", "sql"); r.Life != api.Dying {
			w.t.Errorf("before its units have left, the relation is %q", r.Life)
		}
		w.settle()
		m.wantNone("relation/1", "relation-member/1/", "relation-bag/1/", "stamp/relation/1/")
	})
}

func TestSubordinateComesAndGoesWithItsRelation(t *testing.T) {
	atEveryStep(t, func(w *world, fault *controllertest.Fault) {
		m := w.newModel("db", "log")
		w.settle()
		m.Inject(fault)
		m.must(relate("log", "db"))
		w.settle()
		if got := m.unit("db/0").Subordinates; len(got) != 1 || got[0] != "log/0" {
			w.t.Fatalf("the subordinates are %q", got)
		}
		m.wantSeen("db/0", "juju-info", "")

		m.must(unrelate(false, "log", "db"))
		w.settle()
		m.wantNone("unit/log/", "agent/log/", "progress/log/", "leader/log", "relation/1")
	})
}

func TestForcedRemovalOfARelationWaitsForNoUnit(t *testing.T) {
	atEveryStep(t, func(w *world, fault *controllertest.Fault) {
		m := w.newModel("db", "web")
		m.must(relate("web", "db"))
		w.settle()
		m.Inject(fault)
		m.must(unrelate(true, "web", "db"))
		m.wantNone("relation/1", "relation-member/1/", "relation-bag/1/")

		// A hook that was running meanwhile still commits, and the endpoints can be related again.
		m.must(write("db/0", api.Bag{Relation: 1, Owner: "db/0"}, "late"))
		m.must(relate("web", "db"))
		w.settle()
		m.wantSeen("web/0", "sql", "")
		m.wantNone("relation-bag/1/")
	})
}
