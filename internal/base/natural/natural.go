// Package natural orders names that end in a number as people expect: app/2 comes before app/10.
package natural

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Compare orders two names by the text before their final digits, and then by the number that those digits spell.
// The number may have any length. Leading zeros count as digits, so 9 comes before 007.
func Compare(a, b string) int {
	const digits = "0123456789"
	return cmp.Or(
		strings.Compare(strings.TrimRight(a, digits), strings.TrimRight(b, digits)),
		cmp.Compare(len(a), len(b)),
		strings.Compare(a, b),
	)
}

// Keys returns a map's keys in the order of [Compare].
func Keys[V any](byName map[string]V) []string {
	return slices.SortedFunc(maps.Keys(byName), Compare)
}
