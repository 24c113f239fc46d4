// Package metrics exposes an engine to Prometheus.
//
// [NewCollector] gives the state and history of every manifold in a tree of
// engines. [NewScope] gives an engine's workers a place for metrics of their own.
package metrics

import (
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/engine"
)

const (
	engineLabel    = "engine"
	manifoldPrefix = "plenum_engine_manifold_"
)

// NewCollector returns a collector of the plenum_engine_manifold_* metrics of e and
// the engines nested in it. It reads a snapshot at each scrape, so it costs nothing
// in between, and series go when their manifold or engine does.
func NewCollector(e *engine.Engine) prometheus.Collector { return newCollector(e) }

func newCollector(e *engine.Engine) *collector {
	c := &collector{engine: e}
	desc := func(name, help string, labels ...string) *prometheus.Desc {
		labels = append([]string{engineLabel, "manifold"}, labels...)
		d := prometheus.NewDesc(manifoldPrefix+name, help, labels, nil)
		c.descs = append(c.descs, d)
		return d
	}
	c.state = desc("state", "Always 1; the label gives the manifold's state.", "state")
	c.starts = desc("starts_total", "Workers started.")
	c.stops = desc("stops_total", "Workers, and attempts to start one, that have ended.", "cause")
	c.startTime = desc("start_duration_seconds", "Time taken by the starts that succeeded.")
	c.stopTime = desc("stop_duration_seconds", "Time from telling a worker to stop until it had.")
	c.backoff = desc("backoff_seconds", "Length of the backoff that the manifold is in, or 0.")
	c.failures = desc("consecutive_failures", "Failures in a row.")
	c.stuck = desc("stuck", "1 if the worker is taking too long to start or stop, or has missed its heartbeat.")
	c.degraded = desc("degraded", "1 if the running worker reports a problem.")
	c.gated = desc("gated", "1 if the manifold waits on purpose, at a flag, gate or fortress.")
	c.rootCause = desc("root_cause", "1 if the manifold is down or failing, and no other is to blame.")
	c.flag = desc("flag", "The value of a running flag.")
	c.downSince = desc("down_since_timestamp_seconds",
		"When the manifold went down. Absent while it is started or finished.")
	return c
}

type collector struct {
	engine *engine.Engine
	descs  []*prometheus.Desc

	state, starts, stops, startTime, stopTime, backoff, failures *prometheus.Desc
	stuck, degraded, gated, rootCause, flag, downSince           *prometheus.Desc
}

func (c *collector) Describe(ch chan<- *prometheus.Desc) {
	for _, desc := range c.descs {
		ch <- desc
	}
}

func (c *collector) Collect(ch chan<- prometheus.Metric) {
	for snap := range c.engine.Snapshot().Tree() {
		blame := newBlame(snap)
		for name, m := range snap.Manifolds {
			c.collect(series{ch, labelValue(snap.Name), labelValue(name)}, m, blame.isRootCause(name))
		}
	}
}

func (c *collector) collect(s series, m engine.Status, rootCause bool) {
	s.gauge(c.state, 1, string(m.State))
	s.counter(c.starts, m.StartCount)
	// Errors are counted from zero, or increase() would miss the first.
	s.counter(c.stops, m.Ends[engine.CauseError], string(engine.CauseError))
	for cause, count := range m.Ends {
		if cause != engine.CauseError {
			s.counter(c.stops, count, string(cause))
		}
	}
	s.summary(c.startTime, m.StartCount, m.StartTime)
	s.summary(c.stopTime, m.KillCount, m.StopTime)

	s.gauge(c.backoff, max(m.NextAttempt.Sub(m.Since), 0).Seconds())
	s.gauge(c.failures, float64(m.Failures))
	s.boolean(c.stuck, m.Stuck)
	s.boolean(c.degraded, m.Degraded != "")
	s.boolean(c.gated, m.Gated)
	s.boolean(c.rootCause, rootCause)
	if m.Flag != nil {
		s.boolean(c.flag, *m.Flag)
	}
	if !m.DownSince.IsZero() {
		s.gauge(c.downSince, float64(m.DownSince.UnixMilli())/1000)
	}
}

// series sends the metrics of one manifold.
type series struct {
	ch               chan<- prometheus.Metric
	engine, manifold string
}

func (s series) labels(extra []string) []string {
	return append([]string{s.engine, s.manifold}, extra...)
}

func (s series) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	s.ch <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, s.labels(labels)...)
}

func (s series) boolean(desc *prometheus.Desc, value bool) {
	if value {
		s.gauge(desc, 1)
	} else {
		s.gauge(desc, 0)
	}
}

func (s series) counter(desc *prometheus.Desc, count int, labels ...string) {
	s.ch <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(count), s.labels(labels)...)
}

func (s series) summary(desc *prometheus.Desc, count int, total time.Duration) {
	s.ch <- prometheus.MustNewConstSummary(desc, uint64(count), total.Seconds(), nil, s.labels(nil)...)
}

// labelValue makes any name one that Prometheus accepts.
func labelValue(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }
