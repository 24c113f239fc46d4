package params

import (
	"time"

	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// WaitForStatus is [Wait] for a [StatusCondition], in place of a model that has settled.
var WaitForStatus = rpc.Method[WaitForStatusArgs, Settlement]{Facade: "Plenum", Version: 1, Method: "WaitForStatus"}

// WaitForStatusArgs limits how long WaitForStatus blocks. With a zero timeout, it replies at once.
type WaitForStatusArgs struct {
	StatusCondition
	Timeout time.Duration `json:"timeout"`
}

// StatusCondition holds when each of the named has one of the statuses, and a message that contains the text. With no
// statuses, any will do. Both are compared with what FullStatus shows for an application, or for a unit's workload.
type StatusCondition struct {
	Names    []string `json:"names"` // applications, units, or APP/leader
	Statuses []string `json:"statuses"`
	Message  string   `json:"message"`
}
