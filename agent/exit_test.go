package agent_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/engine"
)

// The test binary doubles as a program built on agent.Main.
func init() {
	mode := os.Getenv("PLENUM_TEST_MAIN")
	if mode == "" {
		return
	}
	graph := dependency.Manifolds{
		"store": manifoldOf(func(ctx context.Context) error {
			<-ctx.Done()
			fmt.Println("store stopping")
			return nil
		}),
		"server": manifoldOf(func(ctx context.Context) error {
			fmt.Println("up")
			if mode == "fatal" {
				return &engine.FatalError{Err: errors.New("port taken"), ExitCode: 7}
			}
			<-ctx.Done()
			fmt.Println("server stopping")
			if mode == "deaf" {
				select {}
			}
			return nil
		}, "store"),
	}
	agent.Main(agent.Options{
		Name:      "demo",
		Dir:       os.Getenv("PLENUM_TEST_DIR"),
		Manifolds: func(agent.Env) dependency.Manifolds { return graph },
	})
}

type program struct {
	*exec.Cmd
	t      *testing.T
	stdout *bufio.Scanner
	stderr strings.Builder
}

func startProgram(t *testing.T, mode, dir string) *program {
	p := &program{Cmd: exec.CommandContext(t.Context(), os.Args[0]), t: t}
	p.Env = append(os.Environ(), "PLENUM_TEST_MAIN="+mode, "PLENUM_TEST_DIR="+dir)
	p.Stderr = &p.stderr
	stdout, err := p.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	p.stdout = bufio.NewScanner(stdout)
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	p.wantLine("up")
	return p
}

func (p *program) wantLine(want string) {
	p.t.Helper()
	p.stdout.Scan()
	if p.stdout.Text() != want {
		p.t.Fatalf("the program printed %q, want %q", p.stdout.Text(), want)
	}
}

func (p *program) signal(sig os.Signal) {
	p.t.Helper()
	if err := p.Process.Signal(sig); err != nil {
		p.t.Fatal(err)
	}
}

func (p *program) wantExit(code int) {
	p.t.Helper()
	if _ = p.Wait(); p.ProcessState.ExitCode() != code {
		p.t.Fatalf("the program ended with %v, want code %d:\n%s", p.ProcessState, code, &p.stderr)
	}
}

func TestSignalStopsInOrder(t *testing.T) {
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
		p := startProgram(t, "plain", t.TempDir())
		p.signal(sig)
		p.wantLine("server stopping")
		p.wantLine("store stopping")
		p.wantExit(0)
		if p.stderr.Len() > 0 {
			t.Errorf("an agent with a directory logged to stderr: %s", &p.stderr)
		}
	}
}

func TestSecondSignalExitsAtOnce(t *testing.T) {
	dir := t.TempDir()
	p := startProgram(t, "deaf", dir)
	p.signal(syscall.SIGTERM)
	p.wantLine("server stopping")
	p.signal(syscall.SIGINT)
	p.wantExit(130)
	wantInFile(t, filepath.Join(dir, "crash", "stacks.txt"), `"manifold":"server"`)
	wantAbsent(t, filepath.Join(dir, "agent.json"))
}

func TestMainPrintsTheRootCause(t *testing.T) {
	p := startProgram(t, "fatal", "")
	p.wantExit(7)
	got := p.stderr.String()
	if !strings.HasSuffix(got, "\ndemo: manifold \"server\": port taken\n") || !strings.Contains(got, "agent.sock") {
		t.Errorf("stderr:\n%s", got)
	}
}

func TestKilledAgent(t *testing.T) {
	dir := t.TempDir()
	var info introspect.Info
	for range 2 { // the second starts over what the first left
		p := startProgram(t, "plain", dir)
		var err error
		if info, err = introspect.Find(dir); err != nil || info.PID != p.Process.Pid {
			t.Fatalf("Find: %+v, %v", info, err)
		}
		if err := introspect.Cleanup(dir); err == nil {
			t.Error("Cleanup did not refuse a running agent")
		}
		p.signal(syscall.SIGKILL)
		p.wantExit(-1)
		if _, err := introspect.Find(dir); !errors.Is(err, introspect.ErrNotRunning) {
			t.Errorf("Find after a kill: %v", err)
		}
	}

	t.Setenv("TMPDIR", t.TempDir()) // whoever cleans up has another environment
	if err := introspect.Cleanup(dir); err != nil {
		t.Fatal(err)
	}
	wantAbsent(t, filepath.Dir(info.Socket))
	wantAbsent(t, filepath.Join(dir, "agent.json"))
}
