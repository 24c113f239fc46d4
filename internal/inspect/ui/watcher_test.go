package ui

import (
	"context"
	"io/fs"
	"iter"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/plenum-agents/plenum/engine"
)

// freezable is an agent that takes calls and, while it is frozen, never answers.
type freezable struct {
	frozen atomic.Bool
	calls  atomic.Int64
}

func (f *freezable) Snapshot(ctx context.Context, _ string) (engine.Snapshot, error) {
	f.calls.Add(1)
	if f.frozen.Load() {
		<-ctx.Done()
	}
	return engine.Snapshot{Name: "root"}, ctx.Err()
}

func (*freezable) Events(ctx context.Context, _ string) iter.Seq2[engine.Event, error] {
	return func(func(engine.Event, error) bool) { <-ctx.Done() }
}

// withMonitor calls f on fake time. Its watch keeps a page open for a while.
func withMonitor(t *testing.T, f func(t *testing.T, a, b *freezable, watch func(time.Duration) scene)) {
	synctest.Test(t, func(t *testing.T) {
		var a, b freezable
		none := func(context.Context) (fs.FS, error) { return fstest.MapFS{}, nil }
		m := newMonitor(Source{Agents: []Agent{{"a", &a, none}, {"b", &b, none}}})
		var running sync.WaitGroup
		defer running.Wait()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		running.Go(func() { m.run(ctx) })
		f(t, &a, &b, func(d time.Duration) scene {
			for range d / refreshEvery {
				signal(m.wanted)
				time.Sleep(refreshEvery)
			}
			return m.scene(time.Time{})
		})
	})
}

func TestAFrozenAgentIsAwayAndHoldsUpNoOther(t *testing.T) {
	withMonitor(t, func(t *testing.T, a, b *freezable, watch func(time.Duration) scene) {
		watch(refreshEvery)
		a.frozen.Store(true)
		before := b.calls.Load()
		got := watch(answerTimeout + 2*refreshEvery).Agents
		if got[0].Presence != away || got[0].Note != errNoAnswer.Error() || got[0].Root.Name != "root" {
			t.Errorf("got %+v, want the last snapshot and %q", got[0], errNoAnswer)
		}
		if calls := b.calls.Load() - before; got[1].Presence != live || calls < 6 {
			t.Errorf("the other agent is %s, after %d calls", got[1].Presence, calls)
		}
	})
}

func TestAgentsAreAskedOnlyWhileAPageIsOpen(t *testing.T) {
	withMonitor(t, func(t *testing.T, a, _ *freezable, watch func(time.Duration) scene) {
		watch(refreshEvery)
		time.Sleep(2 * linger)
		before := a.calls.Load()
		time.Sleep(time.Hour)
		if calls, p := a.calls.Load()-before, watch(0).Agents[0].Presence; calls != 0 || p != loading {
			t.Errorf("with no page open there were %d calls, and the old answer counts as %s", calls, p)
		}
		if p := watch(refreshEvery).Agents[0].Presence; p != live {
			t.Errorf("once a page is open again, the agent is %s", p)
		}
	})
}
