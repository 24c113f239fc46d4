package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/plenum-agents/plenum/engine"
)

const pollPeriod = 100 * time.Millisecond

// ConsumerConfig is what consume needs.
type ConsumerConfig struct {
	Settings *engine.Live[Settings]
	Orders   *Orders
}

// consume delivers each queued order at least once.
func consume(ctx context.Context, cfg ConsumerConfig) error {
	for ctx.Err() == nil {
		engine.Beat(ctx)
		order, found, err := cfg.Orders.Next(ctx)
		if err != nil {
			return fmt.Errorf("cannot read the queue: %w", err)
		}
		if !found {
			select {
			case <-ctx.Done():
			case <-time.After(pollPeriod):
			}
			continue
		}
		if err := deliver(cfg.Settings.Get().Deliveries, order); err != nil {
			return fmt.Errorf("cannot deliver order %d: %w", order.ID, err)
		}
		// The database outlives this worker, so a restart need not deliver the order twice.
		if err := cfg.Orders.MarkDelivered(context.WithoutCancel(ctx), order.ID); err != nil {
			return fmt.Errorf("cannot mark order %d as delivered: %w", order.ID, err)
		}
	}
	return nil
}

func deliver(path string, order Order) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "%s ordered %q\n", order.Tenant, order.Item)
	return errors.Join(err, file.Close())
}
