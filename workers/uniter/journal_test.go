package uniter_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/juju/loggo"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/machinelock"
	"github.com/plenum-agents/plenum/flags/fortress"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/hook/hooktest"
	"github.com/plenum-agents/plenum/internal/host/process"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
	"github.com/plenum-agents/plenum/workers/uniter"
)

func TestMain(m *testing.M) { hooktest.Main(m) }

// dispatch records each hook twice: at once in a file, and in the charm's state if the hook commits.
const dispatch = `#!/bin/sh
hook=${JUJU_DISPATCH_PATH##*/}
echo "$hook" >> runs
state-set "$hook=$(state-get "$hook")x"
`

// unit is app/0, whose uniter the test runs against a real controller.
type unit struct {
	*controllertest.Controller
	t     *testing.T
	agent *agent.Agent
}

func newUnit(t *testing.T, c *controllertest.Controller, dispatch string, files ...controllertest.Files) unit {
	u := unit{Controller: c.NewModel(t), t: t}
	u.Deploy("app", 1, append(files, controllertest.Files{"dispatch": dispatch})...)
	u.Change(func(t *state.Txn) error {
		_, err := t.ClaimLeadership("app/0", time.Minute)
		return err
	})
	u.agent = u.NewAgent("app/0")
	// A hook's tools log in by themselves if the connection is lost while the hook runs.
	if err := u.agent.Change(func(c *agent.Config) { c.Password = c.OldPassword }); err != nil {
		t.Fatal(err)
	}
	return u
}

func (unit) ClaimLeader(context.Context) (bool, error) { return true, nil }

func (u unit) journalPath() string { return filepath.Join(u.agent.Dir(), "journal.json") }

func (u unit) config(ctx context.Context) uniter.Config {
	return uniter.Config{
		API: u.Dial("app/0").Unit(), Agent: u.agent, Leadership: u, CharmDir: fortress.New(ctx),
		MachineLock: machinelock.New(u.agent.Dir()), HookBinary: hooktest.Runner(u.t, nil).Binary,
		Logging: loggo.NewContext(loggo.WARNING), Registerer: prometheus.NewRegistry(),
	}
}

// run runs one uniter until it fails, or has caught up and is idle or in error.
func (u unit) run() error {
	ctx, cancel := context.WithTimeout(u.t.Context(), time.Minute)
	defer cancel()
	cfg := u.config(ctx)
	ended := make(chan error, 1)
	go func() {
		defer cancel()
		ended <- uniter.Run(ctx, cfg)
	}()
	busy := u.Model.Await(ctx, func(v state.View) (bool, error) {
		idle, err := v.Started("app/0")
		return idle || len(v.Settlement(allConnected).Errors) > 0, err
	})
	cancel()
	if err := <-ended; busy != nil {
		return err
	}
	return nil
}

func allConnected(string) bool { return true }

// settle is run with the restart that follows a lost connection.
func (u unit) settle() {
	u.t.Helper()
	err := u.run()
	if errors.Is(err, api.ErrConnectionLost) {
		err = u.run()
	}
	if text, _ := os.ReadFile(u.journalPath()); err == nil && len(text) > 0 {
		// The last commit was made, but its reply was lost. Make the next uniter run until it has caught up.
		u.Change(func(t *state.Txn) error { return t.SetAgentStatus("app/0", api.Status{Code: api.StatusExecuting}) })
		err = u.run()
	}
	if err != nil {
		u.t.Fatal(err)
	}
	if text, err := os.ReadFile(u.journalPath()); len(text) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		u.t.Errorf("the journal still has %q (%v)", text, err)
	}
}

func read[T any](u unit, get func(state.View, string) (T, error), id string) T {
	u.t.Helper()
	value, err := state.Read(u.Model, func(v state.View) (T, error) { return get(v, id) })
	if err != nil {
		u.t.Fatal(err)
	}
	return value
}

func (u unit) committed() api.Settings { return read(u, state.View.CharmState, "app/0") }

// atEveryStep breaks the uniter's connection at each of its writes in turn. The uniter recovers from that as it would
// from being killed.
func atEveryStep(t *testing.T, dispatch string, test func(unit, *controllertest.Fault)) {
	t.Parallel()
	c := controllertest.New(t)
	controllertest.AtEveryStep(t, func(t *testing.T, f *controllertest.Fault) { test(newUnit(t, c, dispatch), f) })
}

func TestEachHookRunsAndCommitsOnce(t *testing.T) {
	atEveryStep(t, dispatch, func(u unit, fault *controllertest.Fault) {
		u.Inject(fault)
		u.settle()
		workertest.Want(u.t, "the hooks that ran", workertest.Lines(u.t, u.agent, "runs"),
			[]string{"install", "leader-elected", "config-changed", "start"})
		workertest.Want(u.t, "the hooks that committed", u.committed(),
			api.Settings{"install": "x", "leader-elected": "x", "config-changed": "x", "start": "x"})
	})
}

func TestFailedHookRunsOnceAndCommitsOnlyItsFailure(t *testing.T) {
	atEveryStep(t, dispatch+"exit 1\n", func(u unit, fault *controllertest.Fault) {
		u.Inject(fault)
		u.settle()
		workertest.Want(u.t, "the hooks that ran", workertest.Lines(u.t, u.agent, "runs"), []string{"install"})
		workertest.Want(u.t, "the hooks that committed", u.committed(), nil)
		workertest.Want(u.t, "in error", read(u, state.View.Progress, "app/0").Failed, true)
	})
}

func TestActionRunsAtMostOnceAndSaysWhetherItDid(t *testing.T) {
	atEveryStep(t, "#!/bin/sh\n", func(u unit, fault *controllertest.Fault) {
		u.settle()
		var id string
		u.Change(func(t *state.Txn) (err error) {
			id, err = t.EnqueueCommand("app/0", "echo ran >> runs; state-set key=value", 0)
			return err
		})
		u.Inject(fault)
		u.settle()
		got := fmt.Sprint(read(u, state.View.Action, id).Status, " ", workertest.Lines(u.t, u.agent, "runs"),
			u.committed())
		if got != "completed [ran] map[key:value]" && (got != "failed [] map[]" || !fault.Fired()) {
			u.t.Errorf("the outcome is %s", got)
		}
	})
}

// The journals are written as text, since a released agent may have left them.
func TestRecoveryFromAJournal(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	const journal = `{"format": %d, %s "commit": {"progress": {"sequence": %d, "state": %s}, "changes": {%s}}}`
	const setState = `"charm-state": {"key": "value"}`
	for name, test := range map[string]struct {
		format, ahead int // ahead is added to the sequence number that the controller has
		changes       string
		running       bool
		want          api.Settings
		wantError     string
	}{
		"not yet committed":              {format: 1, ahead: 1, changes: setState, want: api.Settings{"key": "value"}},
		"already committed":              {format: 1, ahead: 0, changes: setState},
		"ahead of a restored controller": {format: 1, ahead: 2, changes: setState},
		"refused":                        {format: 1, ahead: 1, changes: setState + `, "storage": {"unknown": 1}`},
		"hook still running": {
			format: 1, ahead: 1, changes: setState, running: true, want: api.Settings{"key": "value"},
		},
		"newer format":           {format: 3, ahead: 1, changes: setState, wantError: "run a newer plenumd"},
		"emptied by a power cut": {},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUnit(t, c, "#!/bin/sh\n")
			u.settle()
			var text []byte
			var hook process.ID
			if test.format != 0 {
				running, last := "", read(u, state.View.Progress, "app/0")
				if test.running {
					hook = startOrphan(t)
					id, _ := json.Marshal(hook)
					running = fmt.Sprintf(`"running": %s,`, id)
				}
				text = fmt.Appendf(nil, journal, test.format, running, int(last.Sequence)+test.ahead, last.State,
					test.changes)
			}
			if err := os.WriteFile(u.journalPath(), text, 0o600); err != nil {
				t.Fatal(err)
			}
			u.Change(func(t *state.Txn) error {
				return t.SetAgentStatus("app/0", api.Status{Code: api.StatusExecuting})
			})

			if test.wantError == "" {
				u.settle()
			} else if err := u.run(); !strings.Contains(fmt.Sprint(err), test.wantError) {
				t.Errorf("the uniter ended with %v", err)
			}
			workertest.Want(t, "the charm's state", u.committed(), test.want)
			if test.running && hook.Running() {
				t.Error("the hook is still running")
			}
		})
	}
}

func TestJournalHidesSecrets(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	const value = "correct-horse-battery"
	for name, test := range map[string]struct {
		newPassword bool
		wantRuns    []string
	}{
		"same password":    {wantRuns: []string{"ran"}},
		"another password": {newPassword: true, wantRuns: []string{"ran", "ran"}},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUnit(t, c, "#!/bin/sh\n[ $JUJU_DISPATCH_PATH = hooks/install ] || exit 0\n"+
				"secret-add --owner unit key="+value+"; state-set copy="+value+"; echo ran >> runs\n")
			u.State.Store().Intercept(func(write func() error) error {
				if len(workertest.Lines(t, u.agent, "runs")) > 0 {
					return controllertest.ErrFault
				}
				return write()
			})
			err := u.run()
			u.State.Store().Intercept(nil)
			text, readErr := os.ReadFile(u.journalPath())
			if !errors.Is(err, api.ErrConnectionLost) || readErr != nil {
				t.Fatalf("the uniter ended with %v, and reading its journal gave %v", err, readErr)
			}
			var journal struct{ Sealed []byte }
			if err := json.Unmarshal(text[bytes.LastIndexByte(text, '\n'):], &journal); err != nil {
				t.Fatal(err)
			}
			for _, form := range []string{value, base64.StdEncoding.EncodeToString([]byte(value))} {
				if strings.Contains(string(text)+string(journal.Sealed), form) {
					t.Errorf("the journal has %s: %s", form, text)
				}
			}

			if test.newPassword {
				if err := u.agent.Change(func(c *agent.Config) { c.Password = "another" }); err != nil {
					t.Fatal(err)
				}
			}
			u.settle()
			workertest.Want(t, "the hook's runs", workertest.Lines(t, u.agent, "runs"), test.wantRuns)
			workertest.Want(t, "the charm's state", u.committed(), api.Settings{"copy": value})
			workertest.Want(t, "the secrets", len(read(u, state.View.Secrets, "app/0")), 1)
		})
	}
}

// startOrphan stands in for a hook that has outlived its agent.
func startOrphan(t *testing.T) process.ID {
	cmd := exec.CommandContext(t.Context(), "sleep", "600")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	id, err := process.Identify(cmd.Process.Pid)
	if err != nil {
		t.Fatal(err)
	}
	return id
}
