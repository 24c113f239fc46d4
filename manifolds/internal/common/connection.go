// Package common has the keys and manifolds that more than one graph uses. Each
// graph exports the keys that it has.
package common

import (
	"errors"
	"slices"
	"time"

	"github.com/juju/loggo"
	"github.com/juju/worker/v3/dependency"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/workers/addressupdater"
	"github.com/plenum-agents/plenum/workers/apicaller"
	"github.com/plenum-agents/plenum/workers/apiconfigwatcher"
	"github.com/plenum-agents/plenum/workers/loggingconfig"
	"github.com/plenum-agents/plenum/workers/logsender"
	"github.com/plenum-agents/plenum/workers/proxyupdater"
)

// The agent and its connection.
var (
	Agent            = engine.Key[*agent.Agent]("agent")
	APIConfigWatcher = engine.Key[struct{}]("api-config-watcher")
	APICaller        = engine.Key[*api.Conn]("api-caller")
)

// reconnecting is quicker than the engine's default backoff, because nearly every worker waits for the connection.
var reconnecting = engine.Restart{Delay: 200 * time.Millisecond, Factor: 1.4, MaxDelay: 15 * time.Second}

// WatchAPIConfig bounces when the controller's addresses change.
func WatchAPIConfig() dependency.Manifold {
	return engine.Provide(APIConfigWatcher, Agent.Need, apiconfigwatcher.Run)
}

// CallAPI logs in to the controller as the graph's agent.
func CallAPI(cfg apicaller.Config) dependency.Manifold {
	m := engine.Provide(APICaller, func(in *engine.In) apicaller.Config {
		cfg := cfg
		cfg.Agent = Agent.Need(in)
		in.After(APIConfigWatcher.Name())
		return cfg
	}, apicaller.Run)
	m.Filter = func(err error) error {
		switch {
		case errors.Is(err, apicaller.ErrChangedPassword):
			return dependency.ErrBounce
		case errors.Is(err, api.ErrDead):
			return agent.ErrTerminate
		}
		return err
	}
	return reconnecting.Decorate(m)
}

// BlameAPICaller makes a lost connection count as a failure of api-caller only. Its dependents may notice the
// loss first, and their errors are turned into a missing input.
func BlameAPICaller(manifolds dependency.Manifolds) dependency.Manifolds {
	for name, m := range manifolds {
		manifolds[name] = blameAPICaller(m)
	}
	return manifolds
}

func blameAPICaller(m dependency.Manifold) dependency.Manifold {
	if !slices.Contains(m.Inputs, APICaller.Name()) {
		return m
	}
	own := m.Filter
	m.Filter = func(err error) error {
		if errors.Is(err, api.ErrConnectionLost) {
			return dependency.ErrMissing
		}
		if own != nil {
			return own(err)
		}
		return err
	}
	return m
}

// SendLogs sends the log records in source to the controller.
func SendLogs(source *logsender.Buffer, registerer prometheus.Registerer) dependency.Manifold {
	registerer.MustRegister(prometheus.NewCounterFunc(prometheus.CounterOpts{
		Name: "plenum_log_records_dropped_total",
		Help: "Log records dropped before they could be sent to the controller.",
	}, func() float64 { return float64(source.Dropped()) }))
	return engine.Run(func(in *engine.In) logsender.Config {
		return logsender.Config{API: APICaller.Need(in), Source: source}
	}, logsender.Run)
}

// UpdateLogging applies the model's logging config, and passes it to save. If save is nil, it writes agent.conf.
func UpdateLogging(logging *loggo.Context, save func(string) error) dependency.Manifold {
	return engine.Run(func(in *engine.In) loggingconfig.Config {
		a, cfg := Agent.Need(in), loggingconfig.Config{API: APICaller.Need(in), Logging: logging, Save: save}
		if save == nil {
			cfg.Save = func(config string) error { return a.Change(func(c *agent.Config) { c.LoggingConfig = config }) }
		}
		return cfg
	}, loggingconfig.Run)
}

// UpdateAddresses keeps the controller's addresses in agent.conf.
func UpdateAddresses(logging *loggo.Context) dependency.Manifold {
	return engine.Run(func(in *engine.In) addressupdater.Config {
		return addressupdater.Config{
			Agent: Agent.Need(in), API: APICaller.Need(in), Logger: Logger(logging, "api-address-updater"),
		}
	}, addressupdater.Run)
}

// UpdateProxy copies the model's proxy settings to settings, and to the file aptConfig if that is set.
func UpdateProxy(settings *proxyupdater.Settings, aptConfig string) dependency.Manifold {
	return engine.Run(func(in *engine.In) proxyupdater.Config {
		in.After(Agent.Name())
		return proxyupdater.Config{API: APICaller.Need(in), Settings: settings, AptConfig: aptConfig}
	}, proxyupdater.Run)
}

// Logger returns the logger of the named manifold.
func Logger(logging *loggo.Context, manifold string) loggo.Logger {
	return logging.GetLogger("plenum.worker." + manifold)
}
