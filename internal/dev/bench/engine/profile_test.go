package main

import (
	"testing"

	"github.com/juju/worker/v3"
)

// These are for profiling Plenum's engine alone: go test -bench . -cpuprofile cpu.out

func BenchmarkColdStartAndStop(b *testing.B) {
	w := newWorkload(layered(1000))
	for b.Loop() {
		e := plenum(config(), w)
		<-w.up
		check(worker.Stop(e))
	}
}

func BenchmarkBounce(b *testing.B) {
	w := newWorkload(layered(1000))
	e := plenum(config(), w)
	<-w.up
	for b.Loop() {
		w.bounce()
	}
	check(worker.Stop(e))
}
