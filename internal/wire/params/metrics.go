package params

import (
	"time"

	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// The MetricsDebug facade. GetMetrics with no entities has one result, for the whole model.
var (
	GetMetrics = rpc.Method[Entities, Results[EntityMetrics]]{
		Facade: "MetricsDebug", Version: 2, Method: "GetMetrics",
	}
	SetMeterStatus = rpc.Method[MeterStatuses, Outcomes]{Facade: "MetricsDebug", Version: 2, Method: "SetMeterStatus"}
)

// EntityMetrics are the latest metrics of a unit, an application or a model.
type EntityMetrics struct {
	Metrics []Metric `json:"metrics"`
	Outcome
}

// Metric is the latest value that a unit has recorded under a key and labels.
type Metric struct {
	Unit   string            `json:"unit"` // a name, not a tag
	Key    string            `json:"key"`
	Labels map[string]string `json:"labels"`
	Value  string            `json:"value"`
	Time   time.Time         `json:"time"`
}

// MeterStatuses are the meter statuses to set.
type MeterStatuses struct {
	Statuses []MeterStatus `json:"statues"` // Juju's API spells it this way
}

// MeterStatus is a status for a unit, or for each unit of an application.
type MeterStatus struct {
	Tag  string `json:"tag"`
	Code string `json:"code"`
	Info string `json:"info,omitempty"`
}
