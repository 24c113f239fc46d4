package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

type shownTask struct {
	Status  string
	Results struct{ Size, Stdout string }
}

// inBackground queues one task, and returns its operation's ID and its own.
func inBackground(t *testing.T, c *e2etest.Controller, args ...string) (operation, task string) {
	t.Helper()
	output, err := c.Command(t.Context(), "plenum", append(args, "--background", "--format=json")...).CombinedOutput()
	must(t, err)
	if _, err := fmt.Sscanf(string(output), "Scheduled operation %s with task %s", &operation, &task); err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
	return operation, task
}

func TestTasksInTheBackground(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t)
	c.Do("deploy", c.Charm("db", "", `case $hook in
		slow) state-set half=done; (pause slow; touch "$scratch/survived") & wait ;;
		backup) action-set size=3 ;;
		esac`, e2etest.Files{"actions.yaml": "slow: {}\nbackup: {}"}))
	statusOf := func(task string) string { return e2etest.JSON[shownTask](c, "show-task", task, "--watch").Status }
	cancel := func(task string) string {
		return e2etest.JSON[map[string][]shownTask](c, "cancel-task", task)["actions"][0].Status
	}

	_, running := inBackground(t, c, "run", "db/0", "slow") // which holds the machine lock
	_, pending := inBackground(t, c, "run", "db/0", "backup")
	operation, last := inBackground(t, c, "run", "db/leader", "backup")
	c.AwaitPause("slow")
	wantEqual(t, "a parallel command", c.Run("exec", "--machine", "0", "--wait", "0", "echo up"), "up\n")
	_, locked := inBackground(t, c, "exec", "--machine", "0", "--parallel=false", "true")
	c.Refuse("timed out after 300ms", "show-task", locked, "--wait", "300ms")
	wantEqual(t, "the pending task", cancel(pending), "cancelled")
	wantEqual(t, "the running task", cancel(running), "aborting")
	wantEqual(t, "the running task", statusOf(running), "aborted")
	wantEqual(t, "the command that needs the lock", statusOf(locked), "completed")
	c.Touch("slow")

	shown := e2etest.JSON[struct {
		Summary string
		Tasks   map[string]shownTask
	}](c, "show-operation", operation, "--wait", "0")
	wantEqual(t, "the summary", shown.Summary, "backup run on unit-db-0")
	wantEqual(t, "the result", shown.Tasks[last].Results.Size, "3")
	wantEqual(t, "the finished task", cancel(last), "completed")
	wantEqual(t, "what the aborted task wrote", c.Run("exec", "--app", "db", "state-get half"), "")
	listed := e2etest.JSON[map[string]shownTask](c, "operations", "--apps", "db", "--actions", "backup")
	wantEqual(t, "the backups", fmt.Sprintf("%d %s", len(listed), listed[operation].Status), "2 completed")

	hang := fmt.Sprintf("touch '%s/long.reached'; sleep 9999", c.Scratch)
	_, command := inBackground(t, c, "exec", "--machine", "0", hang)
	c.AwaitPause("long")
	cancel(command)
	wantEqual(t, "the machine's command", statusOf(command), "aborted")
	if _, err := os.Stat(filepath.Join(c.Scratch, "survived")); err == nil {
		t.Error("a child of the aborted action kept running")
	}
}

func TestRemovalFlags(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t)
	c.Do("deploy", c.Charm("db", "", ""))
	wantEqual(t, "the preview", c.Run("remove-application", "db", "--dry-run"),
		"will remove application db\n- will remove unit db/0\n")
	wantEqual(t, "the preview", c.Run("remove-unit", "db/0", "--dry-run"), "will remove unit db/0\n")
	c.Refuse("has unit", "remove-machine", "0", "--dry-run")
	c.Refuse("--no-wait needs --force", "remove-unit", "db/0", "--no-wait")
	dir := strings.TrimSpace(c.Run("exec", "--machine", "0", "pwd"))
	wantEqual(t, "the unit", c.Exec("db/0", "echo here"), "here")

	c.Do("remove-machine", "0", "--force", "--no-wait", "--keep-instance")
	c.Do("add-machine") // by now the provisioner has seen the instance without its machine
	if _, err := os.Stat(filepath.Dir(filepath.Dir(dir))); err != nil {
		t.Errorf("the kept instance is gone: %v", err)
	}
	c.Refuse(`machine "0" not found`, "exec", "--machine", "0", "true")
}
