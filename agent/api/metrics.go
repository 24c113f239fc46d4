package api

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"strconv"
	"time"
)

// MaxMetrics is the maximum number of metrics in one batch.
const MaxMetrics = 100

const (
	maxMetricValue = 30  // characters
	maxMetricName  = 512 // bytes, of a key and its labels together
)

// Metric is one value that a charm has recorded.
type Metric struct {
	Key    string            `json:"key"`
	Labels map[string]string `json:"labels,omitempty"`
	Value  string            `json:"value"` // a number, as the charm wrote it
	Time   time.Time         `json:"time"`
}

// Validate returns why the controller would refuse the metric, or nil.
func (m Metric) Validate() error {
	size := len(m.Key)
	for name, value := range m.Labels {
		size += len(name) + len(value)
	}
	switch number, err := strconv.ParseFloat(m.Value, 64); {
	case m.Key == "":
		return errors.New("a metric needs a key")
	case size > maxMetricName:
		return fmt.Errorf("a metric's key and labels are limited to %d bytes", maxMetricName)
	case len(m.Value) > maxMetricValue:
		return fmt.Errorf("the value of %s is longer than %d characters", m.Key, maxMetricValue)
	case err != nil, math.IsNaN(number), math.IsInf(number, 0), number < 0:
		return fmt.Errorf("the value of %s must be a number that is not negative, got %q", m.Key, m.Value)
	}
	return nil
}

// SendMetrics records a batch of the unit's metrics. Sending a batch again is harmless.
// If the batch is refused, the error is ErrNotValid.
func (c UnitClient) SendMetrics(ctx context.Context, batch []Metric) error {
	return send(ctx, c.Conn, unitSendMetrics, batch)
}

// MeterCode is the one-word part of a MeterStatus.
type MeterCode string

// The codes of a meter.
const (
	MeterNotSet MeterCode = "NOT SET"
	MeterGreen  MeterCode = "GREEN"
	MeterAmber  MeterCode = "AMBER"
	MeterRed    MeterCode = "RED"
)

// MeterStatus tells a charm whether it may continue to provide its service.
type MeterStatus struct {
	Code MeterCode `json:"code"`
	Info string    `json:"info,omitempty"`
}

// Meter is the desired state of a unit's meter.
type Meter struct {
	// Revision is 0 if the status was never set. `plenum wait` then does not wait for it to be handled.
	Revision Revision    `json:"revision"`
	Status   MeterStatus `json:"status"`
	Life     Life        `json:"life"` // of the unit
}

// ByMetering is the reconciler that runs meter-status-changed.
const ByMetering Reconciler = "meter-status"

// WatchMeter watches the unit's meter.
func (c UnitClient) WatchMeter(ctx context.Context) iter.Seq2[Meter, error] {
	return watch(ctx, c.Conn, unitWatchMeter)
}

// AwaitStarted blocks until the unit is alive and its uniter has no hook left to
// run, which shows that its charm has started.
func (c UnitClient) AwaitStarted(ctx context.Context) error {
	return send(ctx, c.Conn, unitAwaitStarted, none{})
}
