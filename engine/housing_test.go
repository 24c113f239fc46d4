package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/flags/fortress"
	"github.com/plenum-agents/plenum/flags/gate"
)

var (
	door     = engine.Key[*gate.Lock]("door")
	doorOpen = engine.Key[engine.Flag]("door-open")
	keep     = engine.Key[*fortress.Fortress]("keep")

	ifDoorOpen = engine.Housing{Flags: []string{doorOpen.Name()}}
	inKeep     = engine.Housing{Occupy: keep.Name()}
)

// guard opens the keep when told to, and again whenever it restarts after that.
func guard(open <-chan struct{}) dependency.Manifold {
	return engine.Run(keep.Opens, func(ctx context.Context, f *fortress.Fortress) error {
		select {
		case <-open:
			_ = f.Unlock()
		case <-ctx.Done():
		}
		<-ctx.Done()
		return nil
	})
}

func opened() <-chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}

func opener() dependency.Manifold {
	return engine.Run(door.Opens, func(context.Context, *gate.Lock) error { return errBoom })
}

func TestWhyReachesTheRealError(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.install(dependency.Manifolds{"a": failing(errBoom), "b": idle("a"), "c": idle("b"), "d": idle("ghost")})
		pass(4 * time.Second)
		why := r.Why("c")
		wantText(t, why,
			"c is waiting for b since 00:00:00 (4s ago)\n",
			"  because b is waiting for a since 00:00:00 (4s ago)\n",
			"  because a failed at ", ": boom; 2 failures in a row since 00:00:00 (4s ago); next attempt at 00:00:0")
		if root := why.Root().Status; !errors.Is(root.Err, errBoom) || !root.NextAttempt.After(time.Now()) {
			t.Errorf("the root is %+v", root)
		}
		wantText(t, r.Why("d"), "because ghost is not installed")

		snap := r.Snapshot()
		wantText(t, snap.Ready(), "boom")
		if causes := snap.RootCauses(); len(causes) != 2 || !slices.Equal(causes[0].Affects, []string{"b", "c"}) {
			t.Errorf("the root causes are %+v", causes)
		}
	})
}

func TestWhyNamesAFalseFlagAndItsGate(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		lock := gate.NewLock()
		r.install(dependency.Manifolds{
			"door": gate.Manifold(door, lock), "door-open": gate.Flag(doorOpen, door), "opener": opener(),
			"w": ifDoorOpen.Decorate(idle()), "user": idle("w"),
		})
		wantText(t, r.Why("user"), "w is waiting for door-open", "flag door-open is false", "gate door is shut",
			"opener failed", "boom")
		r.must(r.Uninstall("opener"))
		r.must(r.Snapshot().Ready())

		lock.Unlock()
		r.must(r.Await(t.Context(), "user"))
	})
}

func TestLockedFortressParksItsGuests(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		open := make(chan struct{})
		r.install(dependency.Manifolds{
			"keep": fortress.Manifold(keep), "guard": guard(open),
			"w": inKeep.Decorate(idle()), "user": idle("w"),
		})
		r.wantState(engine.Missing, "user") // at once, with no hold to wait out
		pass(time.Hour)
		wantText(t, r.Why("user"), "w is parked at keep", "fortress keep is locked", "guard has not opened keep")
		r.must(r.Snapshot().Ready())
		if logs := r.logged(); len(logs) > 0 {
			t.Errorf("waiting on purpose was logged: %q", logs)
		}

		close(open)
		r.wantState(engine.Started, "w", "user")
		if got := r.status("keep").Occupants; !slices.Equal(got, []string{"w"}) {
			t.Errorf("the occupants are %q", got)
		}
	})
}

func TestBouncingAnOccupiedFortress(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.install(dependency.Manifolds{
			"keep": fortress.Manifold(keep), "guard": guard(opened()), "w": inKeep.Decorate(r.journaled("w")),
		})
		r.must(r.Bounce("keep"))
		pass(time.Second)
		r.wantJournal("w start", "w kill", "w end", "w start")
	})
}

func TestOccupyDoesNotDeadlockTheStockEngine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stock, err := dependency.NewEngine(engine.DefaultConfig().EngineConfig)
		if err != nil {
			t.Fatal(err)
		}
		r := &rig{t: t}
		r.must(dependency.Install(stock, dependency.Manifolds{
			"keep": optional(fortress.Manifold(keep), "new"), "guard": guard(opened()),
			"w": inKeep.Decorate(r.journaled("w")),
		}))
		pass(time.Second)
		r.take()
		r.must(stock.Install("new", idle())) // which stops the fortress before its guest
		pass(time.Second)
		r.wantJournal("w kill", "w end", "w start")
		stock.Kill()
		r.must(stock.Wait())
	})
}

func TestDecorateLeavesItsBaseAlone(t *testing.T) {
	base := returning(newStub(), append(make([]string, 0, 4), "door-open")...)
	housed := engine.Housing{Flags: []string{"door-open", "other"}, Occupy: "keep"}.Decorate(base)
	if !slices.Equal(housed.Inputs, []string{"door-open", "keep", "other"}) || base.Inputs[:2][1] != "" {
		t.Fatalf("inputs are %q, and the base has %q", housed.Inputs, base.Inputs[:2])
	}
}

func TestSnapshotSurvivesJSON(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.install(dependency.Manifolds{
			"door": gate.Manifold(door, nil), "door-open": gate.Flag(doorOpen, door),
			"opener": opener(), "w": ifDoorOpen.Decorate(idle()),
		})
		want := r.Inspect(t.Context())
		data, err := json.Marshal(want)
		r.must(err)
		wantText(t, string(data), `"opener":{"state":"starting"`, `"status":"backoff"`)
		var got engine.Snapshot
		r.must(json.Unmarshal(data, &got))
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(engine.Status{}, "Err")); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestCheck(t *testing.T) {
	gated := func(more dependency.Manifolds) dependency.Manifolds {
		more["door"], more["door-open"] = gate.Manifold(door, nil), gate.Flag(doorOpen, door)
		return more
	}
	reads := func(wire func(*engine.In) string) dependency.Manifold {
		return engine.Run(wire, func(context.Context, string) error { return nil })
	}
	for name, test := range map[string]struct {
		graph dependency.Manifolds
		want  string
	}{
		"sound": {
			gated(dependency.Manifolds{"opener": opener(), "w": ifDoorOpen.Decorate(reads(word.Maybe))}), "",
		},
		"second opener": {gated(dependency.Manifolds{"opener": opener(), "other": ifDoorOpen.Decorate(opener())}), ""},
		"no provider":   {dependency.Manifolds{"w": reads(word.Need)}, `w: nothing provides its input "word"`},
		"no value": {
			dependency.Manifolds{"w": reads(word.Need), "word": idle()},
			`w: it wants string from "word", which offers no value`,
		},
		"wrong name": {dependency.Manifolds{"w": engine.Value(word, "")}, `w: its key is named "word"`},
		"cycle":      {dependency.Manifolds{"a": idle("b"), "b": idle("a")}, "dependency cycle: a -> b -> a"},
		"inside a nest": {
			dependency.Manifolds{"n": engine.Nested(engine.Fixed(dependency.Manifolds{"w": idle("x")}))},
			`n: w: nothing provides its input "x"`,
		},
		"type clash": {
			dependency.Manifolds{"w": reads(word.Need), "word": engine.Value(engine.Key[int]("word"), 1)},
			`w: it wants string from "word", which offers int`,
		},
		"guard is guest": {
			dependency.Manifolds{"keep": fortress.Manifold(keep), "guard": inKeep.Decorate(guard(nil))},
			"keep: it can never open, since its opener waits behind it: keep -> guard -> keep",
		},
		"opener behind its gate": {
			gated(dependency.Manifolds{"opener": optional(opener(), "store"), "store": ifDoorOpen.Decorate(idle())}),
			"door: it can never open, since its opener waits behind it: door -> opener -> store -> door-open -> door",
		},
	} {
		got := ""
		if err := engine.Check(test.graph); err != nil {
			got = err.Error()
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
