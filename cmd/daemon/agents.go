package daemon

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/juju/loggo"
	"github.com/juju/names/v4"
	"github.com/juju/worker/v3/dependency"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/machinelock"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/engine/metrics"
	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/internal/host/supervisor"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/manifolds/controller"
	"github.com/plenum-agents/plenum/manifolds/machine"
	"github.com/plenum-agents/plenum/manifolds/model"
	"github.com/plenum-agents/plenum/manifolds/unit"
	"github.com/plenum-agents/plenum/workers/logsender"
)

// gcPercent returns an agent's GOGC. It is below Go's default, to leave more memory for the workloads: about as high as
// the targets for an idle unit's memory allow.
func gcPercent(tag names.Tag) int {
	if tag.Kind() == names.ControllerAgentTagKind {
		return 50
	}
	return 80
}

func (o Options) runController(cmd *cobra.Command, dir string) error {
	a, err := open(dir, names.ControllerAgentTagKind)
	if err != nil {
		return err
	}
	return run(cmd.Context(), a, "controller", func(env agent.Env) dependency.Manifolds {
		return o.Controller(controller.ManifoldsConfig{
			Env: env, Agent: a, Providers: o.Providers, Binaries: supervisor.Binaries(dir), ModelManifolds: o.Model,
			UpgradeSteps: o.UpgradeSteps, Extensions: o.extensions(),
		})
	})
}

func (o Options) runUnit(cmd *cobra.Command, dir string) error {
	a, err := open(dir, names.UnitTagKind)
	if err != nil {
		return err
	}
	hook, err := supervisor.FindHook()
	if err != nil {
		return err
	}
	// A unit that is still in MACHINE/units shares that machine's lock, cache and juju-exec.
	machineDir := dir
	if units := filepath.Dir(dir); filepath.Base(units) == "units" {
		machineDir = filepath.Dir(units)
		if err := addJujuExecToPath(machineDir); err != nil {
			return err
		}
	}
	return run(cmd.Context(), a, a.Config().Tag.Id(), func(env agent.Env) dependency.Manifolds {
		lock := machinelock.New(machineDir)
		env.Registerer.MustRegister(lock)
		return o.Unit(unit.ManifoldsConfig{
			Env: env, Agent: a, LogSource: logSource(env), UpgradeSteps: o.UpgradeSteps,
			Extensions:  o.extensions(),
			MachineLock: lock, CacheDir: filepath.Join(machineDir, "cache"), HookBinary: hook,
		})
	})
}

func open(dir, kind string) (*agent.Agent, error) {
	a, err := agent.Open(dir)
	if err == nil && a.Config().Tag.Kind() != kind {
		return nil, fmt.Errorf("%s belongs to %s, which is not a %s", dir, a.Config().Tag, kind)
	}
	return a, err
}

func run(ctx context.Context, a *agent.Agent, name string, graph func(agent.Env) dependency.Manifolds) error {
	saved, logging := a.Config(), loggo.NewContext(loggo.INFO)
	if err := logging.ConfigureLoggers(saved.LoggingConfig); err != nil {
		return fmt.Errorf("invalid logging-config in %s: %w", filepath.Join(a.Dir(), agent.ConfigFile), err)
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent(saved.Tag))
	}
	wrench.Init(a.Dir())
	if err := wrench.At(ctx, "start-"+version.Current); err != nil {
		return err
	}
	return agent.Run(ctx, agent.Options{
		Name: name, Dir: a.Dir(), MetricsAddress: saved.MetricsAddress, Logging: logging, Manifolds: graph,
	})
}

// logSource returns a buffer that receives everything logged from now on.
func logSource(env agent.Env) *logsender.Buffer {
	source := &logsender.Buffer{}
	_ = env.Logging.AddWriter("controller", source) // fails only if the name is taken
	return source
}

// declaredGraphs returns a function for each graph that builds it without an agent, for `plenumd graph`.
func (o Options) declaredGraphs() map[string]func() dependency.Manifolds {
	registry := prometheus.NewRegistry()
	env := agent.Env{
		Logging: loggo.NewContext(loggo.WARNING), Engine: engine.DefaultConfig(),
		Registry: registry, Registerer: metrics.NewScope(registry, "declared"),
	}
	return map[string]func() dependency.Manifolds{
		"controller": func() dependency.Manifolds { return o.Controller(controller.ManifoldsConfig{Env: env}) },
		"model":      func() dependency.Manifolds { return o.Model(model.ManifoldsConfig{Env: env}) },
		"machine":    func() dependency.Manifolds { return o.Machine(machine.ManifoldsConfig{Env: env}) },
		"unit":       func() dependency.Manifolds { return o.Unit(unit.ManifoldsConfig{Env: env}) },
	}
}
