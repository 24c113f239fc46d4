// Package fuzztest gives a fuzz test many inputs in an ordinary run of go test. Package seed chooses them.
package fuzztest

import (
	"slices"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/seed"
)

// awkward is text that parsers tend to get wrong.
var awkward = []string{
	"", " ", "\t", "\n", "\r\n", "\x00", "\xff", "\ufeff", "é", "١",
	"-", "--", "=", ",", ":", "/", ".", "#", `"`, "'", `\`,
	"{", "}", "[", "]", "&a ", "*a", "<<: ", "null", "0", "-1", "+1", "65536", "1e999", "99999999999999999999",
}

// Seed adds the examples to f, and then count inputs made by editing them.
func Seed(f *testing.F, count int, examples ...string) {
	for _, input := range Inputs(f, count, examples...) {
		f.Add(input)
	}
}

// Inputs returns the examples, and then count inputs made by editing them. With -short it makes a fifth as many.
func Inputs(t testing.TB, count int, examples ...string) []string {
	t.Helper()
	if testing.Short() {
		count /= 5
	}
	r := seed.Rand(t)
	pick := func(from []string) string { return from[r.IntN(len(from))] }
	span := func(text string) (from, to int) {
		from = r.IntN(len(text) + 1)
		return from, min(len(text), from+r.IntN(1<<r.IntN(6)))
	}
	inputs := slices.Clone(examples)
	for range count {
		text := pick(examples)
		for range 1 + r.IntN(3) {
			piece := pick(awkward)
			if r.IntN(2) == 0 {
				other := pick(examples)
				from, to := span(other)
				piece = other[from:to]
			}
			from, to := span(text)
			text = text[:from] + piece + text[to:]
		}
		inputs = append(inputs, text)
	}
	return inputs
}
