package keyed_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/engine/enginetest"
	"github.com/plenum-agents/plenum/workers/keyed"
)

type plans = map[string]string

// tenant returns a manifold that behaves as its plan says.
func tenant(_, plan string) dependency.Manifold {
	switch plan {
	case "invalid":
		return dependency.Manifold{}
	case "panic":
		panic("bad plan")
	case "graph":
		return engine.Nested(engine.Fixed(dependency.Manifolds{"db": enginetest.Idle(), "api": enginetest.Idle("db")}))
	}
	return engine.Run(engine.Fixed(plan), func(ctx context.Context, plan string) error {
		if plan == "broken" {
			return errors.New("no such plan")
		}
		<-ctx.Done()
		if plan == "slow" {
			time.Sleep(10 * time.Second)
		}
		return nil
	})
}

func start(t *testing.T, first plans) (*enginetest.Graph, *engine.Live[plans]) {
	live := engine.NewLive(first)
	cfg := keyed.Config[string]{Items: keyed.From(live, func(p plans) plans { return p }), Manifold: tenant}
	return enginetest.Start(t, dependency.Manifolds{"tenants": keyed.Manifold(engine.Fixed(cfg))}), live
}

// wantKeys compares the keys, as KEY:STATE:STARTS.
func wantKeys(t *testing.T, g *enginetest.Graph, want string) {
	t.Helper()
	snap := g.Status("tenants").Engines[0]
	var keys []string
	for _, name := range snap.Names() {
		keys = append(keys, fmt.Sprintf("%s:%s:%d", name, snap.Manifolds[name].State, snap.Manifolds[name].StartCount))
	}
	if got := strings.Join(keys, " "); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyChangedKeysRestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, live := start(t, plans{"a": "free", "b": "free", "c": "free"})
		wantKeys(t, g, "a:started:1 b:started:1 c:started:1")
		live.Set(plans{"a": "free", "b": "paid", "d": "free"})
		wantKeys(t, g, "a:started:1 b:started:2 d:started:1")
		g.WantStarts("tenants", 1)
	})
}

func TestEachKeyHasItsOwnBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, live := start(t, plans{"a": "free", "b": "broken"})
		wantKeys(t, g, "a:started:1 b:backoff:1")
		if causes := g.Engine.Snapshot().RootCauses(); len(causes) != 1 || causes[0].Engine != "main/tenants" {
			t.Errorf("the root causes are %+v", causes)
		}
		live.Set(plans{"a": "free", "b": "free"}) // a corrected value does not wait out the backoff
		wantKeys(t, g, "a:started:1 b:started:2")
	})
}

func TestKeyThatComesBackWaitsForItsOldWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, live := start(t, plans{"a": "slow"})
		live.Set(nil)
		g.Settle()
		live.Set(plans{"a": "free"})
		wantKeys(t, g, "a:stopping:0")
		g.Pass(10 * time.Second)
		if state := g.Status("tenants").Engines[0].Manifolds["a"].State; state != engine.Started {
			t.Errorf("the key is %s", state)
		}
	})
}

func TestKeyMayBeAGraph(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, _ := start(t, plans{"a": "graph"})
		inner := g.Engine.Find("main/tenants/a")
		if inner == nil || inner.Snapshot().Manifolds["api"].State != engine.Started {
			t.Errorf("the key's graph is not running: %+v", g.Engine.Snapshot())
		}
	})
}

func TestKeyMayHaveAnyCharacters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		names := []string{"a/b", "two words", `"quoted"`, "line\n\nbreak", "東京", "\xff"}
		items := plans{}
		for _, name := range names {
			items[name] = "graph"
		}
		g, _ := start(t, items)
		if err := g.Engine.Snapshot().Ready(); err != nil {
			t.Error(err)
		}
		for _, name := range names {
			if g.Engine.Find("main/tenants/"+name) == nil || g.Engine.Find("main/tenants").Stacks(name) == "" {
				t.Errorf("cannot find the engine or the stacks of key %q", name)
			}
		}
	})
}

func TestInvalidKeyStopsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, live := start(t, plans{"a": "free", "b": "invalid", "c": "panic", "": "free"})
		wantKeys(t, g, "a:started:1")
		for _, want := range []string{`cannot run key "b"`, `key "c": panic: bad plan`, `cannot run key ""`} {
			if got := g.Status("tenants").Degraded; !strings.Contains(got, want) {
				t.Errorf("the set's health lacks %q: %s", want, got)
			}
		}
		live.Set(plans{"a": "free"})
		if got := g.Status("tenants").Degraded; got != "" {
			t.Errorf("the set is still degraded: %s", got)
		}
	})
}

func TestErrorOfTheSourceIsTheErrorOfTheSet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lost := fmt.Errorf("cannot list the tenants of another engine: %w", engine.ErrShuttingDown)
		items := func(context.Context) iter.Seq2[plans, error] {
			return func(yield func(plans, error) bool) { _ = yield(plans{"a": "free"}, nil) && yield(nil, lost) }
		}
		set := keyed.Manifold(engine.Fixed(keyed.Config[string]{Items: items, Manifold: tenant}))
		status := enginetest.Start(t, dependency.Manifolds{"tenants": set}).Status("tenants")
		if !errors.Is(status.Err, lost) || len(status.Engines) != 0 {
			t.Errorf("the set is %+v", status)
		}
	})
}
