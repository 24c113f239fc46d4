package controller

import (
	"context"
	"strconv"
	"testing"

	"github.com/plenum-agents/plenum/internal/controller/store"
)

// testLargeRemoval makes a change of several transactions on one node, while every node writes without a pause.
func testLargeRemoval(t *testing.T, nodes []*testNode) {
	const size = 10_000
	for _, n := range nodes {
		background(t, func(ctx context.Context) {
			for ctx.Err() == nil {
				_, _ = n.increment(ctx) // these writes are only there to get in the way
			}
		})
	}
	retry(t, func() error {
		return nodes[2].Store().Partition("test").Update(t.Context(), func(_ *store.Reader, w *store.Writer) error {
			w.MarkRemoval()
			for i := range size {
				testCounts.Put(w, "ended/"+strconv.Itoa(i), i)
			}
			return nil
		})
	})
	for i, n := range nodes {
		before := n.count(t)
		must(t, n.Store().Partition("test").View(func(r *store.Reader) error {
			if got := testCounts.Count(r) - 1; got != size {
				t.Errorf("node %d has %d of the removal's %d records", i, got, size)
			}
			return nil
		}))
		eventually(t, "the other writers carried on", func() bool { return n.count(t) > before })
	}
}
