// Package logsender sends an agent's log to its controller.
package logsender

import (
	"context"
	"fmt"
	"time"

	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/agent/api"
)

// flushTime is how long a stopping worker keeps sending, so that an agent's final messages arrive.
const flushTime = time.Second

// API is the part of the controller that the worker uses.
type API interface {
	SendLogs(ctx context.Context, records []api.LogRecord) error
}

// Config is what the worker needs.
type Config struct {
	API    API
	Source *Buffer
}

// Run sends log records as they are written. If a send is interrupted, its records may arrive twice.
func Run(ctx context.Context, cfg Config) error {
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(flushTime, cancel) })()

	for {
		stopping := ctx.Err() != nil
		next, more := cfg.Source.peek()
		if len(next.records) > 0 {
			if err := cfg.API.SendLogs(sending, next.withDropWarning()); err != nil {
				return fmt.Errorf("cannot send the log: %w", err)
			}
			cfg.Source.acknowledge(next)
			continue
		}
		if stopping {
			return nil
		}
		select {
		case <-more:
		case <-ctx.Done():
		}
	}
}

// withDropWarning returns the batch's records, preceded by a warning if earlier records were dropped.
func (b batch) withDropWarning() []api.LogRecord {
	if b.dropped == 0 {
		return b.records
	}
	return append([]api.LogRecord{{
		Time: b.records[0].Time, Level: loggo.WARNING.String(), Module: "plenum.worker.log-sender",
		Message: fmt.Sprintf("%d log records were dropped before they could be sent", b.dropped),
	}}, b.records...)
}
