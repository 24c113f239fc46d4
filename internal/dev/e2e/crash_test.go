package e2e_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/dev/seed"
	"github.com/plenum-agents/plenum/internal/host/process"
)

var stepOption = e2etest.Files{"config.yaml": "options: {step: {type: int, default: 0}}"}

// noRetries leaves a failed hook failed, so that the test decides when it runs again.
const noRetries = "automatically-retry-hooks=false"

func identify(t *testing.T, pid string) process.ID {
	t.Helper()
	n, _ := strconv.Atoi(pid)
	id, err := process.Identify(n)
	if err != nil {
		t.Fatal(err)
	}
	return id
}

func TestAgentKilledInsideAHook(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t, noRetries)
	c.Do("deploy", c.Charm("app", "", `
		[ $hook = config-changed ] && [ "$(config-get step)" = 1 ] || exit 0
		state-set written=yes
		open-port 80
		[ -e "$scratch/go" ] || { sleep 1000 & echo $! >"$scratch/child"; }
		pause go`, stepOption))
	c.Hooks("app/0")

	c.Run("config", "app", "step=1")
	c.AwaitPause("go")
	child := identify(t, c.Read("child"))
	c.Kill("machine-0")
	c.Refuse("the agent ended while the hook was running", "wait")
	wantEqual(t, "whether the hook's child still runs", child.Running(), false)
	wantEqual(t, "what was written", c.Exec("app/0", "state-get written; opened-ports"), "")

	c.Touch("go")
	c.Do("resolved", "app/0")
	c.WantHooks("app/0", "config-changed", "config-changed")
	wantEqual(t, "what was written", c.Exec("app/0", "state-get written; opened-ports"), "yes\n80/tcp")
}

// Each step is counted in the charm's state and opens a port, in one commit. A hook
// that ran again after it was recorded would count twice, and half a commit would
// leave the two apart.
func TestAgentKilledAtAnyPoint(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t, noRetries)
	c.Do("deploy", c.Charm("app", "", `
		[ $hook = config-changed ] || exit 0
		step=$(config-get step)
		state-set steps="$(state-get steps)$step,"
		open-port $((1000 + step))`, stepOption))

	// The kills are spread over the time that a step takes here.
	began := time.Now()
	c.Do("config", "app", "step=1")
	span, random := time.Since(began), seed.Rand(t)

	const steps = 12
	want := "0,1,"
	for step := 2; step <= steps; step++ {
		victim := identify(t, strconv.Itoa(c.Agent("machine-0").PID))
		killer := time.AfterFunc(time.Duration(random.Int64N(int64(span))),
			func() { _ = victim.Signal(syscall.SIGKILL) })
		c.Run("config", "app", fmt.Sprint("step=", step))
		if err := victim.Wait(t.Context()); err != nil || killer.Stop() {
			t.Fatal("the agent ended before it was killed", err)
		}
		if _, err := c.Try("wait"); err != nil {
			c.Do("resolved", "app/0")
		}
		want += fmt.Sprint(step, ",")
		wantEqual(t, "the steps", c.Exec("app/0", "state-get steps"), want)
		wantEqual(t, "the number of ports", len(c.Unit("app/0").Ports), step+1)
	}
}

func TestControllerRestartIsNoHookError(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t, "--config", noRetries)
	c.Do("deploy", c.Charm("app", "", `
		[ $hook = config-changed ] || exit 0
		step=$(config-get step)
		state-set step=$step
		[ $step = 0 ] || pause step$step
		[ $step != 2 ] || status-set active`, stepOption))
	c.Hooks("app/0")
	interrupt := func(step, meanwhile string) {
		c.Run("config", "app", "step="+step)
		c.AwaitPause("step" + step)
		resume := c.KillUntil("controller")
		awaitOutput(t, c, []string{"engine", "why", "app/0", "uniter"}, "uniter is stopping")
		c.Touch("step" + step)
		awaitOutput(t, c, []string{"engine", "why", "app/0", "uniter"}, meanwhile)
		resume()
		c.Wait()
		wantEqual(t, "the committed step", c.Exec("app/0", "state-get step"), step)
	}

	interrupt("1", "uniter is waiting") // it ends well while the controller is away, and is committed later
	c.WantHooks("app/0", "config-changed")
	interrupt("2", "waiting for the controller") // a tool waits, so the hook does not have to run again
	c.WantHooks("app/0", "config-changed")
	if log := c.Run("show-status-log", "app/0"); strings.Contains(log, "error") {
		t.Fatal(log)
	}
}

func TestStoppingAgentLetsItsHookFinish(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t, noRetries)
	c.Run("deploy", c.Charm("app", "", `[ $hook != install ] || { pause go; status-set active done; }`))
	c.AwaitPause("go")
	c.Run("engine", "bounce", "app/0", "api-caller")
	c.Touch("go")
	c.Wait()
	c.WantHooks("app/0", "install", "leader-elected", "config-changed", "start")
	wantEqual(t, "the status", c.Unit("app/0").Workload.Message, "done")
}

func TestActionCutShortFailsOnce(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t, noRetries)
	c.Do("deploy", c.Charm("app", "", `[ $hook != slow ] || pause never`, e2etest.Files{"actions.yaml": "slow: {}"}))
	c.Hooks("app/0")

	ended := make(chan string)
	go func() { ended <- fmt.Sprint(c.Try("run", "app/0", "slow", "--wait", "2m")) }()
	c.AwaitPause("never")
	c.Kill("machine-0")
	wantText(t, <-ended, "action terminated")
	c.Wait()
	c.WantHooks("app/0", "slow")
}

func TestRebootRestartsOnlyTheAgent(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t, noRetries)
	c.Do("deploy", c.Charm("app", "", `
		[ $hook = config-changed ] || exit 0
		case $(config-get step) in
		1) juju-reboot ;;
		2) [ -e "$scratch/rebooted" ] || { touch "$scratch/rebooted"; juju-reboot --now; exit 1; } ;;
		esac`, stepOption))
	c.Hooks("app/0")

	for step, want := range [][]string{{"config-changed", "start"}, {"config-changed", "start", "config-changed"}} {
		before := c.Agent("machine-0").PID
		c.Do("config", "app", fmt.Sprint("step=", step+1))
		if got := c.Hooks("app/0"); !slices.Equal(got, want) || c.Agent("machine-0").PID == before {
			t.Fatalf("step %d ran %q, want %q in a new agent", step+1, got, want)
		}
	}
}

func TestUnitAgentOnItsOwn(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t)
	c.Do("deploy", greeter)
	dir := c.Agent("machine-0").DataDir + "/units/unit-greeter-0"
	if output, err := c.Command(t.Context(), "plenumd", "unit", "--data-dir", dir).CombinedOutput(); err == nil {
		t.Fatalf("a second agent ran beside the machine's: %s", output)
	}

	resume := c.KillUntil("machine-0")
	defer resume()
	alone := c.Command(t.Context(), "plenumd", "unit", "--data-dir", dir)
	if err := alone.Start(); err != nil {
		t.Fatal(err)
	}
	c.Run("config", "greeter", "greeting=alone")
	awaitOutput(t, c, []string{"status"}, "alone from greeter/0")
	output, err := c.Command(t.Context(), "plenumd", "engine", "why",
		"greeter/0", "uniter", "--data-dir", dir).CombinedOutput()
	wantText(t, fmt.Sprint(string(output), err), "uniter is started")

	c.Run("remove-unit", "greeter/0", "--no-prompt")
	_ = alone.Wait()
	wantEqual(t, "its exit code", alone.ProcessState.ExitCode(), agent.ExitTerminate)
}
