package svg

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

const (
	sweeps = 6

	// searchBudget bounds the search: a small graph gets many tries, a huge one a single try.
	searchBudget = 4000
	maxTries     = 32
)

// reduceCrossings orders each column so that few edges cross. Sweeps find only a local minimum, so
// it starts them from several shuffles, with a fixed seed.
func (l *layout) reduceCrossings() {
	shuffle := rand.New(rand.NewPCG(1, 1)).Shuffle
	best, fewest := l.order(), l.crossings()
	for range min(maxTries, 1+searchBudget/(1+len(l.edges))) {
		for sweep := 0; sweep < sweeps && fewest > 0; sweep++ {
			l.sweep(sweep%2 == 0)
			if n := l.crossings(); n < fewest {
				best, fewest = l.order(), n
			}
		}
		for _, column := range l.columns {
			shuffle(len(column), func(i, j int) { column[i], column[j] = column[j], column[i] })
			numberRows(column)
		}
	}
	l.columns = best
	for _, column := range l.columns {
		numberRows(column)
	}
}

func (l *layout) order() (columns [][]*cell) {
	for _, column := range l.columns {
		columns = append(columns, slices.Clone(column))
	}
	return columns
}

// sweep sorts each column by the mean row of its neighbours in the column before,
// and then swaps the pairs that are better the other way round.
func (l *layout) sweep(rightwards bool) {
	columns, behind := slices.All(l.columns), func(c *cell) []*cell { return c.left }
	if !rightwards {
		columns, behind = slices.Backward(l.columns), func(c *cell) []*cell { return c.right }
	}
	for _, column := range columns {
		mean := make([]float64, len(column))
		for i, c := range column {
			mean[i] = meanRow(behind(c), c.row)
		}
		slices.SortStableFunc(column, func(a, b *cell) int { return cmp.Compare(mean[a.row], mean[b.row]) })
		numberRows(column)
	}
	for _, column := range columns {
		for i := 1; i < len(column); i++ {
			for j := i; j > 0 && pairCrossings(column[j], column[j-1]) < pairCrossings(column[j-1], column[j]); j-- {
				column[j], column[j-1] = column[j-1], column[j]
			}
		}
		numberRows(column)
	}
}

func meanRow(cells []*cell, otherwise int) float64 {
	if len(cells) == 0 {
		return float64(otherwise)
	}
	sum := 0
	for _, c := range cells {
		sum += c.row
	}
	return float64(sum) / float64(len(cells))
}

func numberRows(column []*cell) {
	for i, c := range column {
		c.row = i
	}
}

// pairCrossings counts the crossings between the edges of two cells of a column.
func pairCrossings(upper, lower *cell) int {
	return inversions(upper.left, lower.left) + inversions(upper.right, lower.right)
}

func inversions(upper, lower []*cell) (n int) {
	for _, a := range upper {
		for _, b := range lower {
			if a.row > b.row {
				n++
			}
		}
	}
	return n
}

// crossings counts the crossings in the whole layout.
func (l *layout) crossings() (n int) {
	for _, column := range l.columns {
		var ends []int // the rows that the cells above lead to, sorted
		for _, c := range column {
			for _, next := range c.right {
				notBelow, _ := slices.BinarySearch(ends, next.row+1)
				n += len(ends) - notBelow
			}
			for _, next := range c.right {
				at, _ := slices.BinarySearch(ends, next.row+1)
				ends = slices.Insert(ends, at, next.row)
			}
		}
	}
	return n
}
