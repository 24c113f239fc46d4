package machinelock

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// The log is rotated at maxLogSize bytes, to machine-lock.log.1 and so on.
const (
	maxLogSize = 10 << 20
	logBackups = 5
)

// totals count this process's use of the lock.
type totals struct {
	acquired     int
	waited, held time.Duration
}

// Report gives the "holder", if there is one, and this process's "waiters", oldest
// first. A holder in another process is known only while someone here waits for it.
func (l *Lock) Report() map[string]any {
	l.mu.Lock()
	defer l.mu.Unlock()
	waiters := []map[string]any{}
	for _, c := range l.queue {
		if !c.held {
			waiters = append(waiters, describe(c.Request, c.queuedAt))
		}
	}
	report := map[string]any{"waiters": waiters}
	if l.holder != nil {
		holder := describe(l.holder.Request, l.holder.Since)
		holder["agent-pid"] = l.holder.PID
		report["holder"] = holder
	}
	return report
}

func describe(r Request, since time.Time) map[string]any {
	return map[string]any{
		"agent": r.Agent, "worker": r.Worker, "comment": r.Comment,
		"age": time.Since(since).Round(time.Millisecond).String(),
	}
}

// log appends a release to machine-lock.log, if it can. The file is opened each
// time, because another process may have rotated it.
func (l *Lock) log(c *waiter, waited, held time.Duration) {
	path := filepath.Join(l.dir, "machine-lock.log")
	if info, err := os.Stat(path); err == nil && info.Size() >= maxLogSize {
		for n := logBackups; n > 1; n-- {
			_ = os.Rename(fmt.Sprintf("%s.%d", path, n-1), fmt.Sprintf("%s.%d", path, n))
		}
		_ = os.Rename(path, path+".1")
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	fmt.Fprintf(file, "%s agent=%q worker=%q comment=%q waited=%s held=%s\n", time.Now().UTC().Format(time.RFC3339),
		c.Agent, c.Worker, c.Comment, waited.Round(time.Millisecond), held.Round(time.Millisecond))
}

func metric(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("plenum_machine_lock_"+name, help, nil, nil)
}

var (
	heldNow = metric("held_seconds",
		"How long this process has held the machine lock for its present holder, or 0.")
	waitersNow   = metric("waiters", "Workers of this process that are waiting for the machine lock.")
	acquisitions = metric("acquisitions_total", "Times that this process has acquired the machine lock.")
	waitTotal    = metric("wait_seconds_total", "Time waited for the machine lock, counted when it is acquired.")
	holdTotal    = metric("hold_seconds_total", "Time that the machine lock was held, counted when it is released.")
)

// Describe is part of prometheus.Collector.
func (l *Lock) Describe(descs chan<- *prometheus.Desc) { prometheus.DescribeByCollect(l, descs) }

// Collect is part of prometheus.Collector.
func (l *Lock) Collect(metrics chan<- prometheus.Metric) {
	l.mu.Lock()
	totals, waiters, held := l.totals, len(l.queue), time.Duration(0)
	if waiters > 0 && l.queue[0].held {
		waiters, held = waiters-1, time.Since(l.holder.Since)
	}
	l.mu.Unlock()
	metrics <- prometheus.MustNewConstMetric(heldNow, prometheus.GaugeValue, held.Seconds())
	metrics <- prometheus.MustNewConstMetric(waitersNow, prometheus.GaugeValue, float64(waiters))
	metrics <- prometheus.MustNewConstMetric(acquisitions, prometheus.CounterValue, float64(totals.acquired))
	metrics <- prometheus.MustNewConstMetric(waitTotal, prometheus.CounterValue, totals.waited.Seconds())
	metrics <- prometheus.MustNewConstMetric(holdTotal, prometheus.CounterValue, totals.held.Seconds())
}
