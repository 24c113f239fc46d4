package process_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/plenum-agents/plenum/internal/host/process"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func identify(t *testing.T, pid int) process.ID {
	t.Helper()
	id, err := process.Identify(pid)
	must(t, err)
	t.Cleanup(func() { must(t, id.Signal(syscall.SIGKILL)) })
	return id
}

// start runs a script in a group of its own, and returns the processes whose pids it
// prints. The shell has a name that a careless reader of /proc would trip on.
func start(t *testing.T, script string, pids int) (shell process.ID, printed []process.ID) {
	t.Helper()
	name := filepath.Join(t.TempDir(), "a) Z 1 (b")
	must(t, os.Symlink("/bin/sh", name))
	cmd := exec.Command(name, "-c", script+"\nread never")
	cmd.Args[0], cmd.SysProcAttr = "sh", &syscall.SysProcAttr{Setpgid: true}
	_, err := cmd.StdinPipe()
	must(t, err)
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	shell = identify(t, cmd.Process.Pid)
	for range pids {
		var pid int
		_, err := fmt.Fscan(output, &pid)
		must(t, err)
		printed = append(printed, identify(t, pid))
	}
	return shell, printed
}

// family has a child in the shell's group, and then a grandchild in a session of its own.
const family = `sleep 600 & echo $!; (setsid sh -c 'echo $$; exec sleep 600' & wait) &`

func TestProcessHasEndedBeforeItIsReaped(t *testing.T) {
	shell, _ := start(t, "", 0)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := shell.Wait(cancelled); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled wait for a running process returned %v", err)
	}
	must(t, shell.Signal(syscall.SIGTERM))
	must(t, shell.Wait(t.Context()))
	must(t, shell.Signal(syscall.SIGTERM))
}

func TestReusedPIDIsLeftAlone(t *testing.T) {
	shell, others := start(t, family, 2)
	earlier, lastBoot := shell, shell
	earlier.Start--
	lastBoot.Boot = "another"
	for _, stale := range []process.ID{earlier, lastBoot} {
		must(t, errors.Join(stale.Signal(syscall.SIGKILL), stale.KillGroup(t.Context()),
			stale.KillDescendants(t.Context()), stale.Wait(t.Context())))
	}
	if !shell.Running() || !others[0].Running() || !others[1].Running() {
		t.Error("a process was killed by the identity of another")
	}
}

func TestKillGroupOutlastsItsLeader(t *testing.T) {
	shell, others := start(t, family, 2)
	must(t, errors.Join(shell.Signal(syscall.SIGKILL), shell.Wait(t.Context()), shell.KillGroup(t.Context())))
	if member, detached := others[0].Running(), others[1].Running(); member || !detached {
		t.Errorf("running: the group's member %v, the detached process %v", member, detached)
	}
}

func TestNoScriptInAKilledGroupSeesItsChildDie(t *testing.T) {
	wentOn := filepath.Join(t.TempDir(), "went-on")
	t.Setenv("WENT_ON", wentOn)
	shell, _ := start(t, `for _ in $(seq 50); do (sleep 600 & echo $!; wait; : >"$WENT_ON") & done`, 50)
	must(t, shell.KillGroup(t.Context()))
	if _, err := os.Stat(wentOn); err == nil {
		t.Error("a script went on")
	}
}

func TestKillDescendants(t *testing.T) {
	shell, others := start(t, family, 2)
	bystander, _ := start(t, "", 0)
	must(t, shell.KillDescendants(t.Context()))
	if !shell.Running() || !bystander.Running() || others[0].Running() {
		t.Error("KillDescendants killed the wrong processes")
	}
	must(t, others[1].Wait(t.Context())) // it has been killed, but once orphaned it is not waited for
}
