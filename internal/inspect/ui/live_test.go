package ui

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/plenum-agents/plenum/engine"
)

// frozen is an agent that takes calls and never answers.
type frozen struct{ Agent }

func (frozen) Snapshot(ctx context.Context, _ string) (engine.Snapshot, error) {
	<-ctx.Done()
	return engine.Snapshot{}, ctx.Err()
}

func TestAFrozenAgentIsAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watcher{Source: Source{Agent: frozen{}}, last: observation{root: engine.Snapshot{Name: "before"}}}
		if o := w.observe(t.Context(), ""); !errors.Is(o.err, errNoAnswer) || o.root.Name != "before" {
			t.Errorf("got %+v, want the last snapshot and %q", o, errNoAnswer)
		}
	})
}
