package machine_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/juju/loggo"
	"github.com/juju/names/v4"
	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/hook/hooktest"
	"github.com/plenum-agents/plenum/manifolds/machine"
	"github.com/plenum-agents/plenum/manifolds/unit"
)

func TestMain(m *testing.M) { hooktest.Main(m) }

// site is a real controller, and the whole graph of machine 0 with its unit app/0.
type site struct {
	*controllertest.Controller
	t      *testing.T
	dir    string // has the files by which the test and the charm's code signal each other
	engine *engine.Engine
}

// script returns shell code that logs its start, does each step when the test releases it, and logs its end.
func (s *site) script(duringOutage string) string {
	return fmt.Sprintf(`set -e; cd %s; echo began >>log
until [ -e outage ]; do sleep 0.02; done
%s
until [ -e finish ]; do sleep 0.02; done
echo ended >>log`, s.dir, duringOutage)
}

func (s *site) start(files controllertest.Files) {
	s.Deploy("app", 1, files)
	cfg := engine.DefaultConfig()
	cfg.Logger = loggo.NewContext(loggo.WARNING).GetLogger("engine")
	e, err := engine.New(cfg)
	s.check(err)
	s.engine = e
	s.t.Cleanup(func() { s.check(worker.Stop(e)) })
	s.check(e.InstallAll(machine.Manifolds(machine.ManifoldsConfig{
		Agent: s.NewAgent("0"), HookBinary: hooktest.Runner(s.t, nil).Binary,
		UnitManifolds: func(cfg unit.ManifoldsConfig) dependency.Manifolds {
			cfg.LeadershipGuarantee = 3 * time.Second
			return unit.Manifolds(cfg)
		},
	})))
}

func (s *site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) release(step string) { s.check(os.WriteFile(filepath.Join(s.dir, step), nil, 0o600)) }

func (s *site) log() string {
	text, _ := os.ReadFile(filepath.Join(s.dir, "log")) // it may not exist yet
	return string(text)
}

// await waits until the text that get returns has the given part.
func (s *site) await(part string, get func() string) {
	s.t.Helper()
	deadline := time.After(2 * time.Minute)
	for !strings.Contains(get(), part) {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-deadline:
			s.t.Fatalf("timed out waiting for %q in: %s\n%v", part, get(), s.engine.Snapshot().RootCauses())
		}
	}
}

// describe returns a function that gives the state and the activities of a manifold, in the unit's graph or "main".
func (s *site) describe(graph, manifold string) func() string {
	return func() string {
		found := s.engine.Find(graph)
		if found == nil {
			return "has no engine yet"
		}
		status := found.Snapshot().Manifolds[manifold]
		return fmt.Sprintf("is %s %v", status.State, status.Activities)
	}
}

func read[T any](s *site, get func(state.View) (T, error)) func() string {
	return func() string {
		value, err := state.Read(s.Model, get)
		return fmt.Sprintf("%+v %v", value, err)
	}
}

// enqueue queues an action or a command. It returns a function that gives the action's status and output.
func (s *site) enqueue(add func(*state.Txn) (string, error)) func() string {
	var id string
	s.Change(func(t *state.Txn) (err error) {
		id, err = add(t)
		return err
	})
	return read(s, func(v state.View) (string, error) {
		result, err := v.Action(id)
		return result.Status + " " + string(result.Output), err
	})
}

const useTools = `status-set maintenance working; state-set "count=$(state-get count)x"; is-leader >/dev/null`

// charmCode is one kind of code that an agent runs.
type charmCode struct {
	path          string // under which the charm dispatches it, if the charm does
	graph, worker string
	usesTools     bool

	// begin makes the code run, and returns a function that gives its result.
	begin func(s *site, script string) func() string
	want  string
}

func charmState(s *site, _ string) func() string {
	return read(s, func(v state.View) (api.Settings, error) { return v.CharmState("app/0") })
}

func commandOn(receiver string) func(*site, string) func() string {
	return func(s *site, script string) func() string {
		return s.enqueue(func(t *state.Txn) (string, error) { return t.EnqueueCommand(receiver, script, 0) })
	}
}

var kindsOfCode = map[string]charmCode{
	"hook": {
		path: "hooks/install", graph: "app/0", worker: "uniter", usesTools: true,
		begin: charmState, want: "map[count:x]",
	},
	"action": {
		path: "actions/backup", graph: "app/0", worker: "uniter", usesTools: true, want: "completed",
		begin: func(s *site, _ string) func() string {
			return s.enqueue(func(t *state.Txn) (string, error) { return t.EnqueueAction("app/0", "backup", nil) })
		},
	},
	"command on a unit": {
		graph: "app/0", worker: "uniter", usesTools: true, begin: commandOn("app/0"), want: `"return-code":0`,
	},
	"command on a machine": {graph: "main", worker: "command-runner", begin: commandOn("0"), want: `"return-code":0`},
	"collect-metrics": {
		path: "hooks/collect-metrics", graph: "app/0", worker: "metric-collect", want: "juju-units",
		begin: func(s *site, _ string) func() string {
			return read(s, func(v state.View) (string, error) {
				metrics, err := v.Metrics(names.NewUnitTag("app/0"))
				return fmt.Sprint(metrics), err
			})
		},
	},
	"meter-status-changed": {
		path: "hooks/meter-status-changed", graph: "app/0", worker: "meter-status", want: "is started",
		begin: func(s *site, _ string) func() string {
			s.Change(func(t *state.Txn) error {
				return t.SetMeterStatus(names.NewUnitTag("app/0"), api.MeterStatus{Code: api.MeterAmber})
			})
			return s.describe("app/0", "meter-status")
		},
	},
}

// Package outage tests that a worker which lets its code finish does so for any length of time.
func TestLosingTheControllerKillsNoCharmCode(t *testing.T) {
	for name, code := range kindsOfCode {
		t.Run(name+" that ends after the outage", func(t *testing.T) { testOutage(t, code, false) })
		t.Run(name+" that ends during the outage", func(t *testing.T) { testOutage(t, code, true) })
	}
}

func testOutage(t *testing.T, code charmCode, endsDuring bool) {
	t.Parallel()
	s := &site{Controller: controllertest.New(t), t: t, dir: t.TempDir()}
	script := s.script("")
	switch {
	case code.usesTools && endsDuring:
		script = useTools + "\n" + script
	case code.usesTools:
		script = s.script(useTools)
	}
	s.start(controllertest.Files{
		"dispatch":     fmt.Sprintf("#!/bin/sh\n[ $JUJU_DISPATCH_PATH = '%s' ] || exit 0\n%s\n", code.path, script),
		"actions.yaml": "backup: {}", "metrics.yaml": "metrics: {juju-units: }",
	})
	result := code.begin(s, script)
	s.await("began", s.log)

	s.StopAPI()
	running := s.describe(code.graph, code.worker)
	s.await("letting the charm's code finish", running)
	s.release("outage")
	if endsDuring {
		s.release("finish")
		s.await("ended", s.log)
	} else if code.usesTools {
		s.await("waiting for the controller", running)
	}

	s.StartAPI()
	s.await("is started", s.describe("app/0", "leadership-tracker")) // so a long hook does not cost the leadership
	s.release("finish")
	s.await(code.want, result)
	s.await("is started", running)
	if got := s.log(); !strings.HasPrefix(got, "began\nended\n") || (code.usesTools && got != "began\nended\n") {
		t.Errorf("the code did not run once to its end: it logged %q", got)
	}
}
