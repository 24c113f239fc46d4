package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

func TestMachineCommands(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t)
	c.Run("set-model-constraints", "mem=1G", "cores=1")
	c.Do("add-machine", "-n", "2", "--constraints", "cores=2")
	c.Do("deploy", c.Charm("app", "", ""), "--to", "1", "--constraints", "root-disk=2G")
	c.Run("expose", "app", "--to-cidrs", "10.0.0.0/8")
	status := c.Run("status", "--format", "json")
	for _, want := range []string{
		`"constraints":"cores=2 mem=1024M"`,
		`"exposed":true,"exposed-endpoints":{"":{"expose-to-cidrs":["10.0.0.0/8"]}}`,
	} {
		if !strings.Contains(status, want) {
			t.Errorf("there is no %s in %s", want, status)
		}
	}
	got := c.Run("constraints", "app") + c.Run("model-constraints", "--format", "json")
	if !slices.Equal(strings.Fields(got), []string{"root-disk=2048M", `{"cores":1,"mem":1024}`}) {
		t.Errorf("the constraints are %s", got)
	}
	c.Refuse("containers inside machines are not supported", "add-machine", "lxd:0")
	c.Refuse("--to-cidrs is empty", "expose", "app", "--to-cidrs", "")
	c.Refuse("not in an error state", "retry-provisioning", "0")
	c.Refuse("use --force", "deploy",
		c.Charm("greedy", "", "", e2etest.Files{"lxd-profile.yaml": "config: {limits.cpu: '9'}"}))
	c.Refuse(`machine 1 has unit "app/0" assigned`, "remove-machine", "1")
	c.Run("remove-machine", "0")
	c.Do("remove-machine", "1", "--force")
	if s := c.Status(); len(s.Machines)+len(s.Applications["app"].Units) > 0 {
		t.Errorf("left: %+v", s)
	}
}

func TestACrashBeforeTheInstanceIsRecorded(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t)
	fault := e2etest.Wrench(t, c.Agent("controller").DataDir, "record-instance", "crash")
	c.Run("deploy", c.Charm("app", "", ""))
	fault.AwaitReached()
	c.Wait()
	c.WantHooks("app/0", "install", "leader-elected", "config-changed", "start")
}

func TestAVanishedInstanceIsReplaced(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t)
	c.Run("deploy", c.Charm("db", "provides: {sql: sql}", ""))
	c.Run("deploy", c.Charm("web", "requires: {sql: sql}", ""))
	c.Run("deploy", c.Charm("log", "subordinate: true\nrequires: {host: {interface: juju-info, scope: container}}", ""))
	c.Run("integrate", "db", "web")
	c.Do("integrate", "db", "log")
	for _, unit := range []string{"db/0", "web/0", "log/0"} {
		c.Hooks(unit)
	}

	out, err := c.Command(t.Context(), "plenumd", "destroy",
		"--data-dir", c.Agent("machine-0").DataDir).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	c.Do("model-config", "update-status-hook-interval=6m") // which spares the test the minute until the next pass
	for unit, want := range map[string][]string{
		"db/0":  {"install", "start", "sql-relation-joined web/0"},
		"log/0": {"install", "start"}, "web/0": {"sql-relation-changed db/0"},
	} {
		hooks := c.Hooks(unit)
		for _, hook := range want {
			if !slices.Contains(hooks, hook) {
				t.Errorf("%s did not run %s: %q", unit, hook, hooks)
			}
		}
	}
	if status := c.Run("status"); !strings.Contains(status, "replaces the instance machine-0, which vanished") {
		t.Errorf("status does not say why:\n%s", status)
	}
}

func TestExecOnMachines(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t)
	c.Do("add-machine", "-n", "2")
	type results struct{ Stdout string }
	type task struct {
		Machine string
		Results results
	}
	ran := e2etest.JSON[map[string]task](c, "exec", "--machine", "0,1", "echo ${PWD##*/} ${JUJU_UNIT_NAME:-}")
	for _, id := range []string{"0", "1"} {
		wantEqual(t, "the task", ran[id], task{id, results{"machine-" + id + "\n"}})
	}
	c.Refuse("task failed on machine 1: return code 7", "exec", "--machine", "1", "exit 7")
	c.Refuse(`machine "9" not found`, "exec", "--machine", "9", "true")
	c.Refuse("timed out", "exec", "--machine", "0", "--wait", "100ms", "sleep 9999")
	c.Refuse("agent stopped while it was running", "exec", "--machine", "0",
		fmt.Sprintf("echo ran >>'%s/once'; kill -9 $PPID", c.Scratch))
	wantEqual(t, "what a command that was cut short has written", c.Read("once"), "ran")

	ended := make(chan error, 1)
	go func() {
		_, err := c.Try("exec", "--machine", "1", fmt.Sprintf("touch '%s/long.reached'; sleep 9999", c.Scratch))
		ended <- err
	}()
	c.AwaitPause("long")
	c.Do("remove-machine", "1")
	wantFailure(t, <-ended, "the machine was removed")
}
