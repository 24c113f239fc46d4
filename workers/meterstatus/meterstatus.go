// Package meterstatus runs a charm's meter-status-changed hook.
//
// With a connection, the hook runs whenever the unit's meter status on the controller differs from the status that
// the charm last saw. Without a connection, the worker is isolated: it sets the status to AMBER after 5 minutes and
// to RED after 15, counted across restarts. No hook runs before the charm has started, or once the unit is being
// removed.
//
// # Migration
//
// The worker must outlive the connection, so it cannot run inside the migration fortress as other workers do.
// Instead, it visits the fortress for each hook. However, a fortress starts locked, and the worker that unlocks it
// needs a connection. In an agent that has restarted during an outage, the fortress is therefore absent or locked,
// whether or not the model is migrating. The worker follows three rules:
//
//   - The last value of the migration flag is kept on disk. While it says that the
//     model is migrating, no hook runs, however long the agent is isolated.
//   - If the worker has seen the fortress while connected, the fortress's state is
//     meaningful, and every hook runs inside it.
//   - Otherwise the fortress says nothing about migration, and an isolated worker
//     runs hooks outside it.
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

	// Each of these is nil while it is unavailable. Restart the worker when one appears or disappears.
	API               API
	MigrationInactive engine.Flag
	MigrationFortress engine.Guest

	// Memory must be the same pointer each time one agent starts the worker.
	Memory *Memory

	MachineLock *machinelock.Lock
	HookBinary  string // the path of plenum-hook
	Logging     *loggo.Context
	Registerer  prometheus.Registerer
}

// Memory is the state that is kept in memory between runs of the worker. The zero value is ready to use.
type Memory struct {
	guarded engine.Guest // the last fortress that the worker saw while connected
}

type worker struct {
	Config
	hook        restricted.Hook
	record      record
	statusGauge *prometheus.GaugeVec
}

// Run reports meter status changes to the charm until ctx ends. A hook that fails is not run again, and leaves the
// worker degraded. A hook that is interrupted is run again.
func Run(ctx context.Context, cfg Config) error {
	w := newWorker(cfg)
	if err := w.hook.Recover(ctx); err != nil {
		return err
	}
	if err := w.load(ctx); err != nil {
		return err
	}
	if w.API != nil && w.MigrationFortress != nil {
		w.Memory.guarded = w.MigrationFortress
	}
	if err := w.save(w.recordInputs); err != nil {
		return err
	}

	switch {
	case w.record.Migrating:
		return idle(ctx, "the model is migrating")
	case w.API == nil:
		return w.runIsolated(ctx)
	case w.MigrationInactive == nil, w.MigrationFortress == nil:
		return idle(ctx, "waiting for the migration flag and fortress")
	}
	return w.runConnected(ctx)
}

func newWorker(cfg Config) *worker {
	durations := prometheus.NewSummaryVec(prometheus.SummaryOpts{
		Name: "plenum_meter_status_hook_duration_seconds",
		Help: "How long the meter-status-changed hook ran, by result.",
	}, []string{"result"})
	statusGauge := prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "plenum_meter_status", Help: "1 for the meter status that the charm last saw.",
	}, []string{"code"})
	cfg.Registerer.MustRegister(durations, statusGauge)
	return &worker{Config: cfg, statusGauge: statusGauge, hook: restricted.Hook{
		Name: "meter-status-changed", Agent: cfg.Agent, Binary: cfg.HookBinary, Logging: cfg.Logging,
		Durations: durations,
	}}
}

// idle shows why the worker has nothing to do, and waits for the engine to restart it when an input changes.
func idle(ctx context.Context, why string) error {
	defer engine.Park(ctx, why)()
	<-ctx.Done()
	return nil
}

// withMachineLock calls fn under the machine lock. If the worker has seen the migration fortress while connected,
// fn also runs inside the fortress.
func (w *worker) withMachineLock(ctx context.Context, fn func(context.Context) error) error {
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

// runHook runs the hook, and records that the charm has seen the status.
func (w *worker) runHook(ctx context.Context, status api.MeterStatus) error {
	err := w.hook.Run(ctx, nil, "JUJU_METER_STATUS="+string(status.Code), "JUJU_METER_INFO="+status.Info)
	if errors.Is(err, restricted.ErrFailed) {
		w.Logging.GetLogger("plenum.worker.meter-status").Warningf("%v", err)
	} else if err != nil {
		return fmt.Errorf("cannot tell the charm of the meter status %s: %w", status.Code, err)
	}
	engine.SetHealth(ctx, err)
	return w.save(func(r *record) { r.Status = status })
}
