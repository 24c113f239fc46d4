package hook_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/internal/hook"
	"github.com/plenum-agents/plenum/internal/hook/hooktest"
	"github.com/plenum-agents/plenum/internal/host/process"
)

const sh = "#!/bin/sh\n"

type files = map[string]string

func TestMain(m *testing.M) { hooktest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func contains(t *testing.T, got any, want string) {
	t.Helper()
	if text := fmt.Sprintf("%s", got); !strings.Contains(text, want) {
		t.Errorf("got %q, want %q in it", text, want)
	}
}

// record returns what gives the runner's log so far, as sorted "LEVEL module text".
func record(t *testing.T, r *hook.Runner) func() []string {
	var writer loggo.TestWriter
	must(t, r.Logging.AddWriter("test", &writer))
	return func() (lines []string) {
		for _, entry := range writer.Log() {
			lines = append(lines, fmt.Sprint(entry.Level, " ", entry.Module, " ", entry.Message))
		}
		slices.Sort(lines)
		return lines
	}
}

func identify(t *testing.T, pid string) process.ID {
	n, _ := strconv.Atoi(strings.TrimSpace(pid))
	id, err := process.Identify(n)
	if err != nil {
		t.Error(err)
	}
	t.Cleanup(func() { must(t, id.Signal(syscall.SIGKILL)) })
	return id
}

func TestWhatRuns(t *testing.T) {
	const say = sh + `echo "${0#$PWD/} $JUJU_DISPATCH_PATH [$JUJU_HOOK_NAME] $#"`
	plain := files{"hooks/start": say, "actions/start": say}
	dispatching := files{"dispatch": say, "hooks/start": say}
	for _, test := range []struct {
		charm files
		job   hook.Job
		want  string // empty if it is missing
	}{
		{plain, hook.Job{Hook: "start"}, "hooks/start hooks/start [start] 0\n"},
		{plain, hook.Job{Action: "start"}, "actions/start actions/start [] 0\n"},
		{plain, hook.Job{Hook: "stop"}, ""},
		{nil, hook.Job{Action: "stop"}, ""},
		{dispatching, hook.Job{Hook: "start"}, "dispatch hooks/start [start] 0\n"},
		{dispatching, hook.Job{Action: "backup"}, "dispatch actions/backup [] 0\n"},
		{dispatching, hook.Job{Command: `echo * ${JUJU_DISPATCH_PATH-unset}`}, "dispatch hooks unset\n"},
	} {
		result := hooktest.Run(t, hooktest.Runner(t, test.charm), test.job)
		equal(t, string(result.Stdout), test.want)
		equal(t, result.Missing, test.want == "")
	}
}

func TestEnvironmentIsFresh(t *testing.T) {
	t.Setenv("OPERATOR_DISPATCH", "1")
	t.Setenv("HOME", "/home/agent")
	r := hooktest.Runner(t, files{"dispatch": sh + "env"})
	env := hooktest.Run(t, r, hook.Job{Hook: "install", Env: []string{"EXTRA=a b"}}).Stdout
	for _, want := range []string{
		"EXTRA=a b", "HOME=/home/agent", "JUJU_UNIT_NAME=app/0", "JUJU_VERSION=3.6.0",
		"JUJU_CHARM_DIR=" + r.CharmDir, "PATH=" + r.ToolsDir + ":" + os.Getenv("PATH"),
	} {
		contains(t, env, want+"\n")
	}
	if strings.Contains(string(env), "OPERATOR_DISPATCH") {
		t.Error("the agent's environment leaked into the hook")
	}
}

func TestFailuresOfTheCharm(t *testing.T) {
	r := hooktest.Runner(t, files{
		"hooks/exits": sh + "echo oops >&2; exit 3", "hooks/killed": sh + "kill -TERM $$",
		"hooks/interpreter": "#!/no/such\n", "hooks/text": "echo", "hooks/mode": sh,
	})
	must(t, os.Chmod(filepath.Join(r.CharmDir, "hooks/mode"), 0o644))
	must(t, os.Symlink("nowhere", filepath.Join(r.CharmDir, "hooks/link")))
	for _, test := range []struct {
		hook   string
		code   int
		stderr string
	}{
		{"exits", 3, "oops\n"},
		{"killed", 143, "killed hook ended by signal: terminated"},
		{"interpreter", 126, "hooks/interpreter: the interpreter on its #! line does not exist"},
		{"text", 126, "no #! line"},
		{"mode", 126, "permission denied"},
		{"link", 126, "link to a file that does not exist"},
	} {
		result := hooktest.Run(t, r, hook.Job{Hook: test.hook})
		equal(t, result.ExitCode, test.code)
		contains(t, result.Stderr, test.stderr)
	}
}

func TestFailuresOfTheAgent(t *testing.T) {
	for want, spoil := range map[string]func(*hook.Runner, *hook.Job){
		"exactly one":               func(_ *hook.Runner, j *hook.Job) { j.Action = "too" },
		"name is not valid":         func(_ *hook.Runner, j *hook.Job) { j.Hook = "../dispatch" },
		"no such file":              func(r *hook.Runner, _ *hook.Job) { r.CharmDir += "/gone" },
		"cannot use the hook tools": func(r *hook.Runner, _ *hook.Job) { r.Binary += "-gone" },
	} {
		r, job := hooktest.Runner(t, files{"dispatch": sh}), hook.Job{Hook: "install"}
		spoil(r, &job)
		_, err := r.Run(t.Context(), job)
		contains(t, err, want)
	}
}

func TestOutputIsLoggedByLine(t *testing.T) {
	r := hooktest.Runner(t, files{
		"dispatch": sh + `printf 'a 100%%\nb'; echo c >&2; juju-log -l warn -- -d e; juju-log -l odd f`,
	})
	logged := record(t, r)
	hooktest.Run(t, r, hook.Job{Hook: "install", Tools: hook.Tools{"juju-log": hook.NewLog(r.Logging, r.Unit).Tool}})
	hooktest.Run(t, r, hook.Job{Command: "echo secret"})
	equal(t, logged(), []string{
		"DEBUG unit.app/0.install a 100%", "DEBUG unit.app/0.install b", "INFO unit.app/0.juju-log f",
		"WARNING unit.app/0.install c", "WARNING unit.app/0.juju-log -d e",
	})
}

func TestOutputIsBounded(t *testing.T) {
	out := hooktest.Run(t, hooktest.Runner(t, nil), hook.Job{
		Command: `yes €€€ | tr -d '\n' | head -c 3000000; echo end`,
	}).Stdout
	if len(out) > 513<<10 || !utf8.Valid(out) || !strings.HasSuffix(string(out), "€end\n") {
		t.Errorf("got %d bytes, valid %v, ending %q", len(out), utf8.Valid(out), out[len(out)-9:])
	}
	contains(t, out[:50], "earlier bytes dropped")
}

func TestDaemonSurvivesAndMayWrite(t *testing.T) {
	r := hooktest.Runner(t, files{"dispatch": sh + `mkfifo go done
		(read x <go; head -c 1000000 /dev/zero && head -c 1000000 /dev/zero >&2; echo $? >done) &
		echo $!`})
	ctx, cancel := context.WithCancel(t.Context())
	result, err := r.Run(ctx, hook.Job{Hook: "start"})
	cancel()
	must(t, err)
	if !identify(t, string(result.Stdout)).Running() {
		t.Fatal("the daemon was killed")
	}
	must(t, os.WriteFile(filepath.Join(r.CharmDir, "go"), []byte("\n"), 0))
	status, err := os.ReadFile(filepath.Join(r.CharmDir, "done"))
	must(t, err)
	equal(t, string(status), "0\n")
}

func TestCancelKillsTheGroupBeforeAToolReturns(t *testing.T) {
	r := hooktest.Runner(t, files{"dispatch": sh + "sleep 600 & (state-get $!; touch went-on)"})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var child process.ID
	_, err := r.Run(ctx,
		hook.Job{Hook: "start", Tools: hook.Tools{"state-get": func(ctx context.Context, call *hook.Call) error {
			args, err := call.Parse("PID")
			child = identify(t, args[0])
			cancel()
			<-ctx.Done()
			return err
		}}})
	equal(t, errors.Is(err, context.Canceled), true)
	equal(t, child.Running(), false)
	if _, err := os.Stat(filepath.Join(r.CharmDir, "went-on")); err == nil {
		t.Error("the script went on")
	}
}

func TestStartedMayRefuse(t *testing.T) {
	var id process.ID
	refusal := errors.New("disk full")
	_, err := hooktest.Runner(t, nil).Run(t.Context(),
		hook.Job{Command: "sleep 600", Started: func(started process.ID) error {
			id = started
			equal(t, id.Running(), true)
			return refusal
		}})
	equal(t, errors.Is(err, refusal), true)
	equal(t, id.Running(), false)
}

func TestHookDiesWithItsAgent(t *testing.T) {
	if os.Getenv("BE_AGENT") != "" {
		hooktest.Run(t, hooktest.Runner(t, nil),
			hook.Job{Command: "exec sleep 600", Started: func(id process.ID) error {
				_, err := fmt.Println(id.PID)
				return err
			}})
		return
	}
	agent := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
	agent.Env = append(os.Environ(), "BE_AGENT=1", "TMPDIR="+t.TempDir())
	out, err := agent.StdoutPipe()
	must(t, err)
	must(t, agent.Start())
	pid, err := bufio.NewReader(out).ReadString('\n')
	must(t, err)
	id := identify(t, pid)
	must(t, agent.Process.Kill())
	contains(t, agent.Wait(), "killed")
	must(t, id.Wait(t.Context()))
}

func TestLinksAreRepaired(t *testing.T) {
	r := hooktest.Runner(t, nil)
	must(t, os.Mkdir(r.ToolsDir, 0o755))
	must(t, os.Symlink("/old/plenum-hook", filepath.Join(r.ToolsDir, "juju-log")))
	must(t, os.WriteFile(filepath.Join(r.ToolsDir, "is-leader"), nil, 0o644))
	result := hooktest.Run(t, r, hook.Job{Command: "readlink $(command -v juju-log is-leader secret-get)"})
	equal(t, string(result.Stdout), strings.Repeat(r.Binary+"\n", 3))

	for _, age := range []time.Duration{0, time.Hour} {
		must(t, os.Chtimes(r.ToolsDir, time.Time{}, time.Now().Add(-age)))
		hooktest.Run(t, r, hook.Job{Command: "rm $(command -v juju-log)"})
		result = hooktest.Run(t, r, hook.Job{Command: "readlink $(command -v juju-log)"})
		equal(t, string(result.Stdout), r.Binary+"\n")
	}
}
