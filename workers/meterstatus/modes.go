package meterstatus

import (
	"context"
	"fmt"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/engine"
)

const (
	amberAfter   = 5 * time.Minute
	redAfter     = 15 * time.Minute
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
		if w.isNews(meter) {
			if err := w.exclusively(ctx, w.announceLatest); err != nil {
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

func (w *worker) isNews(meter api.Meter) bool {
	return meter.Life == api.Alive && meter.Status != w.record.Status
}

// announceLatest reads the meter again, since the lock's last holder may have been the stop hook.
func (w *worker) announceLatest(ctx context.Context) error {
	for meter, err := range w.API.WatchMeter(ctx) {
		if err != nil {
			return fmt.Errorf("cannot read the meter status: %w", err)
		}
		if w.isNews(meter) {
			return w.announce(ctx, meter.Status)
		}
		break
	}
	return nil
}

func (w *worker) runIsolated(ctx context.Context) error {
	if !w.record.Serving {
		return rest(ctx, "there is no connection, and the charm is not started")
	}
	amber := api.MeterStatus{Code: api.MeterAmber, Info: isolatedInfo}
	red := api.MeterStatus{Code: api.MeterRed, Info: isolatedInfo}

	// Losing the controller never makes a status better.
	if w.record.Status.Code != api.MeterRed && time.Since(w.record.Disconnected) < redAfter {
		if err := w.announceAfter(ctx, amberAfter, amber); err != nil {
			return err
		}
	}
	if err := w.announceAfter(ctx, redAfter, red); err != nil {
		return err
	}
	return rest(ctx, "there is no connection, and the status is RED")
}

func (w *worker) announceAfter(ctx context.Context, isolation time.Duration, status api.MeterStatus) error {
	if w.record.Status == status {
		return nil
	}
	due := w.record.Disconnected.Add(isolation)
	done := engine.Note(ctx, fmt.Sprintf("there is no connection, and the status becomes %s at %s", status.Code, due.Format(time.RFC3339)))
	select {
	case <-time.After(time.Until(due)):
	case <-ctx.Done():
	}
	if done(); ctx.Err() != nil {
		return ctx.Err()
	}
	return w.exclusively(ctx, func(ctx context.Context) error { return w.announce(ctx, status) })
}
