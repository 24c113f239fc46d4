package rig

import (
	"fmt"
	"slices"
	"time"
)

// Heading prints the head of a table of results, in Markdown.
func Heading() { fmt.Println("| Measure | Target | Result | Met |\n|---|---|---|---|") }

// Row prints one result.
func Row(measure, target string, met bool, result string, args ...any) {
	verdict := "**no**"
	if met {
		verdict = "yes"
	}
	fmt.Printf("| %s | %s | %s | %s |\n", measure, target, fmt.Sprintf(result, args...), verdict)
}

// Time returns how long do takes.
func Time(do func() error) (time.Duration, error) {
	began := time.Now()
	err := do()
	return time.Since(began), err
}

// Median returns the median of the times.
func Median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}
