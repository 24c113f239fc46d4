package supervisor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/internal/host/binaries"
)

// trialTimeOf gives the parent of one kind of agent no patience.
func trialTimeOf(kind string) time.Duration {
	if kind == "hasty" {
		return time.Millisecond
	}
	return 0
}

// try has the running agent begin a trial of a plenumd that has the given text.
func (f fixture) try(text string) {
	f.must(BeginTrial(f.dir, Trial{Version: "2.0.0", Attempt: 1}, func(dir string) error {
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
		return errors.Join(os.MkdirAll(dir, 0o700),
			os.WriteFile(filepath.Join(dir, binaries.Daemon), []byte(text), 0o700))
	}))
	f.exit(agent.ExitRestart)
}

func TestVersionThatCannotStartIsRolledBack(t *testing.T) {
	for name, test := range map[string]struct{ kind, text, want string }{
		"crashes":       {"machine", "#!/bin/sh\necho no luck; echo at all; exit 2", "exited with status 2: no luck"},
		"ends at once":  {"machine", "#!/bin/sh\n", "exited with status 0"},
		"is no program": {"machine", "rot", "exec format error"},
		"hangs":         {"hasty", "#!/bin/sh\nexec sleep 600", "did not reach its controller within 1ms"},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, test.kind)
			f.awaitAgent()
			f.try(test.text)
			f.awaitAgent()
			if trial, err := LastTrial(f.dir); err != nil || !strings.HasSuffix(trial.Failure, test.want) {
				t.Errorf("the trial is %+v, %v", trial, err)
			}
		})
	}
}

func TestTrialOutlastsTheParentUntilItIsConfirmed(t *testing.T) {
	f := start(t, "machine")
	parent, _, _ := f.awaitAgent()
	old, err := os.ReadFile(Binary(f.dir, binaries.Daemon))
	f.must(err)
	next := strings.Replace(string(old), "read status", "read -r status", 1)
	f.try(next)
	f.awaitAgent()
	f.must(errors.Join(parent.Signal(syscall.SIGTERM), parent.Wait(t.Context()), Start(t.Context(), f.dir, "machine")))
	_, again, _ := f.awaitAgent()
	command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", again.PID))
	if !strings.Contains(string(command), "versions/2.0.0") {
		t.Errorf("a new parent runs %q", command)
	}

	for _, step := range []struct{ running, want string }{{"1.0.0", string(old)}, {"2.0.0", next}} {
		f.must(ConfirmTrial(f.dir, step.running))
		if text, err := os.ReadFile(Binary(f.dir, binaries.Daemon)); string(text) != step.want {
			t.Errorf("after %s has confirmed, plenumd is %q, %v", step.running, text, err)
		}
	}
	f.exit(1)
	f.awaitAgent()
	if output := Output(f.dir); !strings.Contains(output, RestartNotice) {
		t.Errorf("a crash after the trial is no ordinary one:\n%s", output)
	}
}

func TestFailedFetchLeavesNothing(t *testing.T) {
	dir, broken := t.TempDir(), errors.New("broken")
	err := BeginTrial(dir, Trial{Version: "2.0.0"},
		func(dir string) error { return errors.Join(os.MkdirAll(dir, 0o700), broken) })
	left, _ := filepath.Glob(filepath.Join(dir, "*", "*"))
	if trial, _ := LastTrial(dir); !errors.Is(err, broken) || trial != (Trial{}) || len(left) > 0 {
		t.Errorf("got %v, the trial %+v and the files %q", err, trial, left)
	}
}
