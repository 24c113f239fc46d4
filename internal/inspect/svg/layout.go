package svg

import (
	"slices"

	"github.com/plenum-agents/plenum/engine"
)

// layout is one engine's graph, arranged in columns with inputs to the left.
//
// It depends only on what the manifolds declare, so that a live picture holds
// still while states change.
type layout struct {
	columns       [][]*cell
	boxes         []*cell // in order of name
	edges         []edge
	width, height float64
}

// cell is a place in a column: the box of a manifold, or a lane. A lane is a dummy node that reserves
// room for long edges to cross the column.
type cell struct {
	name        string // empty for a lane
	lane        bool
	column, row int
	left, right []*cell // its neighbours in the adjacent columns

	x, y          float64 // the middle of its left side
	width, height float64
}

// edge leads from an input to the manifold that uses it.
type edge struct {
	from, to *cell
	use      engine.Use
	lanes    []*cell
	port     float64 // where it arrives, below the middle of to
}

// backward reports whether the edge closes a cycle, which only a graph that has
// never been installed can have.
func (e edge) backward() bool { return e.to.column <= e.from.column }

// last returns the cell from which the edge makes its last step.
func (e edge) last() *cell {
	if len(e.lanes) == 0 {
		return e.from
	}
	return e.lanes[len(e.lanes)-1]
}

func newLayout(snap engine.Snapshot) *layout {
	l := &layout{}
	boxes := map[string]*cell{}
	names := snap.Names()
	for _, status := range snap.Manifolds {
		names = append(names, status.Inputs...) // some may not be installed
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		boxes[name] = &cell{name: name}
		l.boxes = append(l.boxes, boxes[name])
	}
	for _, box := range l.boxes {
		status := snap.Manifolds[box.name]
		for _, input := range slices.Compact(slices.Sorted(slices.Values(status.Inputs))) {
			l.edges = append(l.edges, edge{from: boxes[input], to: box, use: status.Use(input)})
		}
	}
	l.assignColumns()
	l.addLanes()
	l.reduceCrossings()
	l.place(isLive(snap))
	return l
}

// assignColumns puts each box to the right of its inputs, and keeps edges short.
func (l *layout) assignColumns() {
	inputs, users := map[*cell][]*cell{}, map[*cell][]*cell{}
	for _, e := range l.edges {
		inputs[e.to] = append(inputs[e.to], e.from)
	}
	var sorted []*cell
	seen, done := map[*cell]bool{}, map[*cell]bool{}
	var visit func(*cell)
	visit = func(box *cell) {
		if seen[box] {
			return
		}
		seen[box] = true
		for _, input := range inputs[box] {
			visit(input)
			if done[input] { // the input is not done only in a cycle
				box.column = max(box.column, input.column+1)
				users[input] = append(users[input], box)
			}
		}
		done[box], sorted = true, append(sorted, box)
	}
	for _, box := range l.boxes {
		visit(box)
	}

	for _, box := range slices.Backward(sorted) {
		if len(users[box]) > 0 && len(users[box]) >= len(inputs[box]) {
			nearest := slices.MinFunc(users[box], func(a, b *cell) int { return a.column - b.column })
			box.column = nearest.column - 1
		}
	}
	for _, box := range sorted {
		l.add(box)
	}
}

// addLanes carries long edges across the columns in their way. Edges of one input
// and one use share their lanes, so an input that many manifolds use is drawn as a single trunk.
func (l *layout) addLanes() {
	type trunk struct {
		from *cell
		use  engine.Use
	}
	trunks := map[trunk][]*cell{}
	for i := range l.edges {
		e := &l.edges[i]
		if e.backward() {
			continue
		}
		key, length := trunk{e.from, e.use}, e.to.column-e.from.column-1
		e.lanes = trunks[key]
		for len(e.lanes) < length {
			lane := &cell{lane: true, column: e.last().column + 1}
			l.add(lane)
			join(e.last(), lane)
			e.lanes = append(e.lanes, lane)
		}
		trunks[key], e.lanes = e.lanes, e.lanes[:length]
		join(e.last(), e.to)
	}
}

func (l *layout) add(c *cell) {
	for len(l.columns) <= c.column {
		l.columns = append(l.columns, nil)
	}
	c.row = len(l.columns[c.column])
	l.columns[c.column] = append(l.columns[c.column], c)
}

func join(left, right *cell) {
	left.right = append(left.right, right)
	right.left = append(right.left, left)
}
