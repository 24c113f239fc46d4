package svg

import (
	"cmp"
	"math"
	"slices"
)

// Sizes, in pixels.
const (
	boxHeight     = 34
	liveBoxHeight = 46
	minBoxWidth   = 80
	minLiveWidth  = 152 // room for the line of state
	maxBoxWidth   = 360
	textInset     = 30 // room for the icon
	textMargin    = 10
	boxGap        = 14
	laneGap       = 12
	minColumnGap  = 40
	maxColumnGap  = 220
	portGap       = 10
)

// relaxations is how many times the columns are moved towards their neighbours.
const relaxations = 60

// place gives every cell its size and position, and every edge its port.
func (l *layout) place(live bool) {
	height, minWidth := float64(boxHeight), float64(minBoxWidth)
	if live {
		height, minWidth = liveBoxHeight, minLiveWidth
	}
	for _, box := range l.boxes {
		box.height = height
	}
	l.placeRows()
	for i, column := range l.columns {
		width := minWidth
		for _, c := range column {
			width = max(width, math.Ceil(textInset+textWidth(c.name, nameSize)+textMargin))
		}
		if i > 0 {
			l.width += gapBefore(column)
		}
		for _, c := range column {
			c.x, c.width = l.width, min(width, maxBoxWidth)
		}
		l.width += min(width, maxBoxWidth)
	}
	l.placePorts()
}

func (l *layout) placeRows() {
	for round := range relaxations {
		for _, column := range l.columns {
			relax(column, round >= relaxations/2)
		}
	}
	cells, top := slices.Concat(l.columns...), math.Inf(1)
	for _, c := range cells {
		top = min(top, c.y-c.height/2)
	}
	for _, c := range cells {
		c.y = math.Round(c.y - top)
		l.height = max(l.height, c.y+c.height/2)
	}
}

// relax moves the cells of a column as near to their neighbours as their order
// and sizes allow. Cells that would overlap are pooled, and move as one.
func relax(column []*cell, straighten bool) {
	type pool struct {
		first       int
		sum, weight float64
	}
	var pools []pool
	offsets := make([]float64, len(column)) // from the first cell, if tightly packed
	for i, c := range column {
		if i > 0 {
			offsets[i] = offsets[i-1] + spacing(column[i-1], c)
		}
		y, weight := c.idealPosition(straighten)
		p := pool{i, (y - offsets[i]) * weight, weight}
		for len(pools) > 0 {
			above := pools[len(pools)-1]
			if above.sum/above.weight < p.sum/p.weight {
				break
			}
			p, pools = pool{above.first, above.sum + p.sum, above.weight + p.weight}, pools[:len(pools)-1]
		}
		pools = append(pools, p)
	}
	end := len(column)
	for _, p := range slices.Backward(pools) {
		for i := p.first; i < end; i++ {
			column[i].y = p.sum/p.weight + offsets[i]
		}
		end = p.first
	}
}

// idealPosition returns the position that a cell's edges pull it towards, and the strength of the pull. With
// straighten, a nearly level edge pulls hardest, so that it becomes exactly level.
func (c *cell) idealPosition(straighten bool) (y, weight float64) {
	weight = 1e-6 // a cell with no edges drifts to the middle
	for _, other := range slices.Concat(c.left, c.right) {
		w := 1.0
		if c.lane && other.lane {
			w = 4
		}
		if straighten {
			w /= max(math.Abs(other.y-c.y), 0.1)
		}
		y, weight = y+w*other.y, weight+w
	}
	return y / weight, weight
}

func spacing(upper, lower *cell) float64 {
	if upper.lane && lower.lane {
		return laneGap
	}
	return upper.height/2 + boxGap + lower.height/2
}

// gapBefore leaves more room for edges that have far to climb.
func gapBefore(column []*cell) float64 {
	climb := 0.0
	for _, c := range column {
		for _, from := range c.left {
			climb = max(climb, math.Abs(c.y-from.y))
		}
	}
	return math.Round(min(minColumnGap+climb/5, maxColumnGap))
}

// placePorts spreads the edges that arrive at a box along its side, in the order
// in which they come.
func (l *layout) placePorts() {
	arriving := map[*cell][]*edge{}
	for i, e := range l.edges {
		arriving[e.to] = append(arriving[e.to], &l.edges[i])
	}
	for box, edges := range arriving {
		slices.SortStableFunc(edges, func(a, b *edge) int { return cmp.Compare(a.last().y, b.last().y) })
		gap := min(portGap, (box.height-4)/float64(len(edges)))
		for i, e := range edges {
			e.port = gap * (float64(i) - float64(len(edges)-1)/2)
		}
	}
}
