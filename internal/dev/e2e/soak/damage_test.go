//go:build real

package soak_test

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"

	"github.com/plenum-agents/plenum/internal/dev/damage"
	"github.com/plenum-agents/plenum/internal/host/process"
	"github.com/plenum-agents/plenum/internal/host/supervisor"
)

// rebuildable are patterns for files that an agent must be able to rebuild or do without. The patterns of one item
// are damaged together.
var rebuildable = [][]string{
	{"agent.json", "parent.json"},
	{"machine.lock", "machine-lock.log", "agent.log", "logs/*"},
	{"units/*/agent.conf"},
	{"units/*/journal.json", "units/*/meter-status.json"},
	{"units/*/unpacked.json", "units/*/charm/dispatch", "units/*/charm/.plenum-files"},
}

// killAndDamage kills an agent, and damages some of its files before its parent starts it again.
func (f *faults) killAndDamage(ctx context.Context, dir string, agent process.ID) {
	parent, _, err := supervisor.Parent(dir)
	f.check(err)
	f.check(parent.Signal(syscall.SIGSTOP))
	defer func() { f.check(parent.Signal(syscall.SIGCONT)) }()
	ctx = context.WithoutCancel(ctx) // the waits below are short
	f.check(errors.Join(agent.Signal(syscall.SIGKILL), agent.Wait(ctx)))
	if dir != f.controller {
		f.check(parent.KillDescendants(ctx)) // no hook outlives a power cut
	}
	if !parent.Running() {
		return // the machine is being removed
	}
	for _, patterns := range rebuildable {
		if f.random.IntN(2) == 0 {
			continue
		}
		for _, pattern := range patterns {
			paths, _ := filepath.Glob(filepath.Join(dir, pattern))
			for _, path := range paths {
				if err := pick(f.random, damage.Kinds).Apply(path); !errors.Is(err, fs.ErrNotExist) {
					f.check(err)
					f.damaged++
				}
			}
		}
	}
}
