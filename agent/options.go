package agent

import (
	"log/slog"
	"net/http"
	"os"
	"path/filepath"

	"github.com/juju/loggo"
	"github.com/juju/worker/v3/dependency"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/engine"
)

// Options describes a program to [Run]. Only Manifolds is required.
type Options struct {
	// Name names the agent and its engine. The default is the program's name.
	Name string

	// Manifolds returns the graph to run.
	Manifolds func(Env) dependency.Manifolds

	// Engine may edit the engine's config.
	Engine func(*engine.Config)

	// Dir is a directory of the agent's own, made if need be. It gets the rotated log agent.log,
	// the agent.json that [introspect.Find] reads, the flight recording under recording/, and a
	// dump of each fatal error, failed shutdown or panic under crash/. For panics Run calls
	// debug.SetCrashOutput, which is one setting for the whole process.
	// The log file takes the place of stderr; writers that the program has set up stay.
	// Dir is not supported on Windows.
	Dir string

	// Socket is the path of the introspection socket. The default is in a
	// private runtime directory, and is logged.
	Socket string

	// MetricsAddress is where /metrics, /healthz and /readyz are served. The
	// default is a free loopback port, or no port at all if Mux is set.
	MetricsAddress string

	// Mux, if set, gets the handlers of /metrics, /healthz and /readyz, for the program to
	// serve. With a MetricsAddress the agent serves it there, the program's routes included.
	Mux *http.ServeMux

	// Registry, if set, takes the engine's and the workers' metrics until Run returns, and is
	// what /metrics serves. The default also has the metrics of the Go runtime and the process.
	Registry *prometheus.Registry

	// Logging is where the agent and its engine log. The default is loggo's.
	Logging *loggo.Context

	// Slog, if set, gets the agent's and the engine's messages, a record of every transition,
	// and what workers write to [engine.Logger]. The default Logging then gets none of them.
	Slog *slog.Logger

	// NoSignals leaves SIGINT and SIGTERM to the program, which stops the agent through
	// Run's context or through Env.Handle.
	NoSignals bool
}

// Env is what [Run] gives a graph.
type Env struct {
	// Logging is Options.Logging, or its default.
	Logging *loggo.Context

	// Registerer takes the workers' metrics, and labels them with this engine.
	// A restarted worker just registers again; see [metrics.Scope].
	Registerer prometheus.Registerer

	// Registry adds no label. It is the parent for the scopes of nested engines.
	Registry prometheus.Registerer

	// Engine is a config for nested engines to start from. Give each its own Name.
	Engine engine.Config

	// Handle is the running engine. It is empty until Options.Manifolds has returned.
	Handle *engine.Engine
}

func (opts Options) withDefaults() Options {
	if opts.Name == "" {
		opts.Name = filepath.Base(os.Args[0])
	}
	if opts.Logging == nil {
		opts.Logging = loggo.DefaultContext()
	}
	return opts
}
