package supervisor

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/internal/dev/damage"
	"github.com/plenum-agents/plenum/internal/host/process"
	"github.com/plenum-agents/plenum/internal/version"
)

// TestMain is also the parent, when run as `supervise KIND --data-dir DIR`.
func TestMain(m *testing.M) {
	if len(os.Args) != 5 || os.Args[1] != "supervise" {
		m.Run()
		return
	}
	kind, dir := os.Args[2], os.Args[4]
	cfg := Config{Dir: dir, Kind: kind, Workloads: kind == "machine", trialTime: trialTimeOf(kind)}
	if err := Run(cfg); err != nil {
		log.Fatal(err)
	}
}

// script stands in for plenumd. Its agent leaves a workload that has no parent and
// a session of its own, and exits with the status that the test writes to a pipe.
const script = `#!/bin/sh
if [ $1 = supervise ]; then exec '%s' "$@"; fi
(setsid sh -c "echo $$ \$\$ >started; exec sleep 600" &)
read status <orders
exit $status
`

type fixture struct {
	t   *testing.T
	dir string
}

func start(t *testing.T, kind string) fixture {
	t.Parallel()
	f := fixture{t, t.TempDir()}
	self, err := os.Executable()
	f.must(errors.Join(err, os.Mkdir(Binaries(f.dir), 0o700), syscall.Mkfifo(f.path("started"), 0o600),
		syscall.Mkfifo(f.path("orders"), 0o600)))
	syscall.ForkLock.RLock() // a fork by another test would hold the script open, and so busy
	err = os.WriteFile(Binary(f.dir, "plenumd"), fmt.Appendf(nil, script, self), 0o700)
	syscall.ForkLock.RUnlock()
	f.must(err)
	f.must(Start(t.Context(), f.dir, kind))
	return f
}

func (f fixture) path(name string) string { return filepath.Join(f.dir, name) }

// awaitAgent waits for the agent's next start.
func (f fixture) awaitAgent() (parent, agent, workload process.ID) {
	text, err := os.ReadFile(f.path("started"))
	f.must(err)
	var ids [2]process.ID
	for i, field := range strings.Fields(string(text)) {
		pid, _ := strconv.Atoi(field)
		ids[i], err = process.Identify(pid)
		f.must(err)
	}
	parent, _, err = Parent(f.dir)
	f.must(err)
	f.t.Cleanup(func() {
		for _, id := range []process.ID{parent, ids[0], ids[1]} {
			f.must(id.Signal(syscall.SIGKILL))
		}
	})
	return parent, ids[0], ids[1]
}

func (f fixture) exit(status int) {
	f.must(os.WriteFile(f.path("orders"), fmt.Appendln(nil, status), 0o600))
}

func (f fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func TestWorkloadsOutliveACrashButNotTheMachine(t *testing.T) {
	f := start(t, "machine")
	parent, _, first := f.awaitAgent()
	f.must(Start(t.Context(), f.dir, "machine")) // it has a parent, so this does nothing
	f.exit(1)
	same, _, second := f.awaitAgent()
	if want := "exited with status 1; " + RestartNotice; same != parent || !first.Running() ||
		!strings.Contains(Output(f.dir), want) {
		t.Errorf("after a crash the parent is %v, was %v, and the workload runs: %v\n%s",
			same, parent, first.Running(), Output(f.dir))
	}

	f.exit(agent.ExitTerminate)
	f.must(parent.Wait(t.Context()))
	if first.Running() || second.Running() {
		t.Error("a workload has outlived its dead machine")
	}
}

func TestStartFailsWithItsParent(t *testing.T) {
	f := start(t, "machine")
	parent, _, _ := f.awaitAgent()
	f.must(errors.Join(parent.Signal(syscall.SIGTERM), parent.Wait(t.Context())))
	f.must(errors.Join(os.Remove(f.path(lockFile)), os.Symlink("nowhere/lock", f.path(lockFile))))
	if err := Start(t.Context(), f.dir, "machine"); err == nil || !strings.Contains(err.Error(), lockFile) {
		t.Errorf("got %v", err)
	}
}

func TestStopLeavesWorkloads(t *testing.T) {
	f := start(t, "machine")
	parent, agent, workload := f.awaitAgent()
	f.must(errors.Join(parent.Signal(syscall.SIGTERM), parent.Wait(t.Context())))
	if agent.Running() || !workload.Running() {
		t.Errorf("running: the agent %v, the workload %v", agent.Running(), workload.Running())
	}
}

func TestRemove(t *testing.T) {
	for kind, survives := range map[string]bool{"machine": false, "controller": true} {
		t.Run(kind, func(t *testing.T) {
			f := start(t, kind)
			parent, agent, below := f.awaitAgent()
			refusal := errors.New("its machines are still there")
			if err := Remove(t.Context(), f.dir, func() error { return refusal }); !errors.Is(err, refusal) {
				t.Errorf("got %v", err)
			}
			if _, err := os.Stat(f.dir); err != nil || parent.Running() || agent.Running() ||
				below.Running() != survives {
				t.Errorf("running: the parent %v, the agent %v, what it started %v; the directory: %v",
					parent.Running(), agent.Running(), below.Running(), err)
			}
			for range 2 {
				f.must(Remove(t.Context(), f.dir, nil))
			}
			if _, err := os.Stat(f.dir); !errors.Is(err, os.ErrNotExist) {
				t.Errorf("the directory is still there: %v", err)
			}
		})
	}
}

func TestDelayGrowsOnlyInACrashLoop(t *testing.T) {
	exited := func(code int) syscall.WaitStatus { return syscall.WaitStatus(code << 8) }
	var p parent
	for i, step := range []struct {
		status    syscall.WaitStatus
		ran, want time.Duration // in seconds
	}{
		{exited(1), 0, 1}, {exited(1), 0, 2}, {exited(2), 0, 4}, {exited(1), 0, 8}, {exited(1), 0, 16},
		{exited(1), 0, 30}, {exited(1), 0, 30},
		{exited(1), 60, 1}, {exited(1), 0, 2}, {syscall.WaitStatus(syscall.SIGKILL), 0, 1},
		{exited(0), 0, 0}, {exited(agent.ExitRestart), 0, 0}, {exited(agent.ExitReboot), 0, 0},
	} {
		p.started = time.Now().Add(-step.ran * time.Second)
		if got := p.delayAfter(step.status); got != step.want*time.Second {
			t.Errorf("exit %d: the delay is %v, want %d s", i, got, step.want)
		}
	}
}

func TestRemoveFindsAParentWhoseRecordIsDamaged(t *testing.T) {
	damage.Each(t, func(t *testing.T, spoil func(string)) {
		f := start(t, "machine")
		parent, _, workload := f.awaitAgent()
		spoil(f.path(identityFile))
		f.must(Remove(t.Context(), f.dir, nil))
		if parent.Running() || workload.Running() {
			t.Errorf("the parent runs: %v; the workload runs: %v", parent.Running(), workload.Running())
		}
	})
}

func TestParentStartsAfterItsRecordsAreDamaged(t *testing.T) {
	damage.Each(t, func(t *testing.T, spoil func(string)) {
		f := start(t, "machine")
		parent, _, _ := f.awaitAgent()
		f.must(errors.Join(parent.Signal(syscall.SIGTERM), parent.Wait(t.Context())))
		f.must(Trial{Version: "9.0.0"}.save(f.dir))
		spoil(f.path(identityFile))
		spoil(f.path(trialFile))
		f.must(Start(t.Context(), f.dir, "machine"))
		f.awaitAgent()
		f.must(ConfirmTrial(f.dir, "1.0.0"))
	})
}

func TestOnlyTheAgentsOwnVersionReplacesItsPlenumd(t *testing.T) {
	f := fixture{t, t.TempDir()}
	f.must(errors.Join(os.Mkdir(Binaries(f.dir), 0o700), os.WriteFile(Binary(f.dir, "plenumd"), nil, 0o700)))
	f.must(CheckRepair(f.dir, version.Current))
	if err := CheckRepair(f.dir, "99.0.0"); !strings.Contains(fmt.Sprint(err), "a plenumd of version 99.0.0") {
		t.Errorf("got %v, want a refusal", err)
	}
}
