//go:build unix

package childprocess_test

import (
	"context"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/workers/childprocess"
)

// supervised is an engine that runs one program, and logs to a file.
type supervised struct {
	*engine.Engine
	t   *testing.T
	log string
}

func supervise(t *testing.T, policy engine.Policy, child childprocess.Config) supervised {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	cfg := engine.DefaultConfig()
	cfg.Slog, cfg.ErrorDelay, cfg.MaxDelay = slog.New(slog.NewTextHandler(log, nil)), time.Hour, time.Hour
	e, err := engine.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { e.Kill(); _ = e.Wait(); _ = log.Close() })
	manifold := policy.Decorate(childprocess.Manifold(engine.Fixed(child)))
	if err := e.InstallAll(dependency.Manifolds{"child": manifold}); err != nil {
		t.Fatal(err)
	}
	return supervised{e, t, log.Name()}
}

func shell(script string) childprocess.Config {
	return childprocess.Config{Command: []string{"sh", "-c", script}}
}

func (s supervised) waitForLog(want string) {
	s.t.Helper()
	for tick, timeout := time.Tick(5*time.Millisecond), time.After(time.Minute); ; {
		log, _ := os.ReadFile(s.log)
		if strings.Contains(string(log), want) {
			return
		}
		select {
		case <-tick:
		case <-timeout:
			s.t.Fatalf("the log lacks %q:\n%s", want, log)
		}
	}
}

func (s supervised) stop() error {
	s.Kill()
	if err := s.Wait(); err != nil {
		s.t.Fatal(err)
	}
	return s.StopError()
}

func TestOutputGoesToTheLog(t *testing.T) {
	cfg := shell(`echo "$GREETING from ${PWD##*/}"; printf 'no newline' >&2; exit 3`)
	cfg.Dir, cfg.Env = t.TempDir(), []string{"GREETING=hello"}
	s := supervise(t, engine.Policy{}, cfg)
	s.waitForLog(`manifold=child stream=stdout line="hello from ` + filepath.Base(cfg.Dir))
	s.waitForLog(`stream=stderr line="no newline"`)
	s.waitForLog("sh: exit status 3")
}

func TestProgramHasItsOwnGroupAndGetsTerm(t *testing.T) {
	s := supervise(t, engine.Policy{}, shell(`trap 'echo leaving; exit' TERM; echo up; while :; do sleep 1; done`))
	s.waitForLog("line=up")
	if err := s.Await(t.Context(), "child"); err != nil {
		t.Fatal(err)
	}
	pid, _ := s.Inspect(context.Background()).Manifolds["child"].Report["pid"].(int)
	if group, err := syscall.Getpgid(pid); err != nil || group != pid {
		t.Errorf("process %d is in group %d (error %v)", pid, group, err)
	}
	if err := s.stop(); err != nil {
		t.Error(err)
	}
	s.waitForLog("line=leaving")
}

func TestProgramThatIgnoresTermIsKilled(t *testing.T) {
	s := supervise(t, engine.Policy{StopTimeout: 200 * time.Millisecond}, shell(`trap '' TERM; echo up; sleep 600`))
	s.waitForLog("line=up")
	if err := s.stop(); err == nil || !strings.Contains(err.Error(), "did not stop on TERM, and was killed") {
		t.Errorf("got %v", err)
	}
}

func TestWhatTheProgramLeavesBehindIsEnded(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	cfg := shell(`exec 3>"$FIFO"; sleep 600 >/dev/null 2>&1 &`)
	cfg.Env = []string{"FIFO=" + fifo}
	supervise(t, engine.Policy{}, cfg)

	held, err := os.Open(fifo)
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	_ = held.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := io.ReadAll(held); err != nil { // it ends when the last writer has gone
		t.Errorf("the background process is still running: %v", err)
	}
}

func TestProgramThatCannotRun(t *testing.T) {
	supervise(t, engine.Policy{}, childprocess.Config{}).waitForLog("Command is empty")
	supervise(t, engine.Policy{}, childprocess.Config{Command: []string{"/no/such"}}).waitForLog("cannot run /no/such")
}

func TestErrorSaysWhenOnlyAGrandchildIgnoresTerm(t *testing.T) {
	script := shell(`(trap '' TERM; echo up; sleep 600) & wait`)
	s := supervise(t, engine.Policy{StopTimeout: 2 * time.Second}, script)
	s.waitForLog("line=up")
	if err := s.stop(); err == nil || !strings.Contains(err.Error(), "a process that it started did not stop") {
		t.Errorf("got %v", err)
	}
}
