//go:build real

package soak_test

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/internal/host/process"
)

// interrupt starts a command, and stops it at a random time before most has passed, unless it has ended by then.
func (m *model) interrupt(most time.Duration, args ...string) {
	ctx, cancel := context.WithTimeout(m.t.Context(), time.Duration(m.random.Int64N(int64(most))))
	defer cancel()
	signal := pick(m.random, []os.Signal{syscall.SIGINT, syscall.SIGKILL})
	cmd := m.Command(ctx, "plenum", args...)
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(signal) }, waitTimeout
	if err := cmd.Run(); err != nil && ctx.Err() != nil {
		m.interruptions++
	}
}

// restore replaces the controller with a backup of itself. The first try is interrupted. The machines are paused
// meanwhile, since a restore would rightly forget a hook that they committed after the backup.
func (m *model) restore(machineDirs []string) {
	for _, dir := range machineDirs {
		info, err := introspect.Find(dir)
		m.must(err)
		agent, err := process.Identify(info.PID)
		m.must(err)
		m.must(agent.Signal(syscall.SIGSTOP))
		defer func() { m.must(agent.Signal(syscall.SIGCONT)) }()
	}
	file := filepath.Join(m.Scratch, "backup.zip")
	m.Run("create-backup", "--filename", file)
	m.interrupt(m.restoreTime, "restore-backup", file, "--replace")
	began := time.Now()
	m.Run("restore-backup", file, "--replace")
	m.restoreTime = time.Since(began)
	m.must(os.Remove(file))
	m.restores++
}

func (m *model) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}
