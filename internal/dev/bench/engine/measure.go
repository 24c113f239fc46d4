package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"
)

// stopwatch collects the garbage of earlier work, and starts timing.
func stopwatch() (elapsed func() time.Duration) {
	runtime.GC()
	start := time.Now()
	return func() time.Duration { return time.Since(start) }
}

// entry is a trial in a race.
type entry struct {
	trial  trial
	every  int            // a slow trial runs only in every nth round
	median *time.Duration // receives the result
}

// race runs the trials in turn, round after round, so that a busy moment on the
// machine falls on all of them.
func race(g graph, rounds int, entries ...entry) {
	samples := make([][]time.Duration, len(entries))
	for round := range rounds {
		for i, e := range entries {
			if round%e.every == 0 {
				samples[i] = append(samples[i], e.trial(g))
			}
		}
	}
	for i, e := range entries {
		slices.Sort(samples[i])
		*e.median = samples[i][len(samples[i])/2]
	}
}

// bounceResult is what a bounce of the root costs one engine.
type bounceResult struct {
	took               time.Duration
	coldCalls, reCalls float64 // of Start, for each manifold
}

// bounces keeps the graph up on each engine, and bounces their roots in turn.
func bounces(g graph, rounds int, launchers ...launcher) []bounceResult {
	results := make([]bounceResult, len(launchers))
	var entries []entry
	for i, launch := range launchers {
		w := newWorkload(g)
		e := launch(config(), w)
		defer func() { check(worker.Stop(e)) }()
		<-w.up
		results[i].coldCalls = w.callsEach()
		bounce := func(graph) time.Duration {
			elapsed := stopwatch()
			w.bounce()
			results[i].reCalls += w.callsEach()
			return elapsed()
		}
		entries = append(entries, entry{bounce, 1, &results[i].took})
	}
	race(g, rounds, entries...)
	for i := range results {
		results[i].reCalls /= float64(rounds)
	}
	return results
}

const (
	idleSize   = 1000
	idleWindow = 3 * time.Second
)

// idleResult is what a graph at rest costs.
type idleResult struct {
	Bytes   float64 // of heap and stack, for each manifold
	WakeUps int64   // calls of the engine's clock in idleWindow
}

// idleApart measures an engine in a new process, since the runtime reuses
// goroutines and sizes new stacks by those that it has seen.
func idleApart(name string) (result idleResult) {
	child := exec.Command(must(os.Executable()), "-idle", name)
	child.Stderr = os.Stderr
	check(json.Unmarshal(must(child.Output()), &result))
	return result
}

func printIdle(name string) {
	launch, known := map[string]launcher{"plenum": plenum, "stock": stock}[name]
	if !known {
		check(fmt.Errorf("cannot measure %q: the engines are plenum and stock", name))
	}
	w, cfg := newWorkload(layered(idleSize)), config()
	clock := &countingClock{Clock: cfg.Clock}
	cfg.Clock = clock

	before := memoryInUse()
	e := launch(cfg, w)
	<-w.up
	time.Sleep(2 * cfg.StartHold) // past the last timer of the start
	clock.calls.Store(0)
	time.Sleep(idleWindow)
	result := idleResult{WakeUps: clock.calls.Load(), Bytes: (memoryInUse() - before) / idleSize}
	check(worker.Stop(e))
	check(json.NewEncoder(os.Stdout).Encode(result))
}

func memoryInUse() float64 {
	runtime.GC()
	runtime.GC() // pools take two collections to empty
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc + stats.StackInuse)
}

// countingClock counts wake-ups: Plenum's engine reads the time whenever it wakes,
// and neither engine can set a timer without its clock.
type countingClock struct {
	dependency.Clock
	calls atomic.Int64
}

func (c *countingClock) Now() time.Time {
	c.calls.Add(1)
	return c.Clock.Now()
}

func (c *countingClock) After(d time.Duration) <-chan time.Time {
	c.calls.Add(1)
	return c.Clock.After(d)
}
