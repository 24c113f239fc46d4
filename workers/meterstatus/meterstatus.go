// Package meterstatus runs a charm's meter-status-changed hook.
//
// With a connection, the hook runs whenever the unit's status on the controller is
// not the one that the charm last saw. Without one the worker is isolated: it makes
// the status AMBER after 5 minutes and RED after 15, counted across restarts. No hook
// runs before the charm has started, or once the unit is being removed.
//
// # Migration
//
// The worker must outlive the connection, so it cannot be housed like the others.
// It visits the migration fortress for each hook instead. But a fortress starts
// locked, and its guard needs a connection: in an agent that has restarted during an
// outage, it is absent or stays locked whether or not the model is migrating. So:
//
//   - The last value of the migration flag is kept on disk. While that says that the
//     model is migrating, no hook runs, however long the agent is isolated.
//   - A fortress that has had a connection, and so a guard, is always visited.
//   - Any other fortress knows nothing, and an isolated worker goes without it.
package meterstatus

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/juju/loggo"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/machinelock"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/workers/internal/restricted"
)

// API is what the worker needs of the controller.
type API interface {
	AwaitStarted(ctx context.Context) error
	WatchMeter(ctx context.Context) iter.Seq2[api.Meter, error]
	SetHandled(ctx context.Context, handled api.Handled) error
}

// Config is what [Run] needs.
type Config struct {
	Agent *agent.Agent

	// Each of these is nil while it is absent. Restart the worker when one comes or goes.
	API               API
	MigrationInactive engine.Flag
	MigrationFortress engine.Guest

	// Memory must be the same at each start of one agent's worker.
	Memory *Memory

	MachineLock *machinelock.Lock
	HookBinary  string // the path of plenum-hook
	Logging     *loggo.Context
	Registerer  prometheus.Registerer
}

// Memory is what one run of the worker leaves for the next. The zero value is ready for use.
type Memory struct {
	guarded engine.Guest // the last fortress seen together with a connection
}

type worker struct {
	Config
	hook   restricted.Hook
	record record
	shown  *prometheus.GaugeVec
}

// Run tells the charm of its meter status until ctx ends. A hook that fails is not
// run again, and leaves the worker degraded. One that is cut short is run again.
func Run(ctx context.Context, cfg Config) error {
	w := newWorker(cfg)
	if err := w.hook.Recover(ctx); err != nil {
		return err
	}
	if err := w.load(); err != nil {
		return err
	}
	if w.API != nil && w.MigrationFortress != nil {
		w.Memory.guarded = w.MigrationFortress
	}
	if err := w.save(w.noteInputs); err != nil {
		return err
	}

	switch {
	case w.record.Migrating:
		return rest(ctx, "the model is migrating")
	case w.API == nil:
		return w.runIsolated(ctx)
	case w.MigrationInactive == nil, w.MigrationFortress == nil:
		return rest(ctx, "waiting for the migration flag and fortress")
	}
	return w.runConnected(ctx)
}

func newWorker(cfg Config) *worker {
	durations := prometheus.NewSummaryVec(prometheus.SummaryOpts{
		Name: "plenum_meter_status_hook_duration_seconds", Help: "How long the meter-status-changed hook ran, by result.",
	}, []string{"result"})
	shown := prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "plenum_meter_status", Help: "1, for the meter status that the charm last saw.",
	}, []string{"code"})
	cfg.Registerer.MustRegister(durations, shown)
	return &worker{Config: cfg, shown: shown, hook: restricted.Hook{
		Name: "meter-status-changed", Agent: cfg.Agent, Binary: cfg.HookBinary, Logging: cfg.Logging, Durations: durations,
	}}
}

// rest does nothing until an input changes.
func rest(ctx context.Context, why string) error {
	defer engine.Note(ctx, why)()
	<-ctx.Done()
	return nil
}

// exclusively calls fn inside the fortress, if it has had a guard, and under the machine lock.
func (w *worker) exclusively(ctx context.Context, fn func(context.Context) error) error {
	locked := func(ctx context.Context) error {
		release, err := w.MachineLock.Acquire(ctx, machinelock.Request{
			Agent: w.Agent.Config().Tag.Id(), Worker: "meter-status", Comment: w.hook.Name + " hook",
		})
		if err != nil {
			return err
		}
		defer release()
		return fn(ctx)
	}
	if w.MigrationFortress == nil || w.MigrationFortress != w.Memory.guarded {
		return locked(ctx)
	}
	return w.MigrationFortress.Visit(ctx, locked)
}

// announce runs the hook, and records that the charm has seen the status.
func (w *worker) announce(ctx context.Context, status api.MeterStatus) error {
	err := w.hook.Run(ctx, nil, "JUJU_METER_STATUS="+string(status.Code), "JUJU_METER_INFO="+status.Info)
	if errors.Is(err, restricted.ErrFailed) {
		w.Logging.GetLogger("plenum.worker.meter-status").Warningf("%v", err)
	} else if err != nil {
		return fmt.Errorf("cannot tell the charm of the meter status %s: %w", status.Code, err)
	}
	engine.SetHealth(ctx, err)
	return w.save(func(r *record) { r.Status = status })
}
