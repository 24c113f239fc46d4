// Command engine times Plenum's engine beside the stock dependency.Engine, dskit's
// modules and bare goroutines, and prints the tables of docs/reference/performance.md.
package main

import (
	"flag"
	"fmt"
	"log"
	"runtime"
	"strings"
	"time"
)

func main() {
	log.SetFlags(0)
	idle := flag.String("idle", "", "measure only this `engine` at rest (plenum or stock), as JSON")
	flag.Parse()
	if *idle != "" {
		printIdle(*idle)
		return
	}

	small, medium, large := measure(25, 201), measure(1000, 61), measure(10000, 17)
	log.Print("measuring the engines at rest")
	ours, theirs := idleApart("plenum"), idleApart("stock")
	recorded := measureRecorder()

	fmt.Printf("\n%s, %s/%s, %d cores.\n\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0))
	printTargets(medium, large, ours, theirs)
	recorded.print()
	fmt.Println()
	printTimes(small, medium, large)
}

// results has the times for one size of graph. Those not measured are zero.
type results struct {
	plenum, inOrder, shuffled, floor, dskitWired, dskitManager, stock time.Duration

	plenumBounce, stockBounce bounceResult
}

// stockLimit is the largest graph that the stock engine and dskit's manager are
// tried on. Their time grows with the square of the size.
const stockLimit = 1000

func measure(size, rounds int) (r results) {
	log.Printf("measuring %d manifolds", size)
	g := layered(size)
	entries := []entry{
		{launcher(plenum).cold, 1, &r.plenum},
		{floor, 1, &r.floor},
		{launcher(plenumInOrder).cold, 1, &r.inOrder},
		{launcher(plenumShuffled).cold, 2, &r.shuffled},
		{dskitWired, 2, &r.dskitWired},
	}
	if size > stockLimit {
		race(g, rounds, entries...)
		r.plenumBounce = bounces(g, rounds, plenum)[0]
		return r
	}
	entries = append(entries, entry{launcher(stock).cold, 6, &r.stock})
	if r.dskitManager = dskitManager(g); r.dskitManager < dskitPatience {
		entries = append(entries, entry{dskitManager, 10, &r.dskitManager})
	}
	race(g, rounds, entries...)
	bounced := bounces(g, rounds, plenum, stock)
	r.plenumBounce, r.stockBounce = bounced[0], bounced[1]
	return r
}

// target prints a row of the table of targets.
func target(measure, goal string, met bool, format string, args ...any) {
	row(measure, goal, fmt.Sprintf(format, args...), map[bool]string{true: "yes", false: "**no**"}[met])
}

func printTargets(medium, large results, ours, theirs idleResult) {
	header("Measure", "Target", "Result", "Met")
	gain := ratio(medium.stock, medium.plenum)
	target("Cold start, 1,000 manifolds", "100 times faster than stock", gain >= 100, "%.0f times", gain)
	for i, r := range []results{medium, large} {
		name := "Cold start, " + []string{"1,000", "10,000"}[i]
		gain := ratio(r.dskitWired, r.plenum)
		target(name, "ahead of dskit, wired by hand", gain > 1, "%.1f times faster", gain)
	}
	b := medium.plenumBounce
	gain = ratio(medium.stockBounce.took, b.took)
	target("A bounce of the root, until all 1,000 are back", "3 times faster than stock", gain >= 3, "%.1f times", gain)
	target("`Start` calls for each manifold, in a cold start", "1", b.coldCalls == 1,
		"%.3g (stock %.1f)", b.coldCalls, medium.stockBounce.coldCalls)
	target("`Start` calls for each manifold, in that bounce", "1", b.reCalls == 1,
		"%.3g (stock %.1f)", b.reCalls, medium.stockBounce.reCalls)
	target("Heap and stack for each idle manifold", "no more than stock", ours.Bytes <= theirs.Bytes,
		"%.1f KB (stock %.1f KB)", ours.Bytes/1000, theirs.Bytes/1000)
	target("CPU at rest", "no wake-ups", ours.WakeUps == 0,
		"%d in %v (stock %d)", ours.WakeUps, idleWindow, theirs.WakeUps)
}

func printTimes(small, medium, large results) {
	header("Median time", "25 manifolds", "1,000", "10,000")
	times := func(name string, pick func(results) time.Duration) {
		row(name, format(pick(small)), format(pick(medium)), format(pick(large)))
	}
	times("Cold start: Plenum", func(r results) time.Duration { return r.plenum })
	times("Cold start: Plenum, one `Install` each, inputs first", func(r results) time.Duration { return r.inOrder })
	times("Cold start: Plenum, one `Install` each, in random order",
		func(r results) time.Duration { return r.shuffled })
	times("Cold start: stock", func(r results) time.Duration { return r.stock })
	times("Cold start: dskit's module manager", func(r results) time.Duration { return r.dskitManager })
	times("Cold start: dskit, wired by hand", func(r results) time.Duration { return r.dskitWired })
	times("Cold start: the floor", func(r results) time.Duration { return r.floor })
	times("Root bounces: Plenum", func(r results) time.Duration { return r.plenumBounce.took })
	times("Root bounces: stock", func(r results) time.Duration { return r.stockBounce.took })
}

func header(cells ...string) {
	row(cells...)
	fmt.Println(strings.Repeat("|---", len(cells)) + "|")
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func format(d time.Duration) string {
	switch d {
	case 0:
		return "not run"
	case dskitPatience:
		return fmt.Sprintf("over %v s", d.Seconds())
	}
	if d >= time.Second {
		return fmt.Sprintf("%.3g s", d.Seconds())
	}
	return fmt.Sprintf("%.3g ms", d.Seconds()*1000)
}

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
