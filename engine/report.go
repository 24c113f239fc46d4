package engine

import (
	"context"
	"time"

	"github.com/juju/worker/v3/dependency"
)

// reportTimeout is how long a worker has to give its report.
const reportTimeout = time.Second

// Inspect is [Engine.Snapshot] with the workers' own reports. It waits at most a
// second for them, and marks the workers that did not answer as Silent.
func (e *Engine) Inspect(ctx context.Context) Snapshot {
	var asked []askedReport
	snap := e.capture(&asked)
	for _, a := range asked {
		status := a.in.Manifolds[a.name]
		if a.call.wait(ctx) {
			status.Report = a.call.report
		} else {
			status.Silent = true
		}
		a.in.Manifolds[a.name] = status
	}
	return snap
}

// Report is [Engine.Inspect] with the keys and states of the stock engine. It adds
// "engines", "doing" and "degraded" to a manifold that has them.
func (e *Engine) Report() map[string]any {
	return e.Inspect(context.Background()).Report()
}

// Report returns the snapshot in the form of [Engine.Report].
func (s Snapshot) Report() map[string]any {
	manifolds := make(map[string]any, len(s.Manifolds))
	for name, status := range s.Manifolds {
		manifolds[name] = status.report(s.Time)
	}
	report := map[string]any{dependency.KeyState: string(s.State), dependency.KeyManifolds: manifolds}
	if s.Error != "" {
		report[dependency.KeyError] = s.Error
	}
	return report
}

func (s Status) report(now time.Time) map[string]any {
	report := map[string]any{dependency.KeyState: s.State.stock(), dependency.KeyInputs: s.Inputs}
	if s.StartCount > 0 {
		report[dependency.KeyStartCount] = s.StartCount
	}
	if started := s.stockStarted(); started != "" {
		report[dependency.KeyLastStart] = started
	}
	if s.Error != "" {
		report[dependency.KeyError] = s.Error
	}
	if s.Degraded != "" {
		report["degraded"] = s.Degraded
	}
	if len(s.Activities) > 0 {
		doing := make([]string, len(s.Activities))
		for i, activity := range s.Activities {
			doing[i] = activity.describe(now)
		}
		report["doing"] = doing
	}
	if s.Silent {
		report[dependency.KeyReport] = map[string]any{
			dependency.KeyError: "the worker did not answer within " + reportTimeout.String(),
		}
	} else if s.Report != nil {
		report[dependency.KeyReport] = s.Report
	}
	if len(s.Engines) > 0 {
		engines := map[string]any{}
		for _, child := range s.Engines {
			engines[child.Name] = child.Report()
		}
		report["engines"] = engines
	}
	return report
}

// askedReport is a report on its way to a snapshot.
type askedReport struct {
	in   Snapshot
	name string
	call *reportCall
}

// reportCall is a call of a worker's Report. All who ask while it is in progress
// share it, so a worker that never answers costs one goroutine in all.
type reportCall struct {
	deadline time.Time // by the real clock, since a person is waiting
	done     chan struct{}
	report   map[string]any
}

func (r *run) askReport(asked []askedReport, in Snapshot) []askedReport {
	reporter, ok := r.worker.(dependency.Reporter)
	if _, isEngine := valueOf(r.worker).(*Engine); !ok || isEngine { // an engine is in the tree already
		return asked
	}
	if r.report == nil || isClosed(r.report.done) {
		r.report = &reportCall{deadline: time.Now().Add(reportTimeout), done: make(chan struct{})}
		go r.callReport(r.report, reporter)
	}
	return append(asked, askedReport{in: in, name: r.node.name, call: r.report})
}

func (r *run) callReport(call *reportCall, reporter dependency.Reporter) {
	defer close(call.done)
	r.label()
	if err := r.try(func() { call.report = reporter.Report() }); err != nil {
		call.report = map[string]any{dependency.KeyError: err.Error()}
	}
}

func (c *reportCall) wait(ctx context.Context) (answered bool) {
	if !isClosed(c.done) {
		select {
		case <-c.done:
		case <-ctx.Done():
		case <-time.After(time.Until(c.deadline)):
		}
	}
	return isClosed(c.done)
}
