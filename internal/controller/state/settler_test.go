package state_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/dev/seed"
)

func catchUp(t *state.Txn, unit string, code api.StatusCode) error {
	revision, err := t.UnitRevision(unit)
	if err != nil {
		return err
	}
	if err := t.SetHandled(unit, api.Handled{By: api.ByLoggingConfig, Revision: t.Model().Revision}); err != nil {
		return err
	}
	return t.SetHandled(unit, api.Handled{By: api.ByUniter, Revision: revision, Status: &api.Status{Code: code}})
}

func TestTheWorkOfAWaitGrowsWithTheChangeAndNotTheModel(t *testing.T) {
	t.Parallel()
	controller := controllertest.New(t)
	// readsAtEachChange returns how many records a waiting settler reads after each of some changes.
	readsAtEachChange := func(units int) map[string]int {
		c := controller.NewModel(t)
		c.Deploy("large", units)
		c.Deploy("small", 2, controllertest.Files{"config.yaml": "options: {n: {type: int}}"})
		c.Change(func(t *state.Txn) error {
			_, err := t.ClaimLeadership("large/0", time.Minute)
			return err
		})
		settler, reads := state.NewSettler(allConnected), map[string]int{}
		update := func(cameOrWent ...string) int {
			return look(t, c, func(v state.View) (int, error) {
				settler.Update(v, cameOrWent)
				return v.Reads(), nil
			})
		}
		if first := update(); first < units {
			t.Fatalf("the first update of %d units has counted only %d reads", units, first)
		}
		reads["nothing"] = update()
		reads["an agent connects"] = update("large/1")
		c.Change(func(t *state.Txn) error { return catchUp(t, "large/1", api.StatusIdle) })
		reads["a unit catches up"] = update()
		c.AddUnits("large", 1, "0")
		reads["a unit is added"] = update()
		c.Change(func(t *state.Txn) error { return t.ChangeConfig("small", map[string]string{"n": "1"}, nil) })
		reads["another application is configured"] = update()
		return reads
	}
	few, many := readsAtEachChange(3), readsAtEachChange(200)
	if diff := cmp.Diff(few, many); diff != "" {
		t.Errorf("the reads depend on the number of units (-few +many):\n%s", diff)
	}
}

func TestASettlerThatFollowsChangesAgreesWithANewOne(t *testing.T) {
	t.Parallel()
	c, random := controllertest.New(t), seed.Rand(t)
	units := c.Deploy("app", 3, controllertest.Files{"config.yaml": "options: {n: {type: int}}"})
	away := map[string]bool{}
	connected := func(agent string) bool { return !away[agent] }
	settler := state.NewSettler(connected)
	for step := range 150 {
		var cameOrWent []string
		unit, text := units[random.IntN(len(units))], fmt.Sprint(step)
		switch random.IntN(10) {
		case 0:
			units = append(units, c.AddUnits("app", 1)...)
		case 1:
			if len(units) > 1 {
				c.Change(func(t *state.Txn) error { return t.DestroyUnit(unit, true) })
				units = slices.DeleteFunc(units, func(name string) bool { return name == unit })
			}
		case 2:
			c.Change(func(t *state.Txn) error { return t.ChangeConfig("app", map[string]string{"n": text}, nil) })
		case 3:
			c.Change(func(t *state.Txn) error { return t.ChangeSettings(map[string]string{"n": text}, nil) })
		case 4:
			c.Change(func(t *state.Txn) error {
				_, err := t.ClaimLeadership(unit, time.Minute)
				return err
			})
		case 5:
			cameOrWent = []string{unit, fmt.Sprint(random.IntN(3))}
			for _, agent := range cameOrWent {
				away[agent] = !away[agent]
			}
		case 6:
			c.Change(func(t *state.Txn) error { return catchUp(t, unit, api.StatusError) })
		default:
			c.Change(func(t *state.Txn) error { return catchUp(t, unit, api.StatusIdle) })
		}
		diff := look(t, c, func(v state.View) (string, error) {
			settler.Update(v, cameOrWent)
			return cmp.Diff(v.Settlement(connected), settler.Settlement()), nil
		})
		if diff != "" {
			t.Fatalf("after step %d (-new +following):\n%s", step, diff)
		}
	}
}
