package hook_test

import (
	"context"
	"encoding/json"
	"errors"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/hook"
	"github.com/plenum-agents/plenum/internal/hook/hooktest"
)

// fakeTools are tools that borrow real names: state-get prints the JSON that it is
// given, and state-set the file.
var fakeTools = hook.Tools{
	"state-get": func(_ context.Context, call *hook.Call) error {
		args, err := call.Parse("JSON")
		if err != nil {
			return err
		}
		return call.Print(json.RawMessage(args[0]))
	},
	"state-set": func(_ context.Context, call *hook.Call) error {
		args, err := call.Parse("FILE")
		if err != nil {
			return err
		}
		data, err := call.ReadFile(args[0])
		return errors.Join(err, call.Print(string(data)))
	},
	"is-leader": func(context.Context, *hook.Call) error { panic("bug") },
}

func TestToolCalls(t *testing.T) {
	r := hooktest.Runner(t, nil)
	for command, want := range map[string]string{
		`state-get '"text"'; state-get true; state-get 1.50`:            "text\nTrue\n1.50\n",
		`state-get null; state-get '""'; state-get []; state-get {}`:    "{}\n",
		`state-get '["a", "b"]'; state-get '[1]'`:                       "a\nb\n- 1\n",
		`state-get '{"a": {"n": 9007199254740993, "s": "1"}}'`:          "a:\n  \"n\": 9007199254740993\n  s: \"1\"\n",
		`state-get --format json '"<&>"'; state-get true --format=yaml`: "\"<&>\"\ntrue\n",
		`state-get -- -1`: "-1\n",
		`mkdir sub; cd sub; state-get -o out 1; echo then; cat out`:      "then\n1\n",
		`echo text >in; state-set in; echo piped | state-set /dev/stdin`: "text\npiped\n",
		`echo kept | { state-get 1; cat; }`:                              "1\nkept\n",
		`for i in 1 2 3; do state-get $i; done | state-set -`:            "1\n2\n3\n",
		`state-get --help | head -1`:                                     "usage: state-get [options] JSON\n",

		`state-get; echo $?`:         "ERROR no JSON specified; usage: state-get [options] JSON\n2\n",
		`state-get 1 2; echo $?`:     "ERROR too many arguments; usage: state-get [options] JSON\n2\n",
		`state-get --odd 1; echo $?`: "ERROR unknown flag: --odd\n2\n",
		`state-get --format xml 1; echo $?`: "ERROR invalid argument \"xml\" for \"--format\" flag: " +
			"expected smart, json or yaml\n2\n",
		`state-set absent; echo $?`:              "ERROR open absent: no such file or directory\n1\n",
		`state-get -o no/dir 1; echo $?`:         "ERROR open no/dir: no such file or directory\n1\n",
		`state-set /dev/zero; echo $?`:           "ERROR too much data for one hook tool call\n1\n",
		`config-get; echo $?`:                    "ERROR config-get is not available in this context\n1\n",
		`is-leader; state-get 1`:                 "ERROR is-leader failed in the agent: bug\n1\n",
		`JUJU_CONTEXT_ID=x state-get 1; echo $?`: "ERROR JUJU_CONTEXT_ID does not match the running hook\n1\n",
	} {
		t.Run(command, func(t *testing.T) {
			result := hooktest.Run(t, r, hook.Job{Command: "exec 2>&1; " + command, Tools: fakeTools})
			equal(t, string(result.Stdout), want)
		})
	}
}

func TestCallsRunOneAtATime(t *testing.T) {
	count := 0
	tools := hook.Tools{"state-set": func(context.Context, *hook.Call) error {
		seen := count
		runtime.Gosched()
		count = seen + 1
		return nil
	}}
	hooktest.Run(t, hooktest.Runner(t, nil), hook.Job{
		Command: "for i in $(seq 40); do state-set & done; wait", Tools: tools,
	})
	equal(t, count, 40)
}

func TestToolOutsideItsHook(t *testing.T) {
	r := hooktest.Runner(t, nil)
	stale := hooktest.Run(t, r, hook.Job{Command: "env | grep ^JUJU", Tools: fakeTools}).Stdout
	for want, env := range map[string][]string{"has ended": strings.Fields(string(stale)), "only in a hook": {}} {
		tool := exec.Command(filepath.Join(r.ToolsDir, "state-get"), "1")
		tool.Env = env
		output, err := tool.CombinedOutput()
		contains(t, err, "exit status 1")
		contains(t, output, want)
	}
}
