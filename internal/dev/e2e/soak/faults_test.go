//go:build real

package soak_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/internal/dev/bench/rig"
	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/host/process"
)

// faults kills and pauses agents, damages their files, and fills their disk. Machine 0 is paused but never killed,
// so that a leak has time to show.
type faults struct {
	t      *testing.T
	random *rand.Rand
	home   string

	controller, witness           string // data directories
	kills, pauses, fills, damaged int
}

func newFaults(t *testing.T, c *e2etest.Controller, random *rand.Rand) *faults {
	return &faults{
		t: t, random: random, home: c.Home,
		controller: c.Agent("controller").DataDir, witness: c.Agent("machine-0").DataDir,
	}
}

// round kills agents a number of times. Between kills it pauses agents, and once it fills the disk.
func (f *faults) round(ctx context.Context, kills int, spareController bool) {
	fillAt := f.random.IntN(kills)
	for i := 0; i < kills && f.waitRandomly(ctx, 2500*time.Millisecond); {
		victim := f.controller
		if spareController || f.random.IntN(4) > 0 {
			victim = pick(f.random, f.machines())
		}
		info, err := introspect.Find(victim)
		if err != nil {
			continue // it is down already
		}
		agent, err := process.Identify(info.PID)
		switch {
		case err != nil:
		case victim == f.witness || f.random.IntN(8) == 0:
			f.pause(ctx, agent)
		default:
			if i%3 == 1 {
				f.killAndDamage(ctx, victim, agent)
			} else {
				f.check(agent.Signal(syscall.SIGKILL))
			}
			f.kills++
			if i == fillAt && !spareController {
				f.fillDisk(ctx)
			}
			i++
		}
	}
}

// machines returns the machines' data directories.
func (f *faults) machines() []string {
	dirs, _ := filepath.Glob(filepath.Join(filepath.Dir(f.witness), "machine-*"))
	return dirs
}

// waitRandomly lets a fault, or the calm after it, last for a random time. It reports whether to go on.
func (f *faults) waitRandomly(ctx context.Context, most time.Duration) bool {
	select {
	case <-time.After(time.Duration(f.random.Int64N(int64(most)))):
		return true
	case <-ctx.Done():
		return false
	}
}

func (f *faults) pause(ctx context.Context, agent process.ID) {
	f.pauses++
	f.check(agent.Signal(syscall.SIGSTOP))
	f.waitRandomly(ctx, 2*time.Second)
	f.check(agent.Signal(syscall.SIGCONT))
}

// fillDisk fills the disk for a while, and also takes any space that is freed meanwhile.
func (f *faults) fillDisk(ctx context.Context) {
	f.fills++
	ballast, err := os.CreateTemp(f.home, "ballast")
	f.check(err)
	if err != nil {
		return
	}
	defer func() { f.check(errors.Join(ballast.Close(), os.Remove(ballast.Name()))) }()
	block := make([]byte, 1<<20)
	for range 20 {
		for err = nil; err == nil; {
			_, err = ballast.Write(block)
		}
		if !errors.Is(err, syscall.ENOSPC) {
			f.check(err)
		}
		f.waitRandomly(ctx, 600*time.Millisecond)
	}
}

func (f *faults) check(err error) {
	if err != nil {
		f.t.Error(err)
	}
}

// usage is the resources that one agent holds.
type usage struct{ goroutines, descriptors, bytes float64 }

func (f *faults) measure() map[string]usage {
	weights := map[string]usage{}
	for _, dir := range []string{f.controller, f.witness} {
		info, err := introspect.Find(dir)
		if err != nil {
			f.t.Fatal(err)
		}
		var w usage
		var errs [3]error
		agent := rig.Agent{Info: info}
		w.goroutines, errs[0] = agent.Metric(f.t.Context(), "go_goroutines")
		w.descriptors, errs[1] = agent.Metric(f.t.Context(), "process_open_fds")
		w.bytes, errs[2] = agent.Live(f.t.Context())
		f.check(errors.Join(errs[:]...))
		weights[filepath.Base(dir)] = w
	}
	return weights
}

// wantNoLeak checks for leaks. It allows some growth, since histories and buffers start empty.
func (f *faults) wantNoLeak(before map[string]usage) {
	var after map[string]usage
	retry(f.t, func() error {
		after = f.measure()
		for name, now := range after {
			was := before[name]
			if now.goroutines > was.goroutines+5 || now.descriptors > was.descriptors+2 || now.bytes > was.bytes+4e6 {
				return fmt.Errorf("%s had %+v, and has %+v", name, was, now)
			}
		}
		return nil
	})
	f.t.Logf("goroutines, descriptors and bytes were %v, and are %v", before, after)
}
