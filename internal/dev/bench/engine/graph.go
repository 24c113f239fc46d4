package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

const (
	layers = 8
	fanIn  = 3
)

// vertex is one manifold of a graph. Its inputs come earlier in the graph.
type vertex struct {
	name   string
	inputs []int
}

type graph []vertex

// layered returns one root and 8 layers, each vertex needing 3 of the layer above.
// A size always gives the same graph.
func layered(size int) graph {
	random := rand.New(rand.NewPCG(1, uint64(size)))
	g, above := graph{{name: "root"}}, []int{0}
	for layer := 1; layer <= layers; layer++ {
		var this []int
		for len(g) < 1+(size-1)*layer/layers {
			random.Shuffle(len(above), func(i, j int) { above[i], above[j] = above[j], above[i] })
			this = append(this, len(g))
			g = append(g, vertex{
				name:   fmt.Sprintf("layer%d-%d", layer, len(this)),
				inputs: slices.Clone(above[:min(fanIn, len(above))]),
			})
		}
		above = this
	}
	return g
}

func (g graph) names(vertices []int) []string {
	names := make([]string, len(vertices))
	for i, v := range vertices {
		names[i] = g[v].name
	}
	return names
}
