package plan_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"pgregory.net/rapid"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/workers/uniter/internal/plan"
)

// world is a unit, its controller and its operator. The unit takes the steps that
// plan gives it, and the others change things in between.
type world struct {
	remote api.Unit
	local  plan.Local
	charm  *charm // what the hooks have been told
	dead   bool
	serial int
}

func newWorld() *world {
	w := &world{charm: newCharm()}
	w.remote = api.Unit{
		Name: "app/0", Life: api.Alive, Leader: "app/1", LeaderSettings: 1, Charm: api.Charm{URL: "local:app-0"},
	}
	w.local.ThisBoot = "first"
	return w
}

func (w *world) next() int {
	w.serial++
	return w.serial
}

func (w *world) revision() api.Revision { return api.Revision(w.next() + 1) }

// changes are all that can happen between two steps.
func (w *world) changes() map[string]func(*rapid.T) {
	onRelation := func(edit func(*rapid.T, *api.Relation)) func(*rapid.T) {
		return func(t *rapid.T) {
			if n := len(w.remote.Relations); n > 0 {
				edit(t, &w.remote.Relations[rapid.IntRange(0, n-1).Draw(t, "relation")])
			}
		}
	}
	member := func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"other/1", "other/2", "other/10"}).Draw(t, "member")
	}
	return map[string]func(*rapid.T){
		"config": func(*rapid.T) { w.remote.Config = map[string]json.RawMessage{"n": []byte(strconv.Itoa(w.next()))} },
		"refresh": func(t *rapid.T) {
			n := w.next()
			w.remote.Charm = api.Charm{
				URL: fmt.Sprint("local:app-", n), Generation: n, Force: rapid.Bool().Draw(t, "force"),
			}
		},
		"leader": func(t *rapid.T) {
			w.remote.Leader = rapid.SampledFrom([]string{"app/0", "app/1"}).Draw(t, "leader")
			w.remote.LeaderSettings = w.revision()
		},
		"relate": func(t *rapid.T) {
			w.remote.Relations = append(w.remote.Relations, api.Relation{
				ID: w.next(), Life: api.Alive, Endpoint: "db", Members: map[string]api.Revision{},
				Peer: rapid.Bool().Draw(t, "peer"), Implicit: rapid.IntRange(0, 5).Draw(t, "implicit") == 5,
			})
		},
		"write":     onRelation(func(t *rapid.T, r *api.Relation) { r.Members[member(t)] = w.revision() }),
		"write app": onRelation(func(_ *rapid.T, r *api.Relation) { r.ApplicationData = w.revision() }),
		"depart":    onRelation(func(t *rapid.T, r *api.Relation) { delete(r.Members, member(t)) }),
		"unrelate":  onRelation(func(_ *rapid.T, r *api.Relation) { r.Life = api.Dying }),
		"action": func(*rapid.T) {
			w.remote.Actions = append(w.remote.Actions, api.Action{ID: strconv.Itoa(w.next())})
		},
		"resolve": func(t *rapid.T) {
			if w.local.Failure() != nil {
				resolutions := []api.Resolution{api.ResolveRetry, api.ResolveSkip}
				w.remote.Resolved = rapid.SampledFrom(resolutions).Draw(t, "how")
			}
		},
		"set default":  func(*rapid.T) { w.remote.SetToDefault = []string{strconv.Itoa(w.next())} },
		"add storage":  w.addStorage,
		"drop storage": w.dropStorage,
		"secret":       w.addSecretEvent,
		"lose secret":  w.loseSecret,
		"an hour":      func(*rapid.T) { w.local.Now = w.local.Now.Add(time.Hour) },
		"timers":       func(*rapid.T) { w.local.RetryDue, w.local.UpdateStatusDue = true, true },
		"reboot":       func(*rapid.T) { w.local.ThisBoot, w.local.Unpacked = strconv.Itoa(w.next()), false },
		"remove": func(t *rapid.T) {
			if rapid.IntRange(0, 3).Draw(t, "really") == 3 {
				w.remote.Life = api.Dying
			}
		},
	}
}

// outcome is how a step goes.
type outcome string

const (
	succeeds outcome = "succeeds"
	fails    outcome = "fails"
	isLost   outcome = "is lost" // the agent restarts before it commits
)

// step takes the next step, and reports whether there was one.
func (w *world) step(t *rapid.T, how outcome) bool {
	// An older controller asks this of a dying leader.
	w.remote.MustResign = w.remote.Life != api.Alive && w.remote.Leader == w.remote.Name
	op := plan.Next(w.local, w.remote)
	if w.dead || op.Kind == plan.Idle {
		return false
	}
	t.Logf("%s %s %s: %s", op.Kind, op.Hook.Name(), op.Hook.RemoteUnit, how)
	w.charm.check(t, op, w)
	next := w.local.State
	switch {
	case how == isLost:
		if op.Kind == plan.RunAction {
			w.remote.Actions[0].Started = true
		}
		return true
	case how == fails && (op.Kind == plan.RunHook || op.Kind == plan.Deploy):
		next = next.AfterFailure(op, w.remote, api.Status{})
		w.local.Unpacked = w.local.Unpacked && op.Kind != plan.Deploy
		w.charm.fail(op)
	default:
		next = w.apply(op, next)
	}

	// Only what is committed lasts.
	var err error
	if w.local.State, err = plan.Decode(next.Encode(1)); err != nil {
		t.Fatal(err)
	}
	if op.Resolved != "" || w.local.Failure() == nil {
		w.remote.Resolved = ""
	}
	w.local.RetryDue = false
	w.local.UpdateStatusDue = w.local.UpdateStatusDue && op.Hook.Kind != plan.UpdateStatus
	return true
}

func (w *world) apply(op plan.Op, s plan.State) plan.State {
	w.charm.record(op, w)
	switch op.Kind {
	case plan.Deploy:
		w.local.Unpacked = true
		return s.AfterDeploy(w.remote)
	case plan.RunHook, plan.SkipHook:
		w.endSecretEvent(op.Hook.Secret)
		return s.AfterHook(op.Hook)
	case plan.DropHook:
		s.HookFailure = nil
	case plan.Enter:
		return s.AfterEnter(op.Relations, w.remote)
	case plan.Leave:
		return s.AfterLeave(op.Relations...)
	case plan.RunAction, plan.FailAction:
		w.remote.Actions = slices.DeleteFunc(w.remote.Actions, func(a api.Action) bool { return a.ID == op.Action.ID })
	case plan.Die:
		w.dead = true
	}
	return s
}

// settle lets every step succeed until there is none left.
func (w *world) settle(t *rapid.T) {
	for range 1000 {
		w.local.RetryDue = true
		if !w.step(t, succeeds) {
			return
		}
	}
	t.Fatalf("the unit does not come to rest, with relations %v", slices.Sorted(maps.Keys(w.local.Relations)))
}
