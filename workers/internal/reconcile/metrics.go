package reconcile

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// Metrics are a worker's errors and durations.
type Metrics struct{ operations *prometheus.SummaryVec }

// NewMetrics registers a worker's metrics. items is the plural noun for what the worker manages, such as "machines".
func NewMetrics[K comparable](registerer prometheus.Registerer, worker, items string, backoff *Backoff[K]) Metrics {
	operations := prometheus.NewSummaryVec(prometheus.SummaryOpts{
		Name: "plenum_" + worker + "_operation_duration_seconds",
		Help: "How long the " + worker + "'s operations took, by result.",
	}, []string{"operation", "result"})
	registerer.MustRegister(operations, prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "plenum_" + worker + "_failing_" + items,
		Help: "How many " + items + " the " + worker + " has to try again.",
	}, func() float64 {
		backoff.mu.Lock()
		defer backoff.mu.Unlock()
		return float64(len(backoff.failing))
	}))
	return Metrics{operations}
}

// Observe records an operation that has just ended.
func (m Metrics) Observe(operation string, began time.Time, err error) {
	result := "ok"
	if err != nil {
		result = "error"
	}
	m.operations.WithLabelValues(operation, result).Observe(time.Since(began).Seconds())
}

// callTimeout limits a call that should be quick, so that a cloud that hangs is reported as failing.
const callTimeout = time.Minute

// Call makes and records a quick call to a cloud.
func (m Metrics) Call(ctx context.Context, operation string, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	began := time.Now()
	err := call(ctx)
	m.Observe(operation, began, err)
	return err
}
