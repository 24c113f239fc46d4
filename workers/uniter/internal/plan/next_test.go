package plan_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/dev/seed"
	"github.com/plenum-agents/plenum/workers/uniter/internal/plan"
)

func TestMain(m *testing.M) {
	seed.SetUpRapid(1000)
	_ = flag.Set("rapid.steps", "80")
	m.Run()
}

func TestAnyHistoryKeepsTheOrderOfHooks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld()
		actions := w.changes()
		for i := range len(actions) { // as many steps as changes
			actions[fmt.Sprint("step ", i)] = func(t *rapid.T) {
				w.step(t, rapid.SampledFrom([]outcome{
					succeeds, succeeds, succeeds, succeeds, succeeds, succeeds, fails, isLost,
				}).Draw(t, "outcome"))
			}
		}
		actions["settle"] = func(t *rapid.T) {
			w.settle(t)
			w.charm.checkWhenIdle(t, w)
		}
		t.Repeat(actions)

		w.remote.Life = api.Dying
		actions["settle"](t)
	})
}

func TestNewerStateIsRefused(t *testing.T) {
	_, err := plan.Decode(api.Progress{State: []byte(`{"format": 2, "installed": "in a new shape"}`)})
	if err == nil || !strings.Contains(err.Error(), "format 2") {
		t.Fatalf("got %v", err)
	}
}

// charm keeps its own record of the hooks that it has seen, and checks each step against the rules on their order.
type charm struct {
	done       map[plan.HookKind]bool
	failed     *plan.Hook
	generation int
	owesUp     bool          // upgrade-charm
	follows    plan.HookKind // the hook that must be next, if any
	config     string
	defaults   []string // the options that were set to their defaults at the last config-changed
	leader     bool
	relations  map[int]*knownRelation
	storage    []api.StorageID
	actionsRun map[string]bool
}

type knownRelation struct {
	members map[string]api.Revision
	data    api.Revision
	joined  string // and has yet to have changed
	broken  bool
}

func newCharm() *charm {
	return &charm{done: map[plan.HookKind]bool{}, relations: map[int]*knownRelation{}, actionsRun: map[string]bool{}}
}

func require(t *rapid.T, ok bool, rule string) {
	t.Helper()
	if !ok {
		t.Fatal(rule)
	}
}

// check is called before a step is taken.
func (c *charm) check(t *rapid.T, op plan.Op, w *world) {
	if c.follows != "" && !c.owesUp && c.failed == nil && w.remote.Life == api.Alive && w.local.Unpacked {
		require(t, op.Hook.Kind == c.follows || op.Kind == plan.FailAction,
			"nothing comes between upgrade-charm, config-changed and the first start")
	}
	switch op.Kind {
	case plan.Leave:
		for _, id := range op.Relations {
			require(t, w.remote.Life == api.Alive || !w.local.Relations[id].Peer || c.relations[id] == nil,
				"a dying unit stays in its peer relations")
		}
	case plan.RunAction:
		require(t, !c.actionsRun[op.Action.ID], "an action runs at most once")
		require(t, w.local.Unpacked, "an action needs the charm")
		c.actionsRun[op.Action.ID] = true
	case plan.Deploy:
		require(t, c.failed == nil || w.remote.Charm.Force || !w.local.Unpacked, "a unit in error keeps its charm")
		c.checkStorageBeforeDeploy(t, w)
	case plan.Die:
		require(t, w.remote.Life != api.Alive, "only a dying unit dies")
		require(t, c.done[plan.Remove] == c.done[plan.Install], "a unit that was installed is removed")
		require(t, len(c.storage) == 0, "storage is detached before the unit dies")
	case plan.RunHook:
		require(t, w.local.Unpacked, "a hook needs the charm")
		c.checkSecret(t, op.Hook, w)
		if c.failed != nil {
			require(t, op.Hook.Name() == c.failed.Name() && op.Hook.RemoteUnit == c.failed.RemoteUnit,
				"no other hook runs in error")
			require(t, w.local.RetryDue || w.remote.Resolved != "", "a failed hook waits for its retry")
			return
		}
		c.checkHook(t, op.Hook, w)
	}
}

func (c *charm) checkHook(t *rapid.T, h plan.Hook, w *world) {
	alive := w.remote.Life == api.Alive
	require(t, c.done[plan.Install] == (h.Kind != plan.Install) || h.Storage != "",
		"install is first but for storage, and runs once")
	c.checkStorage(t, h, w)
	require(t, !c.done[plan.Remove] || h.Kind == plan.UpgradeCharm, "remove is last")
	require(t, c.owesUp == (h.Kind == plan.UpgradeCharm), "upgrade-charm follows new files at once")
	switch h.Kind {
	case plan.LeaderElected, plan.LeaderSettingsChanged:
		require(t, alive, "a dying unit hears nothing of leadership")
		require(t, (w.remote.Leader == w.remote.Name) == (h.Kind == plan.LeaderElected), "only a leader is elected")
		require(t, h.Kind != plan.LeaderElected || !c.leader, "a leader is elected once")
	case plan.ConfigChanged:
		if c.done[plan.ConfigChanged] || c.done[plan.UpgradeCharm] {
			break
		}
		require(t, c.done[plan.LeaderElected] || c.done[plan.LeaderSettingsChanged],
			"leadership comes before the first config-changed")
		for _, r := range w.remote.Relations {
			require(t, r.Life != api.Alive || r.Implicit || c.relations[r.ID] != nil,
				"relation-created comes before the first config-changed")
		}
	case plan.Start:
		require(t, c.done[plan.ConfigChanged], "config-changed comes before start")
	case plan.UpdateStatus:
		require(t, c.done[plan.Start] && alive, "update-status is for a running unit")
	case plan.Stop, plan.Remove:
		require(t, !alive && !c.done[h.Kind], "stop and remove run once, at the end")
		require(t, c.done[plan.Start] == (h.Kind == plan.Stop || c.done[plan.Stop]), "a unit that started is stopped")
		for _, r := range w.local.Relations {
			require(t, r.Peer && len(r.Members) == 0, "relations end, and peers depart, before stop")
		}
	}
	if h.Endpoint != "" {
		c.checkRelationHook(t, h, w)
	}
}

func (c *charm) checkRelationHook(t *rapid.T, h plan.Hook, w *world) {
	r, entered := c.relations[h.Relation], w.local.Relations[h.Relation]
	require(t, !entered.Implicit, "an implicit endpoint has no hooks")
	require(t, (r == nil) == (h.Kind == plan.RelationCreated), "created is first, and runs once")
	if r == nil {
		return
	}
	if entered.Peer {
		c.checkOthersComeBeforePeers(t, w)
	}
	_, member := r.members[h.RemoteUnit]
	require(t, !r.broken, "broken is last")
	require(t, r.joined == "" || (h.Kind == plan.RelationChanged && h.RemoteUnit == r.joined), "changed follows joined")
	switch h.Kind {
	case plan.RelationJoined:
		require(t, !member && c.done[plan.Start], "a unit joins once, after start")
	case plan.RelationChanged:
		require(t, c.done[plan.Start] && (member || h.RemoteUnit == ""), "only a member changes")
	case plan.RelationDeparted:
		require(t, member, "only a member departs")
		require(t, (h.DepartingUnit == w.remote.Name) == (w.remote.Life != api.Alive),
			"the departing unit is the one that is going")
	case plan.RelationBroken:
		require(t, len(r.members) == 0 && !entered.Peer, "broken follows every departure, and never for peers")
	}
}

func (c *charm) checkOthersComeBeforePeers(t *rapid.T, w *world) {
	for _, now := range w.remote.Relations {
		if r := c.relations[now.ID]; r != nil && !now.Peer && !r.broken {
			require(t, w.remote.Life == api.Alive && now.Life == api.Alive && maps.Equal(r.members, now.Members) &&
				r.data == now.ApplicationData, "the hooks of other relations come before those of peers")
		}
	}
}

func (c *charm) fail(op plan.Op) {
	if op.Kind == plan.RunHook {
		c.failed = &op.Hook
	}
}

// record is called when a step has been committed.
func (c *charm) record(op plan.Op, w *world) {
	if op.Kind == plan.Deploy && c.generation != w.remote.Charm.Generation {
		c.follows = ""
		forced := c.failed != nil && w.remote.Charm.Force
		c.generation, c.config, c.owesUp = w.remote.Charm.Generation, "", c.owesUp || (c.done[plan.Install] && !forced)
	}
	if op.Kind != plan.RunHook && op.Kind != plan.SkipHook && op.Kind != plan.DropHook {
		return
	}
	h, r := op.Hook, c.relations[op.Hook.Relation]
	c.failed, c.done[h.Kind], c.follows = nil, true, ""
	c.recordStorage(h)
	switch h.Kind {
	case plan.UpgradeCharm:
		c.owesUp, c.follows = false, plan.ConfigChanged
	case plan.ConfigChanged:
		c.config, c.defaults = h.Config, w.remote.SetToDefault
		if !c.done[plan.Start] {
			c.follows = plan.Start
		}
	case plan.LeaderElected, plan.LeaderSettingsChanged:
		c.leader = h.Kind == plan.LeaderElected
	case plan.RelationCreated:
		c.relations[h.Relation] = &knownRelation{members: map[string]api.Revision{}}
	case plan.RelationJoined:
		r.members[h.RemoteUnit], r.joined = 0, h.RemoteUnit
	case plan.RelationChanged:
		r.joined = ""
		if h.RemoteUnit == "" {
			r.data = h.Revision
		} else {
			r.members[h.RemoteUnit] = h.Revision
		}
	case plan.RelationDeparted:
		delete(r.members, h.RemoteUnit)
	case plan.RelationBroken:
		r.broken = true
	}
}

// checkWhenIdle checks that an idle unit has run a hook for every change.
func (c *charm) checkWhenIdle(t *rapid.T, w *world) {
	alive := w.remote.Life == api.Alive
	require(t, w.dead == !alive, "a dying unit ends")
	for _, now := range w.remote.Relations {
		switch r := c.relations[now.ID]; {
		case now.Implicit:
		case alive && now.Life == api.Alive:
			require(t, r != nil && maps.Equal(r.members, now.Members) && r.data == now.ApplicationData,
				"every change to a relation is told")
		case r != nil:
			require(t, len(r.members) == 0 && r.broken != now.Peer, "a relation that was created is ended")
		}
	}
	if alive {
		require(t, c.done[plan.Start] && len(w.remote.Actions) == 0, "the unit starts, and runs its actions")
		require(t, c.generation == w.remote.Charm.Generation && c.config != "", "a new charm gets config-changed")
		require(t, slices.Equal(c.defaults, w.remote.SetToDefault), "setting an option to its default is a change")
		require(t, c.leader == (w.remote.Leader == w.remote.Name), "the charm knows whether it leads")
		require(t, slices.Equal(c.storage, w.remote.Storage.Instances), "the charm has all its storage, and no other")
		checkSecretsWhenIdle(t, w)
	}
}
