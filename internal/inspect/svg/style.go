package svg

import (
	"slices"

	"github.com/plenum-agents/plenum/engine"
)

const (
	textColour       = "#1c2433"
	mutedColour      = "#5f6b7f"
	lineColour       = "#d5dbe5"
	backgroundColour = "#ffffff"
)

// palette has the colours of a box.
type palette struct{ strong, border, fill string }

var (
	plain  = palette{"#7c889c", "#c3cbd8", "#f8fafc"}
	green  = palette{"#16a05d", "#9bd9b7", "#effaf3"}
	teal   = palette{"#4d8f8b", "#b4d3d1", "#f3f9f8"}
	blue   = palette{"#2f74e8", "#9fc0f7", "#eef4ff"}
	violet = palette{"#8657e0", "#cbb6f4", "#f6f1ff"}
	amber  = palette{"#d98a06", "#f0c674", "#fff8e6"}
	red    = palette{"#dc3545", "#ee8f98", "#fff0f1"}
)

// stroke is how an edge is drawn. No two strokes differ only in colour.
type stroke struct {
	use    engine.Use
	label  string
	colour string
	width  float64
	dashes string
	head   string // a path from the tip, which points right
	hollow bool
}

const (
	headLength = 7
	arrowHead  = "l-7 -3v6z"
	roundHead  = "a3 3 0 0 0 -6 0a3 3 0 0 0 6 0z"
	squareHead = "l-4 -3.4l-4 3.4l4 3.4z"
)

var strokes = []stroke{
	{engine.UseNeed, "input", "#98a3b5", 1.3, "none", arrowHead, false},
	{engine.UseMaybe, "optional", "#98a3b5", 1.3, "1.5 3.5", arrowHead, true},
	{engine.UseFlag, "flag", "#a586e8", 1.3, "5 3", arrowHead, false},
	{engine.UseOccupy, "occupies", "#5aaede", 2, "none", squareHead, false},
	{engine.UseOpen, "opens", "#c79a52", 1.3, "none", roundHead, false},
	{engine.UseAwait, "awaits", "#c79a52", 1.3, "8 3 1.5 3", roundHead, true},
}

func strokeOf(use engine.Use) stroke {
	return strokes[max(0, slices.IndexFunc(strokes, func(s stroke) bool { return s.use == use }))]
}

// Icons are paths around the origin.
const (
	workerIcon   = "M4 0a4 4 0 0 0 -8 0a4 4 0 0 0 8 0z"
	flagIcon     = "M-5 -6.5h11l-2.6 3.8l2.6 3.8h-9.4v5.4h-1.6z"
	fortressIcon = "M-6 -6h2.8v2.2h1.8v-2.2h2.8v2.2h1.8v-2.2h2.8v12h-4.2v-3.2a1.8 1.8 0 0 0 -3.6 0v3.2h-4.2z"
	gateIcon     = "M-6 -6h2v12h-2zM4 -6h2v12h-2zM-4 -4.2h8v1.6h-8zM-4 2.6h8v1.6h-8zM-4 1.4l6.4 -4h1.6v1.2l-6.4 4h-1.6z"
)

// icons picks each manifold's icon from how the other manifolds use it.
func icons(edges []edge) map[*cell]string {
	icons := map[*cell]string{}
	for _, e := range edges {
		switch {
		case e.use == engine.UseFlag:
			icons[e.from] = flagIcon
		case e.use == engine.UseOccupy:
			icons[e.from] = fortressIcon
		case (e.use == engine.UseOpen || e.use == engine.UseAwait) && icons[e.from] == "":
			icons[e.from] = gateIcon
		}
	}
	return icons
}
