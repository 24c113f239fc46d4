package main

import (
	"context"
	"log"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/juju/worker/v3"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/inspect/recording"
)

const (
	recorderRounds = 101

	// recorderPause lets the recorder write one bounce before the next.
	recorderPause = 100 * time.Millisecond
)

// recorderCost is what one engine takes for a bounce of the root, and at rest.
type recorderCost struct {
	bounce  time.Duration // until all are back
	cpu     time.Duration // of the whole process, until the recorder has caught up
	wakeUps int64
}

type recorderResult struct{ with, without recorderCost }

func measureRecorder() (r recorderResult) {
	log.Print("measuring the flight recorder")
	dir := must(os.MkdirTemp("", "recording"))
	defer os.RemoveAll(dir)
	var recorder sync.WaitGroup
	defer recorder.Wait()

	g, clock := layered(idleSize), &countingClock{Clock: config().Clock}
	var entries []entry
	for _, cost := range []*recorderCost{&r.with, &r.without} {
		w, cfg := newWorkload(g), config()
		if cost == &r.with {
			cfg.Clock = clock
		}
		e := must(engine.New(cfg))
		defer func() { check(worker.Stop(e)) }()
		if cost == &r.with {
			recorder.Go(func() { recording.Record(context.Background(), e, dir, check) })
		}
		check(e.InstallAll(w.manifolds))
		<-w.up
		entries = append(entries, entry{cost.trial(w), 1, &cost.bounce})
	}
	race(g, recorderRounds, entries...)

	time.Sleep(2 * config().StartHold) // past the last timer of the bounce
	clock.calls.Store(0)
	time.Sleep(idleWindow)
	r.with.wakeUps = clock.calls.Load()
	return r
}

func (cost *recorderCost) trial(w *workload) trial {
	return func(graph) time.Duration {
		elapsed, before := stopwatch(), cpuTime()
		w.bounce()
		took := elapsed()
		time.Sleep(recorderPause)
		cost.cpu += (cpuTime() - before) / recorderRounds
		return took
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func (r recorderResult) print() {
	added := 100 * (ratio(r.with.bounce, r.without.bounce) - 1)
	target("The flight recorder's delay to that bounce", "at most 15%", added <= 15,
		"%.0f%% (then %s of CPU in the background)", added, format(r.with.cpu-r.without.cpu))
	target("The flight recorder at rest", "no wake-ups", r.with.wakeUps == 0, "%d in %v", r.with.wakeUps, idleWindow)
}
