// Package logsender sends an agent's log to its controller.
package logsender

import (
	"context"
	"fmt"
	"time"

	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/agent/api"
)

// flushTime is how long a stopping worker goes on sending, so that an agent's last words arrive.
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

// Run sends records as they come. One whose sending is cut short may arrive twice.
func Run(ctx context.Context, cfg Config) error {
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(flushTime, cancel) })()

	for {
		stopping := ctx.Err() != nil
		next, more := cfg.Source.peek()
		if len(next.records) > 0 {
			if err := cfg.API.SendLogs(sending, next.withNotice()); err != nil {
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

// withNotice returns the batch's records, after one that tells of any gap before them.
func (b batch) withNotice() []api.LogRecord {
	if b.lost == 0 {
		return b.records
	}
	return append([]api.LogRecord{{
		Time: b.records[0].Time, Level: loggo.WARNING.String(), Module: "plenum.worker.log-sender",
		Message: fmt.Sprintf("%d log records were dropped before they could be sent", b.lost),
	}}, b.records...)
}
