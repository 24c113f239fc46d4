package e2e_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

// workload calls juju-exec from outside any hook.
type workload struct {
	*e2etest.Controller
	t    *testing.T
	path string
}

func (w workload) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(w.t.Context(), w.path, args...)
	cmd.Dir, cmd.Env = w.Scratch, w.Env()
	return cmd
}

// want checks the exit code, and a part of the output.
func (w workload) want(code int, part string, args ...string) {
	w.t.Helper()
	cmd := w.command(args...)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code || !strings.Contains(string(output), part) {
		w.t.Fatalf("juju-exec %q: want the exit code %d and %q, got %v and:\n%s", args, code, part, err, output)
	}
}

func (w workload) start(args ...string) *exec.Cmd {
	cmd := w.command(args...)
	must(w.t, cmd.Start())
	return cmd
}

func TestJujuExec(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t)
	c.Do("deploy", c.Charm("web", "requires: {store: sql}", `case $hook in
		start) command -v juju-exec >"$scratch/path"; juju-exec true 2>"$scratch/refusal" || true
			env -u JUJU_CONTEXT_ID juju-exec status-set active 'after start' >/dev/null 2>&1 & ;;
		slow) status-set active "$WORD"; pause "$WORD"; state-set "$WORD=done" ;;
		esac`))
	wantText(t, c.Read("refusal"), "from within a hook")
	awaitOutput(t, c, []string{"status"}, "after start")
	w := workload{c, t, c.Read("path")}

	w.want(7, "out\nweb/0 charm\n", `echo out; echo $JUJU_UNIT_NAME "${PWD##*/}"; exit 7`)
	w.want(0, "err", "echo err >&2")
	output, err := w.command("head -c 3000000 /dev/zero; echo noise >&2").Output()
	must(t, err)
	wantEqual(t, "the size of the output", len(output), 3000000)
	w.want(0, "--force-remote-unit", "--help")
	w.want(1, `unit "db/0" not found on this machine, which has web/0`, "db/0", "true")

	c.Run("deploy", c.Charm("db", "provides: {sql: sql}", ""), "--to", "0")
	c.Do("integrate", "web", "db")
	w.want(1, "has several: db/0, web/0", "true")
	w.want(0, "name: db", "web/0", "cat ../../unit-db-0/charm/metadata.yaml")

	id := c.Exec("web/0", "relation-ids store")
	const show = `echo "$JUJU_RELATION_ID $JUJU_REMOTE_APP [$JUJU_REMOTE_UNIT]"`
	w.want(0, id+" db [db/0]", "unit-web-0", "-r", id, show)
	w.want(0, id+" db []", "-u", "web/0", "--relation", id, "--remote-app", "db", show)
	w.want(0, id+" db [db/7]", "-u", "web/0", "-r", id, "--remote-unit", "db/7", "--force-remote-unit", show)
	w.want(1, "db/7 is not in relation", "-u", "web/0", "-r", id, "--remote-unit", "db/7", show)
	w.want(1, `not with "pg"`, "-u", "web/0", "-r", id, "--remote-app", "pg", show)
	w.want(1, "no relation with the id 99", "-u", "web/0", "-r", "99", show)
	w.want(1, "has refused what the command wrote", "-r", id, "web/0",
		`printf '{"big": "%03000000d"}' 0 | relation-set --file -`)
	c.Hooks("db/0")
	w.want(0, "", "-r", id, "web/0", "relation-set", "word=two words")
	c.Wait()
	c.WantHooks("db/0", "sql-relation-changed web/0")

	// A command outlives its caller. Meanwhile it holds the machine lock.
	slow := func(word string) *exec.Cmd {
		cmd := w.start("-u", "web/0", "JUJU_DISPATCH_PATH=hooks/slow", "WORD="+word, "./dispatch")
		c.AwaitPause(word)
		return cmd
	}
	caller := slow("first")
	must(t, caller.Process.Kill())
	_ = caller.Wait() // it was killed
	queued := w.start("--no-context", "test -e first")
	awaitOutput(t, c, []string{"status"}, "first", "executing")
	c.Touch("first")
	must(t, queued.Wait())
	w.want(0, "done", "web/0", "state-get first")
	w.want(3, "", "--no-context", "! command -v state-get && exit 3")

	// A command that dies with the agent is not repeated, and one that had not started waits for the next agent.
	caller = slow("second")
	queued = w.start("web/0", `test -z "$(state-get second)"`)
	c.Kill("machine-0")
	wantEqual(t, "the first caller's end", fmt.Sprint(caller.Wait()), "exit status 1")
	must(t, queued.Wait())
	c.Wait()

	c.Hooks("web/0")
	w.want(0, "", "web/0", "juju-reboot")
	c.Wait()
	c.WantHooks("web/0", "start")
}
