package meterstatus_test

import (
	"context"
	"iter"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/loggo"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/machinelock"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/flags"
	"github.com/plenum-agents/plenum/flags/fortress"
	"github.com/plenum-agents/plenum/internal/hook/hooktest"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
	"github.com/plenum-agents/plenum/workers/meterstatus"
)

func TestMain(m *testing.M) { hooktest.Main(m) }

const (
	amber = "AMBER/unit agent has been disconnected"
	red   = "RED/unit agent has been disconnected"
)

// unit plays the controller and the engine for one worker.
type unit struct {
	*testing.T
	cfg      meterstatus.Config
	fortress *fortress.Fortress
	worker   *workertest.Worker
	registry *prometheus.Registry

	meter   workertest.Watched[api.Meter]
	started chan struct{}
	handled []api.Revision
	seen    int // hooks that wantHooks has accounted for
}

func (u *unit) WatchMeter(ctx context.Context) iter.Seq2[api.Meter, error] { return u.meter.Watch(ctx) }

func (u *unit) AwaitStarted(ctx context.Context) error {
	select {
	case <-u.started:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (u *unit) SetHandled(_ context.Context, h api.Handled) error {
	u.handled = append(u.handled, h.Revision)
	return nil
}

// unstarted runs a test of a connected unit whose charm has yet to start.
func unstarted(t *testing.T, test func(*unit)) {
	synctest.Test(t, func(t *testing.T) {
		u, a := &unit{T: t, started: make(chan struct{}), fortress: newFortress()}, workertest.Agent(t)
		u.cfg = meterstatus.Config{
			Agent: a, Memory: &meterstatus.Memory{},
			MachineLock: machinelock.New(a.Dir()), Logging: loggo.NewContext(loggo.INFO),
			HookBinary: workertest.Charm(t, a, map[string]string{"hooks/meter-status-changed": `#!/bin/sh
echo "$JUJU_METER_STATUS/$JUJU_METER_INFO" >>out
test "$JUJU_METER_INFO" != fail`}),
		}
		u.set(0, api.MeterNotSet, "")
		u.connect()
		test(u)
	})
}

// started is unstarted for a charm that has started.
func started(t *testing.T, test func(*unit)) {
	unstarted(t, func(u *unit) {
		close(u.started)
		u.wantHooks()
		test(u)
	})
}

func (u *unit) must(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u *unit) set(revision api.Revision, code api.MeterCode, info string) {
	u.meter.Set(api.Meter{Revision: revision, Status: api.MeterStatus{Code: code, Info: info}, Life: api.Alive})
	synctest.Wait()
}

func (u *unit) restart(conn meterstatus.API, flag engine.Flag, guest engine.Guest) {
	if u.worker != nil {
		u.worker.Stop()
	}
	u.registry = prometheus.NewRegistry()
	u.cfg.API, u.cfg.MigrationInactive, u.cfg.MigrationFortress, u.cfg.Registerer = conn, flag, guest, u.registry
	u.worker = workertest.Start(u, meterstatus.Run, u.cfg)
	synctest.Wait()
}

// newFortress returns a fortress that outlives the worker. One that ended with the test would race with the
// worker's own stop.
func newFortress() *fortress.Fortress { return fortress.New(context.Background()) }

func (u *unit) connect() {
	u.must(u.fortress.Unlock())
	u.restart(u, flags.Value(true), u.fortress)
}

func (u *unit) disconnect() { u.restart(nil, nil, u.fortress) }

// restartAgent leaves it with no connection, and a fortress that nobody will open.
func (u *unit) restartAgent() {
	u.cfg.Memory, u.fortress = &meterstatus.Memory{}, newFortress()
	u.disconnect()
}

// wantHooks checks the hooks that have run since the last check.
func (u *unit) wantHooks(want ...string) {
	u.Helper()
	synctest.Wait()
	all := workertest.Lines(u, u.cfg.Agent, "out")
	workertest.Want(u, "hooks", all[u.seen:], want)
	u.seen = len(all)
}

func (u *unit) after(d time.Duration, wantHooks ...string) {
	u.Helper()
	time.Sleep(d)
	u.wantHooks(wantHooks...)
}

func TestHookRunsOnceForEachChange(t *testing.T) {
	started(t, func(u *unit) {
		u.set(3, api.MeterGreen, "")
		u.set(4, api.MeterGreen, "fail")
		u.wantHooks("GREEN/", "GREEN/fail")
		workertest.Want(u, "metrics", workertest.Metrics(u, u.registry), map[string]float64{
			"plenum_meter_status GREEN":                       1,
			"plenum_meter_status_hook_duration_seconds ok":    1,
			"plenum_meter_status_hook_duration_seconds error": 1,
		})
		u.connect()
		u.after(time.Hour)
		workertest.Want(u, "handled", u.handled, []api.Revision{3, 4, 4})
	})
}

func TestNoHookBeforeTheCharmHasStarted(t *testing.T) {
	unstarted(t, func(u *unit) {
		u.set(3, api.MeterRed, "")
		u.disconnect()
		u.after(time.Hour)
		u.connect()
		u.after(time.Hour)
		close(u.started)
		u.wantHooks("RED/")
	})
}

func TestHookWaitsForTheFortressAndTheLock(t *testing.T) {
	started(t, func(u *unit) {
		release, err := u.cfg.MachineLock.Acquire(u.Context(), machinelock.Request{})
		u.must(err)
		u.must(u.fortress.Lockdown(u.Context()))
		u.set(3, api.MeterRed, "")
		u.must(u.fortress.Unlock())
		u.wantHooks()
		workertest.Want(u, "handled", u.handled, nil)
		release()
		u.wantHooks("RED/")

		u.must(u.fortress.Lockdown(u.Context()))
		u.set(4, api.MeterGreen, "")
		u.after(time.Hour)
	})
}

func TestNoHookOnceTheUnitIsDying(t *testing.T) {
	started(t, func(u *unit) {
		release, err := u.cfg.MachineLock.Acquire(u.Context(), machinelock.Request{Comment: "stop hook"})
		u.must(err)
		u.set(3, api.MeterRed, "")
		u.meter.Set(api.Meter{Revision: 3, Status: api.MeterStatus{Code: api.MeterRed}, Life: api.Dying})
		release()
		u.wantHooks()
		u.disconnect()
		u.after(time.Hour)
	})
}

func TestIsolationIsCountedAcrossRestarts(t *testing.T) {
	started(t, func(u *unit) {
		u.disconnect()
		u.after(4 * time.Minute)
		u.restartAgent()
		u.after(time.Minute - time.Second)
		u.after(time.Second, amber)
		u.restart(nil, nil, nil)
		u.after(10*time.Minute - time.Second)
		u.after(time.Second, red)
		u.restartAgent()
		u.after(time.Hour)

		u.connect()
		u.wantHooks("NOT SET/")
		u.disconnect()
		u.after(5*time.Minute - time.Second)
		u.after(time.Second, amber)
	})
}

func TestAmberIsSkipped(t *testing.T) {
	t.Run("when red is due", func(t *testing.T) {
		started(t, func(u *unit) {
			u.disconnect()
			u.worker.Stop()
			u.after(time.Hour)
			u.restartAgent()
			u.wantHooks(red)
		})
	})
	t.Run("when it would be an improvement", func(t *testing.T) {
		started(t, func(u *unit) {
			u.set(3, api.MeterRed, "unpaid")
			u.disconnect()
			u.after(time.Hour, "RED/unpaid", red)
		})
	})
}

func TestNoHookDuringAMigration(t *testing.T) {
	t.Run("that the flag has shown", func(t *testing.T) {
		started(t, func(u *unit) {
			u.restart(u, flags.Value(false), u.fortress)
			u.set(3, api.MeterGreen, "")
			u.disconnect()
			u.after(time.Hour)
			u.restartAgent()
			u.after(time.Hour)
			u.restart(u, nil, u.fortress)
			u.after(time.Hour)
			u.connect()
			u.wantHooks("GREEN/")
		})
	})
	t.Run("that only the guard has heard of", func(t *testing.T) {
		started(t, func(u *unit) {
			u.must(u.fortress.Lockdown(u.Context()))
			u.disconnect()
			u.after(time.Hour)
		})
	})
}
