//go:build real

package graph_test

import (
	"encoding/xml"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/engine/graph"
	"github.com/plenum-agents/plenum/internal/base/printable"
)

// TestRealGraphviz checks that dot draws each manifold and input, under its very name.
func TestRealGraphviz(t *testing.T) {
	for name, snap := range samples(t) {
		var warnings strings.Builder
		dot := exec.CommandContext(t.Context(), "dot", "-Tsvg")
		dot.Stdin, dot.Stderr = strings.NewReader(write(t, snap, graph.Dot)), &warnings
		out, err := dot.Output()
		if err != nil || warnings.Len() > 0 {
			t.Fatalf("%s: dot, of the Debian package graphviz: %v\n%s", name, err, &warnings)
		}
		var svg struct {
			Shapes []struct {
				Class string   `xml:"class,attr"`
				Lines []string `xml:"text"`
			} `xml:"g>g"`
		}
		if err := xml.Unmarshal(out, &svg); err != nil {
			t.Fatal(err)
		}
		var boxes []string
		arrows := 0
		for _, shape := range svg.Shapes {
			if shape.Class == "edge" {
				arrows++
			} else if shape.Class == "node" && len(shape.Lines) > 0 {
				boxes = append(boxes, shape.Lines[0])
			}
		}

		wantBoxes, wantArrows := shapes(snap)
		slices.Sort(boxes)
		if !slices.Equal(boxes, wantBoxes) || arrows != wantArrows {
			t.Errorf("%s: drew %q and %d arrows, want %q and %d", name, boxes, arrows, wantBoxes, wantArrows)
		}
	}
}

func shapes(tree engine.Snapshot) (boxes []string, arrows int) {
	for snap := range tree.Tree() {
		names := snap.Names()
		for _, m := range snap.Manifolds {
			names = append(names, m.Inputs...)
			arrows += len(m.Inputs) + len(m.Engines)
		}
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			boxes = append(boxes, printable.Line(name))
		}
	}
	slices.Sort(boxes)
	return boxes, arrows
}
