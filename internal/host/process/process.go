// Package process identifies Linux processes in a way that, unlike a pid, is never reused.
package process

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/plenum-agents/plenum/internal/base/sleep"
)

// pollPeriod paces the waits for processes that are not our children.
const pollPeriod = 5 * time.Millisecond

// ID identifies a process uniquely, even across reboots.
type ID struct {
	PID   int    `json:"pid"`
	Start uint64 `json:"start"` // in clock ticks since Boot
	Boot  string `json:"boot"`
}

// Boot identifies the running kernel's boot.
var Boot = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(id))
})

// Identify returns the identity of a process, which may have ended but not been reaped.
func Identify(pid int) (ID, error) {
	s, err := readStat(pid)
	return s.ID, err
}

// Running reports whether the process has yet to end.
func (id ID) Running() bool {
	s, err := readStat(id.PID)
	return err == nil && s.ID == id && !s.ended
}

// Signal sends a signal to the process, unless it has ended.
func (id ID) Signal(signal syscall.Signal) error {
	// The handle is a pidfd, so once the check has passed it cannot mean another process.
	p, err := os.FindProcess(id.PID)
	if err != nil {
		return err
	}
	defer p.Release() //nolint:errcheck // it cannot fail on Linux
	if !id.Running() {
		return nil
	}
	if err := p.Signal(signal); !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	return nil
}

// Wait blocks until the process has ended.
func (id ID) Wait(ctx context.Context) error {
	return pollUntil(ctx, func() (bool, error) { return !id.Running(), nil })
}

// KillGroup kills the process group that id leads or led, and waits until it is empty.
func (id ID) KillGroup(ctx context.Context) error {
	// A pid is not reused while its group lasts. So if the pid has been reused, the group is gone.
	if now, err := Identify(id.PID); id.PID <= 1 || id.Boot != Boot() || (err == nil && now != id) {
		return nil
	}
	// Kill the group in one call, or a script could see its child die and continue. If this fails, killAll reports why.
	_ = syscall.Kill(-id.PID, syscall.SIGKILL)
	return killAll(ctx, func(_ map[int]stat, s stat) bool { return s.group == id.PID })
}

// KillDescendants kills every process below id, and waits until none is left.
func (id ID) KillDescendants(ctx context.Context) error {
	return killAll(ctx, func(all map[int]stat, s stat) bool {
		for range all { // bounded, since a table that is not read atomically may have a cycle
			parent, ok := all[s.parent]
			if !ok || parent.ID == id {
				return ok
			}
			s = parent
		}
		return false
	})
}

// killAll kills the matching processes, and repeats until none is left, since one may fork before it is killed.
func killAll(ctx context.Context, match func(all map[int]stat, s stat) bool) error {
	return pollUntil(ctx, func() (bool, error) {
		all, err := readAll()
		done := true
		for _, s := range all {
			if !s.ended && match(all, s) {
				done = false
				if failed := s.Signal(syscall.SIGKILL); failed != nil {
					err = errors.Join(err, fmt.Errorf("cannot kill process %d: %w", s.PID, failed))
				}
			}
		}
		return done, err
	})
}

func pollUntil(ctx context.Context, try func() (bool, error)) error {
	for {
		if done, err := try(); done || err != nil {
			return err
		}
		if err := sleep.For(ctx, pollPeriod); err != nil {
			return err
		}
	}
}

type stat struct {
	ID
	parent, group int
	ended         bool
}

func readAll() (map[int]stat, error) {
	entries, err := os.ReadDir("/proc")
	all := map[int]stat{}
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if s, err := readStat(pid); err == nil {
				all[pid] = s
			}
		}
	}
	return all, err
}

func readStat(pid int) (stat, error) {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return stat{}, err
	}
	// The name comes before the last bracket, and may itself hold anything. See proc_pid_stat(5).
	fields := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:]))
	if len(fields) < 20 {
		return stat{}, fmt.Errorf("cannot parse the status of process %d", pid)
	}
	s := stat{ID: ID{PID: pid, Boot: Boot()}}
	// A process whose main thread is a zombie still holds its files while another thread lives.
	s.ended = (fields[0] == "Z" || fields[0] == "X") && (fields[17] == "1" || fields[17] == "0")
	s.parent, _ = strconv.Atoi(fields[1])
	s.group, _ = strconv.Atoi(fields[2])
	s.Start, err = strconv.ParseUint(fields[19], 10, 64)
	return s, err
}
