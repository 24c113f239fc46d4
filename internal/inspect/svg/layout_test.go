package svg

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/dev/seed"
)

// randomGraph has n manifolds, each with up to the given number of earlier ones as inputs.
func randomGraph(random *rand.Rand, n, inputs int) engine.Snapshot {
	names := random.Perm(n)
	snap := engine.Snapshot{Manifolds: map[string]engine.Status{}}
	for i, name := range names {
		var m engine.Status
		for range min(i, inputs) {
			m.Inputs = append(m.Inputs, fmt.Sprint("m", names[random.IntN(i)]))
		}
		snap.Manifolds[fmt.Sprint("m", name)] = m
	}
	return snap
}

// Edges run only through their own lanes and the gaps between columns, so if no
// two cells overlap, no edge crosses a box.
func TestNothingOverlaps(t *testing.T) {
	random := seed.Rand(t)
	for graph := range 30 {
		l := newLayout(randomGraph(random, 1+graph, 3))
		for _, column := range l.columns {
			for i, c := range column {
				if c.y-c.height/2 < 0 || c.y+c.height/2 > l.height || c.x+c.width > l.width {
					t.Errorf("graph %d: %q is outside the picture", graph, c.name)
				}
				if i > 0 && c.y-column[i-1].y < spacing(column[i-1], c)-1 {
					t.Errorf("graph %d: %q overlaps %q", graph, c.name, column[i-1].name)
				}
			}
		}
		for _, e := range l.edges {
			if e.last().column != e.to.column-1 || e.last().x+e.last().width >= e.to.x {
				t.Errorf("graph %d: the edge from %q does not arrive at %q from the column before",
					graph, e.from.name, e.to.name)
			}
		}
	}
}

func TestTreesHaveNoCrossings(t *testing.T) {
	random := seed.Rand(t)
	for graph := range 30 {
		if n := newLayout(randomGraph(random, 30, 1)).crossings(); n != 0 {
			t.Errorf("graph %d: %d crossings", graph, n)
		}
	}
}

func TestCrossingsAreCounted(t *testing.T) {
	both := engine.Status{Inputs: []string{"a", "b"}}
	l := newLayout(engine.Snapshot{Manifolds: map[string]engine.Status{"x": both, "y": both, "z": both}})
	if n := l.crossings(); n != 3 {
		t.Errorf("got %d crossings, want 3", n)
	}
}

func BenchmarkGraph(b *testing.B) {
	for _, n := range []int{25, 1000} {
		snap := randomGraph(rand.New(rand.NewPCG(1, 0)), n, 3)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				Graph(snap)
			}
		})
	}
}
