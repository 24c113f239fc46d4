package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/juju/loggo"
	"github.com/juju/worker/v3/dependency"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/engine/metrics"
)

// Options describes a program to [Run]. Only Manifolds is required.
type Options struct {
	// Name names the agent and its engine. The default is the program's name.
	Name string

	// Manifolds returns the graph to run.
	Manifolds func(Env) dependency.Manifolds

	// Engine may edit the engine's config.
	Engine func(*engine.Config)

	// Dir is a directory of the agent's own, made if need be. It gets the rotated
	// log agent.log, the agent.json that [introspect.Find] reads, and after a
	// fatal error or a stuck shutdown the report, events and stacks, under crash/.
	// Without it the agent logs to stderr.
	Dir string

	// Socket is the path of the introspection socket. The default is in a
	// private runtime directory, and is logged.
	Socket string

	// MetricsAddress is where /metrics, /healthz and /readyz are served. The
	// default is a free loopback port.
	MetricsAddress string

	// Logging is where the agent and its engine log. The default is loggo's.
	Logging *loggo.Context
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
}

// Run runs a graph, with introspection and metrics, until it is told to stop or a
// worker fails fatally. Under systemd it reports readiness and feeds the watchdog.
//
// The end of ctx, SIGINT and SIGTERM all begin an ordered shutdown, after which Run
// returns nil. A second signal makes it return an error at once, with workers
// still running, so the program should then exit. A fatal error is returned with
// the name of the manifold that raised it; see also [ExitCode].
func Run(ctx context.Context, opts Options) error {
	if opts.Manifolds == nil {
		return errors.New("cannot run the agent: Options.Manifolds is not set")
	}
	opts = opts.withDefaults()

	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	defer signal.Stop(signals)

	server, err := introspect.Listen(introspect.Config{
		Name: opts.Name, Dir: opts.Dir, Socket: opts.Socket, MetricsAddress: opts.MetricsAddress,
	})
	if err != nil {
		return err
	}
	closeLog, err := openLog(opts.Logging, opts.Dir)
	if err != nil {
		return errors.Join(err, server.Close())
	}
	defer closeLog()

	r := &runner{Options: opts, log: agentLogger(opts.Logging), server: server, signals: signals}
	defer func() {
		if err := server.Close(); err != nil {
			r.log.Warningf("cannot clean up: %v", err)
		}
	}()
	if err = r.run(ctx); err != nil && opts.Dir != "" {
		r.logExit(err) // without a Dir, the log is where the caller will print it
	}
	return err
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

// runner is one call of Run, from the moment that it has a log.
type runner struct {
	Options
	log     loggo.Logger
	server  *introspect.Server
	signals <-chan os.Signal
}

func (r *runner) run(ctx context.Context) error {
	cfg := r.engineConfig()
	e, err := engine.New(cfg)
	if err != nil {
		return err
	}
	defer e.Kill()

	registry := prometheus.NewRegistry()
	registry.MustRegister(
		metrics.NewCollector(e),
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	// What the outer engine makes of its own exit and starts is not for nested ones.
	cfg.Filter, cfg.Metrics = nil, dependency.DefaultMetrics()
	env := Env{Logging: r.Logging, Registerer: metrics.NewScope(registry, cfg.Name), Registry: registry, Engine: cfg}

	info := r.server.Info()
	r.log.Infof("%s is starting, with its socket at %s and metrics at %s", r.Name, info.Socket, info.MetricsURL)
	if err := e.InstallAll(r.Manifolds(env)); err != nil {
		return err
	}
	r.server.Serve(e, registry) // only now, since an empty engine would pass for ready

	var notifying sync.WaitGroup
	defer notifying.Wait()
	notifyCtx, stopNotifying := context.WithCancel(context.Background())
	defer stopNotifying()
	notifySystemd(notifyCtx, &notifying, e, r.log)

	err = r.wait(ctx, e)
	if r.Dir != "" && isCrash(err) {
		r.dump(e)
	}
	return err
}

func (r *runner) engineConfig() engine.Config {
	cfg := engine.DefaultConfig()
	cfg.Name, cfg.Logger, cfg.WorstError = r.Name, r.Logging.GetLogger("plenum.engine"), worstError
	if r.Engine != nil {
		r.Engine(&cfg)
	}
	return cfg
}

// wait returns when the engine has stopped, or at the second signal.
func (r *runner) wait(ctx context.Context, e *engine.Engine) error {
	defer context.AfterFunc(ctx, e.Kill)()
	done := make(chan error, 1)
	go func() { done <- e.Wait() }() // ends within StopTimeout of the first signal

	for signalled := false; ; signalled = true {
		select {
		case err := <-done:
			return attribute(err, e)
		case sig := <-r.signals:
			if signalled {
				return &engine.FatalError{
					Err:      fmt.Errorf("shutdown cut short by a second signal (%v)", sig),
					ExitCode: 128 + int(sig.(syscall.Signal)),
				}
			}
			r.log.Infof("%s is shutting down on a signal (%v); a second one ends it at once", r.Name, sig)
			e.Kill()
		}
	}
}

func (r *runner) logExit(err error) {
	level := loggo.INFO
	if isCrash(err) {
		level = loggo.ERROR
	}
	r.log.Logf(level, "%s has stopped: %v", r.Name, err)
}
