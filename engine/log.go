package engine

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

const (
	// maxQueuedLogs bounds what a blocked logger can cost.
	maxQueuedLogs = 1 << 16

	// logFlushTimeout is how long a shutdown that has run out of time still waits for its last messages.
	logFlushTimeout = 100 * time.Millisecond
)

// Logger returns a logger that adds the names of the worker's engine and manifold to
// each record. It writes to Config.Slog, or else to slog's default.
func Logger(ctx context.Context) *slog.Logger {
	r := runOf(ctx)
	if r == nil {
		return slog.Default()
	}
	cfg := &r.engine.cfg
	return cmp.Or(cfg.Slog, slog.Default()).With("engine", cfg.Name, "manifold", r.node.name)
}

// logEntry is an event, or one of the engine's messages about a manifold.
type logEntry struct {
	Event
	level  slog.Level
	text   string // follows the manifold's name; empty for an event
	stacks bool   // add the manifold's goroutines
}

// logQueue keeps the entries in order until they are written. A logger may block, so a
// goroutine does the writing, which exists only while there is something to write.
type logQueue struct {
	mu      sync.Mutex
	entries []logEntry
	dropped int
	idle    chan struct{} // closed when the writer ends; nil while there is none
}

// logf logs a message about n. Its arguments must not be a manifold's values or errors,
// since they are formatted under the engine's lock.
func (e *Engine) logf(level slog.Level, n *node, format string, args ...any) {
	e.queueLog(logEntry{Event: e.stamp(n, Event{}), level: level, text: fmt.Sprintf(format, args...)})
}

// logStacks logs an error about n, with its goroutines.
func (e *Engine) logStacks(n *node, text string) {
	e.queueLog(logEntry{Event: e.stamp(n, Event{}), level: slog.LevelError, text: text, stacks: true})
}

func (e *Engine) logEvent(ev Event) {
	if e.cfg.Slog == nil {
		return
	}
	level := slog.LevelInfo
	switch {
	case ev.Kind == EventStuck || ev.Kind == EventDegraded:
		level = slog.LevelWarn
	case ev.Kind == EventChanged && ev.Cause == "" && (ev.State == Held || ev.State == Starting):
		level = slog.LevelDebug
	}
	e.queueLog(logEntry{Event: ev, level: level})
}

func (e *Engine) queueLog(entry logEntry) {
	q := &e.logs
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.entries) == maxQueuedLogs {
		q.dropped++
		return
	}
	q.entries = append(q.entries, entry)
	if q.idle == nil {
		q.idle = make(chan struct{})
		e.pending.Add(1)
		go e.writeLogs()
	}
}

func (e *Engine) writeLogs() {
	defer e.release()
	unlabel()
	for entries := e.logs.take(); len(entries) > 0; entries = e.logs.take() {
		for _, entry := range entries {
			e.writeLog(entry)
		}
	}
}

// take empties the queue. If it was empty already, the writer must end.
func (q *logQueue) take() []logEntry {
	q.mu.Lock()
	defer q.mu.Unlock()
	entries := q.entries
	if q.dropped > 0 {
		text := fmt.Sprintf("is followed by a gap in the log: %d records were dropped, as the logger is too slow",
			q.dropped)
		entries = append(entries, logEntry{Event: entries[len(entries)-1].Event, level: slog.LevelWarn, text: text})
	}
	q.entries, q.dropped = nil, 0
	if len(entries) == 0 {
		close(q.idle)
		q.idle = nil
	}
	return entries
}

// flush gives the writer a moment, since the program may be about to exit.
func (q *logQueue) flush() {
	q.mu.Lock()
	idle := q.idle
	q.mu.Unlock()
	if idle != nil {
		select {
		case <-idle:
		case <-time.After(logFlushTimeout):
		}
	}
}

func (e *Engine) writeLog(entry logEntry) {
	stacks := ""
	if entry.stacks {
		stacks = e.Stacks(entry.Manifold)
	}
	if logger := e.cfg.Slog; logger != nil {
		if ctx := cmp.Or(e.cfg.Values, context.Background()); logger.Enabled(ctx, entry.level) {
			_ = logger.Handler().Handle(ctx, entry.record(stacks)) // slog.Logger drops this error too
		}
		if entry.text == "" || e.cfg.Logger == defaultLogger() {
			return
		}
	}

	write := e.cfg.Logger.Errorf
	warner, canWarn := e.cfg.Logger.(interface{ Warningf(string, ...any) })
	switch {
	case entry.level == slog.LevelInfo:
		write = e.cfg.Logger.Infof
	case entry.level == slog.LevelWarn && canWarn:
		write = warner.Warningf
	}
	if entry.stacks {
		stacks = "; its goroutines:\n" + stacks
	}
	write("%s: %q %s%s", entry.Engine, entry.Manifold, entry.text, stacks)
}

func (entry logEntry) record(stacks string) slog.Record {
	text := entry.text
	switch {
	case text != "":
	case entry.Kind == EventChanged:
		text = string(entry.State)
	default:
		text = string(entry.Kind)
	}
	record := slog.NewRecord(entry.Time, entry.level, "manifold "+text, 0)
	record.Add("engine", entry.Engine, "manifold", entry.Manifold, "state", string(entry.State))
	for _, attr := range [][2]string{{"cause", string(entry.Cause)}, {"detail", entry.Detail}, {"stacks", stacks}} {
		if attr[1] != "" {
			record.Add(attr[0], attr[1])
		}
	}
	if entry.Trigger != nil {
		record.Add("input", entry.Trigger.Input, "trigger", entry.Trigger.firstCause())
	}
	if entry.Delay > 0 {
		record.Add("delay", entry.Delay)
	}
	return record
}
