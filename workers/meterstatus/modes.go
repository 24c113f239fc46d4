package meterstatus

import (
	"context"
	"fmt"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/sleep"
)

const (
	amberAfter   = 5 * time.Minute
	redAfter     = 15 * time.Minute
	briefOutage  = 15 * time.Second
	isolatedInfo = "unit agent has been disconnected"
)

func (w *worker) runConnected(ctx context.Context) error {
	if !w.record.Serving {
		if err := w.API.AwaitStarted(ctx); err != nil {
			return fmt.Errorf("cannot wait for the charm to start: %w", err)
		}
	}
	for meter, err := range w.API.WatchMeter(ctx) {
		if err != nil {
			return fmt.Errorf("cannot watch the meter status: %w", err)
		}
		if err := w.save(func(r *record) { r.Serving = meter.Life == api.Alive }); err != nil {
			return err
		}
		if w.needsHook(meter) {
			if err := w.withMachineLock(ctx, w.runHookIfChanged); err != nil {
				return err
			}
		}
		if meter.Revision == 0 {
			continue
		}
		if err := w.API.SetHandled(ctx, api.Handled{By: api.ByMetering, Revision: meter.Revision}); err != nil {
			return fmt.Errorf("cannot report the meter status as handled: %w", err)
		}
	}
	return nil
}

func (w *worker) needsHook(meter api.Meter) bool {
	return meter.Life == api.Alive && meter.Status != w.record.Status
}

// runHookIfChanged is called under the machine lock. It reads the meter again, because the stop hook may have run
// while the worker waited for the lock.
func (w *worker) runHookIfChanged(ctx context.Context) error {
	for meter, err := range w.API.WatchMeter(ctx) {
		if err != nil {
			return fmt.Errorf("cannot read the meter status: %w", err)
		}
		if w.needsHook(meter) {
			return w.runHook(ctx, meter.Status)
		}
		break
	}
	return nil
}

func (w *worker) runIsolated(ctx context.Context) error {
	if !w.record.Serving {
		return idle(ctx, "there is no connection, and the charm is not started")
	}
	if err := w.recordIsolation(ctx); err != nil {
		return err
	}
	amber := api.MeterStatus{Code: api.MeterAmber, Info: isolatedInfo}
	red := api.MeterStatus{Code: api.MeterRed, Info: isolatedInfo}

	// Losing the controller never improves the status: RED does not become AMBER.
	if w.record.Status.Code != api.MeterRed && time.Since(w.record.Disconnected) < redAfter {
		if err := w.runHookAfter(ctx, amberAfter, amber); err != nil {
			return err
		}
	}
	if err := w.runHookAfter(ctx, redAfter, red); err != nil {
		return err
	}
	return idle(ctx, "there is no connection, and the status is RED")
}

// recordIsolation saves the time at which the isolation began, once it has lasted a while or the agent stops. So a
// restart of the controller does not make every unit write its record twice.
func (w *worker) recordIsolation(ctx context.Context) error {
	if !w.record.Disconnected.IsZero() {
		return nil
	}
	began := time.Now().UTC()
	resume := engine.Park(ctx, "there is no connection")
	interrupted := sleep.For(ctx, briefOutage)
	resume()
	if stop, stopped := engine.StopOf(ctx); stopped && stop.Cause == engine.CauseInput {
		return interrupted
	}
	if err := w.save(func(r *record) { r.Disconnected = began }); err != nil {
		return err
	}
	return interrupted
}

func (w *worker) runHookAfter(ctx context.Context, isolation time.Duration, status api.MeterStatus) error {
	if w.record.Status == status {
		return nil
	}
	due := w.record.Disconnected.Add(isolation)
	done := engine.Park(ctx, fmt.Sprintf("there is no connection, and the status becomes %s at %s",
		status.Code, due.Format(time.RFC3339)))
	select {
	case <-time.After(time.Until(due)):
	case <-ctx.Done():
	}
	done()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return w.withMachineLock(ctx, func(ctx context.Context) error { return w.runHook(ctx, status) })
}
