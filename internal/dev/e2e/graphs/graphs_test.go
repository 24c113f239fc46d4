// Package graphs_test runs the four graphs in one process, against a real controller.
package graphs_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/juju/loggo"
	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/controller"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/hook/hooktest"
	"github.com/plenum-agents/plenum/internal/provider/local"
	"github.com/plenum-agents/plenum/internal/wire/params"
	controllergraph "github.com/plenum-agents/plenum/manifolds/controller"
	"github.com/plenum-agents/plenum/manifolds/machine"
	"github.com/plenum-agents/plenum/manifolds/model"
	"github.com/plenum-agents/plenum/manifolds/unit"
	"github.com/plenum-agents/plenum/workers/upgradesteps"
)

func TestMain(m *testing.M) { hooktest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func quiet() engine.Config {
	cfg := engine.DefaultConfig()
	cfg.Logger = loggo.NewContext(loggo.CRITICAL).GetLogger("engine")
	return cfg
}

func run(t *testing.T, manifolds dependency.Manifolds) *engine.Engine {
	e, err := engine.New(quiet())
	must(t, err)
	t.Cleanup(func() { must(t, worker.Stop(e)) })
	must(t, e.InstallAll(manifolds))
	return e
}

func unitConfig(t *testing.T, c *controllertest.Controller, name string) unit.ManifoldsConfig {
	return unit.ManifoldsConfig{Agent: c.NewAgent(name), HookBinary: hooktest.Runner(t, nil).Binary}
}

func machineGraph(t *testing.T, c *controllertest.Controller) dependency.Manifolds {
	return machine.Manifolds(machine.ManifoldsConfig{
		Agent: c.NewAgent("0"), HookBinary: hooktest.Runner(t, nil).Binary,
	})
}

func TestGraphsPassTheCheck(t *testing.T) {
	for name, graph := range map[string]dependency.Manifolds{
		"controller": controllergraph.Manifolds(controllergraph.ManifoldsConfig{}),
		"model":      model.Manifolds(model.ManifoldsConfig{}),
		"machine":    machine.Manifolds(machine.ManifoldsConfig{}),
		"unit":       unit.Manifolds(unit.ManifoldsConfig{}),
	} {
		if err := engine.Check(graph); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAgentsLinkNoController(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-deps",
		"./engine", "./flags/...", "./agent",
		"./manifolds/unit", "./manifolds/machine", "./manifolds/model", "./cmd/plenum")
	list.Dir = e2etest.Source()
	packages, err := list.Output()
	must(t, err)
	// The client reads backups, whose format links nothing else of the controller.
	packages = bytes.ReplaceAll(packages, []byte("internal/controller/backup"), nil)
	if heavy := regexp.MustCompile(`.*(etcd|lxd|internal/controller).*`).Find(packages); heavy != nil {
		t.Fatalf("they link %s", heavy)
	}
}

// emptyCloud is for a model that has no machines to provision.
type emptyCloud struct {
	provider.Provider
	provider.Cloud
}

func (emptyCloud) Traits() provider.Traits { return provider.Traits{} }

func (c emptyCloud) Open(context.Context, provider.Config) (provider.Cloud, error) { return c, nil }
func (emptyCloud) Instances(context.Context) ([]provider.Instance, error)          { return nil, nil }

// finishing are the manifolds that end of their own accord, the last two on a cloud that gives them no work.
var finishing = []string{"upgrade-steps-runner", "firewaller", "instance-mutater"}

func TestGraphsRunOnTheStockEngine(t *testing.T) {
	graphs := map[string]func(*testing.T, *controllertest.Controller) dependency.Manifolds{
		"controller": func(t *testing.T, _ *controllertest.Controller) dependency.Manifolds {
			dir, providers := t.TempDir(), provider.Registry{"local": local.Provider{}}
			settings := map[string]string{"api-port": "0", "local-dir": t.TempDir()}
			_, err := controller.Dir(dir).Create(params.Bootstrap{Provider: "local", Settings: settings}, providers)
			must(t, err)
			a, err := agent.Open(dir)
			must(t, err)
			return controllergraph.Manifolds(controllergraph.ManifoldsConfig{Agent: a, Providers: providers})
		},
		"model": func(_ *testing.T, c *controllertest.Controller) dependency.Manifolds {
			return model.Manifolds(model.ManifoldsConfig{
				Agent: c.Agent, ModelUUID: c.Model.UUID, Lease: c.Info(state.ModelAgent).Lease,
				Providers: provider.Registry{"none": emptyCloud{}},
			})
		},
		"machine": func(t *testing.T, c *controllertest.Controller) dependency.Manifolds {
			c.Deploy("app", 1)
			return machineGraph(t, c)
		},
		"unit": func(t *testing.T, c *controllertest.Controller) dependency.Manifolds {
			return unit.Manifolds(unitConfig(t, c, c.Deploy("app", 1)[0]))
		},
	}
	for name, graph := range graphs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := controllertest.New(t)
			manifolds := graph(t, c)
			stock, err := dependency.NewEngine(quiet().EngineConfig)
			must(t, err)
			defer func() { must(t, worker.Stop(stock)) }()
			must(t, dependency.Install(stock, manifolds))

			e2etest.Eventually(t, func() error {
				for name, report := range stock.Report()[dependency.KeyManifolds].(map[string]any) {
					state := report.(map[string]any)[dependency.KeyState]
					if state != "started" && !slices.Contains(finishing, name) {
						return fmt.Errorf("%s: %v", name, report)
					}
				}
				return nil
			})
			awaitIdleUnits(t, c)
		})
	}
}

// awaitIdleUnits waits until every unit has handled all that there is.
func awaitIdleUnits(t *testing.T, c *controllertest.Controller) {
	t.Helper()
	user := c.User()
	e2etest.Eventually(t, func() error {
		found, err := params.Wait.Call(t.Context(), user, params.WaitArgs{})
		for _, obstacle := range slices.Concat(found.Errors, found.Awaited) {
			if strings.HasPrefix(obstacle.Entity, "unit") {
				return fmt.Errorf("%v", obstacle)
			}
		}
		return err
	})
}

// housed returns the states of the manifolds that occupy the migration fortress, in a whole tree.
func housed(e *engine.Engine) map[string]engine.State {
	states := map[string]engine.State{}
	for snap := range e.Snapshot().Tree() {
		for name, status := range snap.Manifolds {
			if status.Use(unit.MigrationFortress.Name()) == engine.UseOccupy {
				states[snap.Name+" "+name] = status.State
			}
		}
	}
	return states
}

func awaitHoused(t *testing.T, e *engine.Engine, want engine.State) {
	t.Helper()
	e2etest.Eventually(t, func() error {
		for name, state := range housed(e) {
			if state != want {
				return fmt.Errorf("%s is %s", name, state)
			}
		}
		return nil
	})
}

func TestMigrationStopsHousedWorkers(t *testing.T) {
	t.Parallel()
	c, gate := controllertest.New(t), filepath.Join(t.TempDir(), "go")
	c.Deploy("app", 1, controllertest.Files{
		"dispatch": fmt.Sprintf("#!/bin/sh\ntouch '%s.reached'; until [ -e '%[1]s' ]; do sleep 0.02; done", gate),
	})
	awaitReports := func(outstanding ...string) {
		e2etest.Eventually(t, func() error {
			got, err := state.Read(c.Model, func(v state.View) ([]string, error) { return v.Reports().Awaited, nil })
			if !slices.Equal(got, outstanding) {
				return fmt.Errorf("the migration awaits %q", got)
			}
			return err
		})
	}
	e := run(t, machineGraph(t, c))
	e2etest.Eventually(t, func() error { return os.Remove(gate + ".reached") })

	// A unit does not report until its hook has ended.
	c.SetPhase(api.PhaseQuiesce)
	awaitReports("unit app/0")
	must(t, os.WriteFile(gate, nil, 0o600))
	awaitReports()
	if states := housed(e); len(states) != 16 {
		t.Fatalf("the housed manifolds are %v", states)
	}
	awaitHoused(t, e, engine.Missing)
	why := e.Find("app/0").Why("uniter").String()
	if !strings.Contains(why, "flag migration-inactive-flag is false") {
		t.Fatal(why)
	}
	must(t, e.Snapshot().Ready())

	c.SetPhase(api.PhaseImport)
	c.SetPhase(api.PhaseAbort)
	awaitHoused(t, e, engine.Missing)
	c.SetPhase(api.PhaseAbortDone)
	awaitHoused(t, e, engine.Started)
	awaitIdleUnits(t, c)
}

func TestNoHookRunsUntilTheUpgradeStepsHave(t *testing.T) {
	t.Parallel()
	c, proceed := controllertest.New(t), make(chan struct{})
	cfg := unitConfig(t, c, c.Deploy("app", 1)[0])
	cfg.PreviousVersion = "0.0.1"
	cfg.UpgradeSteps = []upgradesteps.Step{{Version: "0.0.2", Run: func(ctx context.Context, _ *agent.Agent) error {
		select {
		case <-proceed:
		case <-ctx.Done():
		}
		return ctx.Err()
	}}}
	e := run(t, unit.Manifolds(cfg))

	e2etest.Eventually(t, func() error {
		if why := e.Why("uniter").String(); !strings.Contains(why, "-gate is shut") {
			return fmt.Errorf("%s", why)
		}
		return nil
	})
	close(proceed)
	awaitIdleUnits(t, c)
}
