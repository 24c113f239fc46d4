package enginecmd_test

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/inspect/enginecmd"
)

// These tests kill and crash a real agent: a copy of the test binary.
func TestMain(m *testing.M) {
	if dir := os.Getenv("RUN_AGENT_IN"); dir != "" {
		runAgent(dir)
	}
	m.Run()
}

// runAgent has a store that fails on USR1, fails fatally on HUP, and panics on a goroutine of its own on USR2.
func runAgent(dir string) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGHUP)
	store := func(ctx context.Context, _ int) error {
		select {
		case <-ctx.Done():
			return nil
		case sig := <-signals:
			switch sig {
			case syscall.SIGHUP:
				return engine.Fatal(errors.New("disk gone"))
			case syscall.SIGUSR2:
				go panic("corrupt index")
				select {}
			}
			return errors.New("disk full")
		}
	}
	agent.Main(agent.Options{
		Name: "machine-0", Dir: dir,
		Engine: func(cfg *engine.Config) { cfg.ErrorDelay, cfg.MaxDelay = time.Hour, time.Hour },
		Manifolds: func(agent.Env) dependency.Manifolds {
			unit := engine.Nested(engine.Fixed(dependency.Manifolds{"uniter": needing(idle)}))
			return dependency.Manifolds{"store": needing(store), "server": needing(idle, "store"), "unit": unit}
		},
	})
}

// process is a Locator of one agent, which may be down.
type process struct {
	t   *testing.T
	dir string
	cmd *exec.Cmd
}

func startProcess(t *testing.T, dir string) *process {
	p := &process{t: t, dir: dir, cmd: exec.CommandContext(t.Context(), os.Args[0])}
	p.cmd.Env = append(os.Environ(), "RUN_AGENT_IN="+dir)
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.cmd.Wait(); _ = introspect.Cleanup(dir) })
	p.waitFor("why machine-0", "Every manifold is started")
	p.waitFor("why machine-0 --at now", "Every manifold is started")
	return p
}

func (p *process) All(context.Context) ([]enginecmd.Target, error) {
	info, err := introspect.Find(p.dir)
	files := func(context.Context) (fs.FS, error) { return os.DirFS(p.dir), nil }
	return []enginecmd.Target{{Name: "machine-0", Socket: info.Socket, Down: err, Files: files}}, nil
}

func (p *process) Locate(ctx context.Context, name string) (enginecmd.Target, error) {
	if name != "machine-0" {
		return enginecmd.Target{}, fmt.Errorf("no agent %q", name)
	}
	all, err := p.All(ctx)
	return all[0], err
}

// run returns all that a command prints, and "ERROR" if it fails.
func (p *process) run(line string) string {
	var out strings.Builder
	cmd := enginecmd.New(p, enginecmd.Extras{})
	cmd.SetErr(&out)
	if err := execute(p.t.Context(), cmd, &out, line); err != nil {
		fmt.Fprintln(&out, "ERROR", err)
	}
	return out.String()
}

// want checks a command's output. It must succeed, unless a part begins with ERROR.
func (p *process) want(line string, parts ...string) {
	p.t.Helper()
	out, fails := p.run(line), false
	for _, part := range parts {
		fails = fails || strings.HasPrefix(part, "ERROR")
		if !strings.Contains(out, part) {
			p.t.Errorf("%s: want %q in:\n%s", line, part, out)
		}
	}
	if !fails && strings.Contains(out, "ERROR ") {
		p.t.Errorf("%s failed:\n%s", line, out)
	}
}

func (p *process) waitFor(line, want string) {
	p.t.Helper()
	for tick, timeout := time.Tick(10*time.Millisecond), time.After(time.Minute); ; {
		out := p.run(line)
		if strings.Contains(out, want) && !strings.Contains(out, "ERROR ") {
			return
		}
		select {
		case <-tick:
		case <-timeout:
			p.t.Fatalf("%s: want %q in:\n%s", line, want, out)
		}
	}
}

func (p *process) signal(sig syscall.Signal) { _ = p.cmd.Process.Signal(sig) }

func (p *process) read(pattern string) (text string) {
	paths, _ := filepath.Glob(filepath.Join(p.dir, pattern))
	for _, path := range paths {
		data, _ := os.ReadFile(path)
		text += string(data)
	}
	return text
}

func TestAfterKill(t *testing.T) {
	p := startProcess(t, t.TempDir())
	before := " --at " + time.Now().Format(time.RFC3339Nano)
	p.signal(syscall.SIGUSR1)
	p.waitFor("why machine-0 server --at now", "because store failed")
	p.signal(syscall.SIGKILL)
	_ = p.cmd.Wait()

	p.want("why machine-0 server", "as recorded at", "disk full", "ERROR the agent is not running")
	p.want("why machine-0 server"+before, "server is started")
	p.want("why --at now", "machine-0: store failed", "keeps down: server")
	p.want("why", "ERROR the agent is not running")
	p.want("graph --from "+p.dir, "backoff", "uniter")
	p.want("report --from "+p.dir+" store", "error: disk full")
	p.want("events --from "+p.dir, "server stopping (input store failed: disk full)")
	p.want("graph machine-0/unit --at now", "uniter")
	p.want("why machine-0 --at 1h", "ERROR machine-0: the flight recording begins only at")
	p.want("bounce --from "+p.dir+" store", "ERROR")
	p.want("stacks --from "+p.dir, "ERROR", "stacks are not recorded")
	p.want("why --from "+t.TempDir(), "ERROR", "there is no flight recording")

	dead := " --at " + time.Now().Format(time.RFC3339Nano)
	startProcess(t, p.dir).want("why machine-0"+dead, "was killed or crashed at some time between", "disk full")
}

func TestBugReport(t *testing.T) {
	p, file := startProcess(t, t.TempDir()), filepath.Join(t.TempDir(), "report.zip")
	if err := os.WriteFile(filepath.Join(p.dir, "agent.conf"), []byte("password"), 0o600); err != nil {
		t.Fatal(err)
	}
	before := " --at " + time.Now().Format(time.RFC3339Nano)
	p.signal(syscall.SIGUSR1)
	p.waitFor("why machine-0 --at now", "store failed")
	p.want("stacks machine-0 unit", `"manifold":"uniter"`, "blocked for under")
	p.want("bug-report machine-0 -o "+file, "Wrote")
	p.signal(syscall.SIGTERM)
	_ = p.cmd.Wait()

	archive, err := zip.OpenReader(file)
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	var names []string
	for _, entry := range archive.File {
		names = append(names, entry.Name)
	}
	const want = "about.txt events.jsonl metrics.txt report.json stacks.txt agent.log recording/000000001.jsonl"
	if got := strings.Join(names, " "); got != want {
		t.Errorf("the report has %s", got)
	}
	p.want("why --from "+file+" server", "disk full")
	p.want("why --from "+file+before, "Every manifold is started")
	p.want("stacks --from "+file+" unit", `"manifold":"uniter"`)
	p.want("why --from "+filepath.Join(p.dir, "agent.log"), "ERROR", "it is not a bug report")

	p.want("bug-report machine-0 -o "+file, "Wrote")
	p.want("why --from "+file, "the engine has been shut down")
}

func TestPanicOnAWorkersOwnGoroutine(t *testing.T) {
	p := startProcess(t, t.TempDir())
	p.signal(syscall.SIGUSR2)
	_ = p.cmd.Wait()
	p.want("why --from "+p.dir, "the agent crashed after", "panic: corrupt index")
	p.want("stacks --from "+p.dir, "runAgent")

	p = startProcess(t, p.dir)
	for _, file := range []string{"agent.log", "crash/stacks.txt", "crash/2*Z/about.txt"} {
		if !strings.Contains(p.read(file), "panic: corrupt index") {
			t.Errorf("%s lacks the panic:\n%s", file, p.read(file))
		}
	}
}

func TestFatalErrorIsDumpedWithTheWorkersStacks(t *testing.T) {
	dir := t.TempDir()
	var p *process
	for range 7 {
		p = startProcess(t, dir)
		p.signal(syscall.SIGHUP)
		_ = p.cmd.Wait()
	}
	p.want("stacks --from "+filepath.Join(dir, "crash")+" server", "enginecmd_test.idle")
	p.want("why --from "+dir, "store failed", "disk gone")
	if dumps := strings.Count(p.read("crash/2*Z/about.txt"), "disk gone"); dumps != 5 {
		t.Errorf("there are %d dumps", dumps)
	}
}
