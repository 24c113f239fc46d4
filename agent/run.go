package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/juju/worker/v3/dependency"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/engine/metrics"
	"github.com/plenum-agents/plenum/internal/inspect/recording"
)

// Run runs a graph, with introspection and metrics, until it is told to stop or a
// worker fails fatally. Under systemd it reports readiness and feeds the watchdog.
// It logs what [engine.Check] finds in the graph. The workers' contexts have the values of ctx.
//
// The end of ctx, SIGINT and SIGTERM all begin an ordered shutdown, after which Run
// returns nil if every worker has stopped cleanly. A second signal makes it return an
// error at once, with workers still running, so the program should then exit. A fatal
// error is returned with the name of the manifold that raised it; see also [ExitCode].
func Run(ctx context.Context, opts Options) error {
	if opts.Manifolds == nil {
		return errors.New("cannot run the agent: Options.Manifolds is not set")
	}
	opts = opts.withDefaults()

	signals := make(chan os.Signal, 2)
	if !opts.NoSignals {
		signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
		defer signal.Stop(signals)
	}

	server, err := introspect.Listen(introspect.Config{
		Name: opts.Name, Dir: opts.Dir, Socket: opts.Socket, MetricsAddress: opts.MetricsAddress, Mux: opts.Mux,
	})
	if err != nil {
		return err
	}
	log, err := openLog(opts)
	if err != nil {
		return errors.Join(err, server.Close())
	}
	defer log.close()
	defer func() {
		if err := server.Close(); err != nil {
			log.printf(slog.LevelWarn, "cannot clean up: %v", err)
		}
	}()

	r := &runner{Options: opts, log: log, server: server, signals: signals}
	if opts.Dir != "" {
		r.crashes = &crashes{agentDir: opts.Dir, log: log, fatal: make(chan struct{})}
		defer r.crashes.catchPanics()()
	}
	err = r.run(ctx)
	if err != nil && (opts.Dir != "" || opts.Slog != nil) {
		r.logExit(err) // otherwise the log is stderr, where the caller will print it
	}
	return err
}

// runner holds the state of one call of Run, once the log is open.
type runner struct {
	Options
	log     *agentLog
	server  *introspect.Server
	signals <-chan os.Signal
	crashes *crashes // nil without a Dir
}

func (r *runner) run(ctx context.Context) error {
	cfg := r.engineConfig(ctx)
	e, err := engine.New(cfg)
	if err != nil {
		return err
	}
	defer e.Kill()
	defer r.record(e)()

	// Where it can, the agent keeps the engine's metrics apart, so that a compact scrape need not gather them.
	registry, collector := r.registry(), metrics.NewCollector(e)
	engineRegistry, all := registry, prometheus.Gatherer(registry)
	if r.Registry == nil {
		engineRegistry = prometheus.NewRegistry()
		all = prometheus.Gatherers{registry, engineRegistry}
	}
	if err := engineRegistry.Register(collector); err != nil {
		return fmt.Errorf("cannot register the engine's metrics: %w", err)
	}
	defer engineRegistry.Unregister(collector)
	scope := metrics.NewScope(registry, cfg.Name)
	defer scope.Close()

	r.logStart()
	// The outer engine's filter and its count of starts are not for nested ones.
	cfg.Filter, cfg.Metrics = nil, dependency.DefaultMetrics()
	manifolds := r.Manifolds(Env{Logging: r.Logging, Registerer: scope, Registry: registry, Engine: cfg, Handle: e})
	if err := e.InstallAll(manifolds); err != nil {
		return err
	}
	if err := engine.Check(manifolds); err != nil {
		r.log.printf(slog.LevelWarn, "the graph of %s has mistakes:\n%v", r.Name, err)
	}
	// Only now, since an empty engine would pass for ready.
	r.server.ServeCompact(e, all, metrics.Compact(e, registry))

	var notifying sync.WaitGroup
	defer notifying.Wait()
	notifyCtx, stopNotifying := context.WithCancel(context.Background())
	defer stopNotifying()
	notifySystemd(notifyCtx, &notifying, e, r.log)

	err = r.wait(ctx, e)
	if r.crashes != nil {
		r.crashes.dumpAtExit(e, err)
	}
	return err
}

// recorderGrace is how long an exit waits for the recorder, whose disk may hang.
const recorderGrace = 2 * time.Second

// record runs the flight recorder, if there is a Dir.
func (r *runner) record(e *engine.Engine) (stop func()) {
	if r.Dir == "" {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		recording.Record(ctx, e, filepath.Join(r.Dir, recording.Dir), func(err error) {
			r.log.printf(slog.LevelWarn, "%v", err)
		})
	}()
	return func() {
		cancel()
		select {
		case <-done:
		case <-time.After(recorderGrace):
		}
	}
}

func (r *runner) engineConfig(ctx context.Context) engine.Config {
	cfg := engine.DefaultConfig()
	cfg.Name, cfg.WorstError, cfg.Values = r.Name, worstError, ctx
	cfg.Logger, cfg.Slog = r.Logging.GetLogger("plenum.engine"), r.log.slog
	if r.Engine != nil {
		r.Engine(&cfg)
	}
	if own := cfg.OnFatal; r.crashes != nil {
		cfg.OnFatal = func(engineName, manifold string, err error) {
			r.crashes.onFatal(err, engineName == cfg.Name)
			if own != nil {
				own(engineName, manifold, err)
			}
		}
	}
	return cfg
}

func (r *runner) registry() *prometheus.Registry {
	if r.Registry != nil {
		return r.Registry
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	return registry
}

// wait returns when the engine has stopped, or at the second signal.
func (r *runner) wait(ctx context.Context, e *engine.Engine) error {
	defer context.AfterFunc(ctx, e.Kill)()
	done := make(chan error, 1)
	go func() { done <- e.Wait() }() // ends within StopTimeout of the first signal

	var fatal <-chan struct{}
	if r.crashes != nil {
		fatal = r.crashes.fatal
	}
	for signalled := false; ; {
		select {
		case <-fatal:
			r.crashes.dumpEarly(e)
			fatal = nil
		case err := <-done:
			return withStopError(attribute(err, e), e.StopError())
		case sig := <-r.signals:
			if signalled {
				return &engine.FatalError{
					Err:      fmt.Errorf("shutdown cut short by a second signal (%v)", sig),
					ExitCode: 128 + int(sig.(syscall.Signal)),
				}
			}
			r.log.printf(slog.LevelInfo, "%s is shutting down on a signal (%v); a second one ends it at once",
				r.Name, sig)
			signalled = true
			e.Kill()
		}
	}
}

func (r *runner) logStart() {
	info, where := r.server.Info(), ""
	if info.MetricsURL != "" {
		where = " and metrics at " + info.MetricsURL
	}
	r.log.printf(slog.LevelInfo, "%s is starting, with its socket at %s%s", r.Name, info.Socket, where)
}

func (r *runner) logExit(err error) {
	level := slog.LevelInfo
	if isCrash(err) {
		level = slog.LevelError
	}
	r.log.printf(level, "%s has stopped: %v", r.Name, err)
}
