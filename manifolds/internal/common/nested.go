package common

import (
	"cmp"
	"context"

	"github.com/juju/loggo"
	"github.com/juju/worker/v3/dependency"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/engine/metrics"
	"github.com/plenum-agents/plenum/workers/logsender"
)

// WithDefaults fills in what agent.Run would give, so that a graph can be made without it.
func WithDefaults(env agent.Env) agent.Env {
	if env.Logging == nil {
		env.Logging = loggo.NewContext(loggo.WARNING)
	}
	if env.Engine.Name == "" {
		env.Engine = engine.DefaultConfig()
	}
	if env.Registry == nil {
		env.Registry = prometheus.NewRegistry()
	}
	// Workers register again at each start, which only a scope allows.
	if _, scoped := env.Registerer.(*metrics.Scope); !scoped {
		env.Registerer = metrics.NewScope(cmp.Or(env.Registerer, env.Registry), env.Engine.Name)
	}
	return env
}

// Host runs a graph on a nested engine, with logging and metrics of its own, as
// agent.Run would in a process of its own. Its log also goes to the outer agent's file.
func Host(
	ctx context.Context, outer agent.Env, name, loggingConfig string,
	graph func(agent.Env, *logsender.Buffer) dependency.Manifolds,
) error {
	scope := metrics.NewScope(outer.Registry, name)
	defer scope.Close()
	env := agent.Env{
		Logging: loggo.NewContext(loggo.INFO), Registerer: scope, Registry: outer.Registry, Engine: outer.Engine,
	}
	env.Engine.Name, env.Engine.Logger = name, env.Logging.GetLogger("plenum.engine")

	// On a new context only a bad logging config can fail, and the logging-config worker will replace that.
	source := &logsender.Buffer{}
	_ = env.Logging.ConfigureLoggers(loggingConfig)
	_ = env.Logging.AddWriter("controller", source)
	if file := outer.Logging.Writer(loggo.DefaultWriterName); file != nil {
		_ = env.Logging.AddWriter(loggo.DefaultWriterName, labelled{file, name})
	}
	manifolds := graph(env, source)
	if err := engine.Check(manifolds); err != nil {
		env.Logging.GetLogger("plenum.agent.run").Warningf("the graph of %s has mistakes:\n%v", name, err)
	}
	return engine.Host(ctx, env.Engine, manifolds)
}

// labelled says which nested engine each entry is from.
type labelled struct {
	loggo.Writer
	name string
}

func (w labelled) Write(entry loggo.Entry) {
	entry.Module = w.name + " " + entry.Module
	w.Writer.Write(entry)
}
