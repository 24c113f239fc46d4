package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/inspect/svg"
)

// treeNode is an engine in the tree and in the overview.
type treeNode struct {
	Name, Link string
	Current    bool
	Stale      bool   // its agent is not known to be running
	Summary    string // such as "22 of 24 up"
	Worst      svg.Condition
	Cells      []cell
	Nested     []treeNode

	severity svg.Severity // the worst of it and its nested engines
}

// cell is a manifold in the overview.
type cell struct {
	svg.Condition
	Name string
	X, Y int
}

// The overview draws a manifold as a square in a grid.
const cellsInRow, cellPitch = 12, 12

// CellsHeight returns the height of the node's grid of cells.
func (n treeNode) CellsHeight() int {
	return max(2, (len(n.Cells)+cellsInRow-1)/cellsInRow) * cellPitch
}

// newTree returns each agent's engines that match the filter, with trouble first.
func (p *page) newTree() (roots []treeNode) {
	for _, a := range p.Agents {
		root := a.Root
		root.Name = cmp.Or(root.Name, p.scope)
		node := p.newNode(a, root)
		switch {
		case a.Presence == away:
			node.severity = svg.Failing
		case a.Current() && a.Root.Name == "":
			node.Summary, node.Stale = "not running", true
			if a.Presence == live {
				node.Summary = string(gone)
			}
		}
		roots = append(roots, node)
	}
	return p.arrange(roots)
}

func (p *page) newNode(a agentState, snap engine.Snapshot) treeNode {
	at := place{Agent: a.Name, Engine: snap.Name}
	n := treeNode{
		Name: p.label(at), Link: p.LinkTo(at), Stale: !a.Current(),
		Current: p.Tab != overviewTab && at.Agent == p.Agent && at.Engine == p.Engine,
		Worst:   svg.ConditionOf(engine.Status{State: engine.Started}),
	}
	up := 0
	for i, name := range snap.Names() {
		m, c := snap.Manifolds[name], p.conditions[at][name]
		n.Cells = append(n.Cells, cell{c, name, i % cellsInRow * cellPitch, i / cellsInRow * cellPitch})
		if isUp(m.State) {
			up++
		}
		if c.Severity > n.Worst.Severity || c.Severity == n.Worst.Severity && c.Cause {
			n.Worst = c
		}
		for _, child := range m.Engines {
			nested := p.newNode(a, child)
			n.Nested, n.severity = append(n.Nested, nested), max(n.severity, nested.severity)
		}
	}
	n.severity, n.Nested = max(n.severity, n.Worst.Severity), p.arrange(n.Nested)
	switch {
	case n.Stale:
		n.Summary = string(a.Presence)
	case up == len(n.Cells) && n.Worst.Severity > svg.Healthy:
		n.Summary = n.Worst.Word
	default:
		n.Summary = fmt.Sprintf("%d of %d up", up, len(n.Cells))
	}
	return n
}

// arrange sorts sibling engines, and drops those that neither match the filter nor hold a match.
func (p *page) arrange(nodes []treeNode) []treeNode {
	filter := strings.ToLower(strings.TrimSpace(p.Filter))
	nodes = slices.DeleteFunc(nodes, func(n treeNode) bool {
		return len(n.Nested) == 0 && !strings.Contains(strings.ToLower(n.Name), filter)
	})
	slices.SortFunc(nodes, func(a, b treeNode) int {
		return cmp.Or(cmp.Compare(b.severity, a.severity), natural.Compare(a.Name, b.Name))
	})
	return nodes
}

// Nested returns the engines that are nested in the chosen manifold.
func (p *page) Nested() (nodes []treeNode) {
	for _, child := range p.Shown.Manifolds[p.Manifold].Engines {
		nodes = append(nodes, p.newNode(p.Owner, child))
	}
	return byName(nodes)
}

// Overview returns each agent's engines as a flat list. They are in order of name, so that
// they keep their places while trouble spreads.
func (p *page) Overview() (groups [][]treeNode) {
	for _, root := range byName(p.Tree) {
		groups = append(groups, flatten(root))
	}
	return groups
}

func flatten(root treeNode) []treeNode {
	nodes := []treeNode{root}
	for _, nested := range byName(root.Nested) {
		nodes = append(nodes, flatten(nested)...)
	}
	return nodes
}

func byName(nodes []treeNode) []treeNode {
	return slices.SortedFunc(slices.Values(nodes), func(a, b treeNode) int { return natural.Compare(a.Name, b.Name) })
}
