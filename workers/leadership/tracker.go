package leadership

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

var errStopped = errors.New("the leadership tracker has stopped")

// Tracker knows whether its unit leads. It is safe for concurrent use. Once its
// worker has stopped, its methods return an error.
type Tracker struct {
	api       API
	guarantee time.Duration
	stopped   chan struct{}
	claims    *prometheus.SummaryVec

	claiming chan struct{} // held during a claim, so that results are recorded in order
	latest   atomic.Pointer[claimResult]
}

// claimResult is the outcome of one claim.
type claimResult struct {
	leader   bool
	renewAt  time.Time     // until then, more than the guarantee is left of the lease
	replaced chan struct{} // closed when a later claim has a result
}

func (a *claimResult) guaranteed() bool { return a.leader && time.Now().Before(a.renewAt) }

func newTracker(cfg Config) *Tracker {
	t := &Tracker{
		api:       cfg.API,
		guarantee: cmp.Or(cfg.Guarantee, 30*time.Second),
		stopped:   make(chan struct{}),
		claiming:  make(chan struct{}, 1),
		claims: prometheus.NewSummaryVec(prometheus.SummaryOpts{
			Name: "plenum_leadership_claim_duration_seconds",
			Help: "How long claims of the application's lease took, by result.",
		}, []string{"result"}),
	}
	t.latest.Store(&claimResult{replaced: make(chan struct{})})
	return t
}

func (t *Tracker) current() *claimResult { return t.latest.Load() }

func (t *Tracker) err() error {
	select {
	case <-t.stopped:
		return errStopped
	default:
		return nil
	}
}

// ClaimLeader reports whether the unit is the leader, and will remain so for at least [Config.Guarantee]. It asks
// the controller, unless an earlier claim still covers that period.
func (t *Tracker) ClaimLeader(ctx context.Context) (bool, error) {
	select {
	case t.claiming <- struct{}{}:
		defer func() { <-t.claiming }()
	case <-ctx.Done():
		return false, ctx.Err()
	}
	if err := t.err(); err != nil {
		return false, err
	}
	if t.current().guaranteed() {
		return true, nil
	}

	// A reply after renewAt is useless: it guarantees nothing, and the lease being renewed has expired by then.
	began := time.Now()
	renewAt := began.Add(t.guarantee)
	ctx, cancel := context.WithDeadline(ctx, renewAt)
	defer cancel()
	leader, err := t.api.ClaimLeadership(ctx, 2*t.guarantee)
	t.claims.WithLabelValues(resultOf(leader, err)).Observe(time.Since(began).Seconds())
	if err != nil {
		return false, fmt.Errorf("cannot claim leadership: %w", err)
	}
	close(t.latest.Swap(&claimResult{leader: leader, renewAt: renewAt, replaced: make(chan struct{})}).replaced)
	return leader, nil
}

func resultOf(leader bool, err error) string {
	switch {
	case err != nil:
		return "error"
	case leader:
		return "granted"
	default:
		return "refused"
	}
}

// WaitLeader blocks until the unit is the leader.
func (t *Tracker) WaitLeader(ctx context.Context) error { return t.wait(ctx, true) }

// WaitMinion blocks until the unit is not the leader.
func (t *Tracker) WaitMinion(ctx context.Context) error { return t.wait(ctx, false) }

func (t *Tracker) wait(ctx context.Context, leader bool) error {
	for {
		latest := t.current()
		if err := t.err(); err != nil || latest.leader == leader {
			return err
		}
		select {
		case <-latest.replaced:
		case <-t.stopped:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Report is part of dependency.Reporter.
func (t *Tracker) Report() map[string]any {
	latest := t.current()
	report := map[string]any{"leader": latest.leader}
	if latest.leader {
		report["lease-ends"] = latest.renewAt.Add(t.guarantee).UTC().Format(time.RFC3339)
	}
	return report
}
