package uniter

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/internal/hook"
)

type metrics struct {
	runs     *prometheus.SummaryVec
	failures prometheus.Gauge
}

func newMetrics(registerer prometheus.Registerer) metrics {
	runs := prometheus.NewSummaryVec(prometheus.SummaryOpts{
		Name: "plenum_uniter_run_duration_seconds",
		Help: "How long the charm's hooks and actions ran, by whether they succeeded.",
	}, []string{"kind", "result"})
	failures := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "plenum_uniter_consecutive_failures",
		Help: "How many times in a row the hook that keeps the unit in error has failed, or 0.",
	})
	registerer.MustRegister(runs, failures)
	return metrics{runs: runs, failures: failures}
}

func (m metrics) observe(kind string, ran hook.Result, took time.Duration) {
	result := "ok"
	if ran.ExitCode != 0 {
		result = "error"
	}
	if !ran.Missing {
		m.runs.WithLabelValues(kind, result).Observe(took.Seconds())
	}
}
