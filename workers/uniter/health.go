package uniter

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/workers/uniter/internal/plan"
)

// showFailure marks the worker as degraded while the unit is in error, and sets the gauge that alerts use.
func (u *uniter) showFailure(ctx context.Context) {
	failure := u.state.Failure()
	if failure == nil {
		u.metrics.failures.Set(0)
		engine.SetHealth(ctx, nil)
		return
	}
	u.metrics.failures.Set(float64(failure.Count))
	engine.SetHealth(ctx, errors.New(u.describeFailure(failure)))
}

// describeFailure returns a summary on one line, which is all that `why` shows, and then the last lines of the error.
func (u *uniter) describeFailure(failure *plan.Failure) string {
	summary := failure.Status.Message
	if failure.Count > 1 {
		summary += fmt.Sprintf(" (%d times)", failure.Count)
	}
	output := failure.Status.Data["stderr"]
	if output != "" {
		summary += ": " + output[strings.LastIndexByte(output, '\n')+1:]
	}
	if u.retryAt.IsZero() {
		summary += fmt.Sprintf(`; no retry until "plenum resolved %s"`, u.name)
	} else {
		summary += "; next retry at " + u.retryAt.UTC().Format(time.RFC3339)
	}
	if strings.Contains(output, "\n") {
		return summary + "\n" + output
	}
	return summary
}
