package outage_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/plenum-agents/plenum/workers/internal/outage"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
)

func TestOnlyARealStopEndsTheContext(t *testing.T) {
	const period = 20 * time.Second
	loseInput := func(h workertest.Hosted) error { return h.Bounce("input") }
	bounce := func(h workertest.Hosted) error { return h.Bounce("worker") }
	shutDown := func(h workertest.Hosted) error { h.Kill(); return nil }
	for name, test := range map[string]struct {
		stop     func(workertest.Hosted) error
		unwanted bool
		want     time.Duration // from the stop until the context ends; a shutdown follows the stop by an hour
	}{
		"an input changes":             {stop: loseInput, want: time.Hour + period},
		"an input changes, unwanted":   {stop: loseInput, unwanted: true},
		"the agent stops":              {stop: shutDown, want: period},
		"the agent stops, unwanted":    {stop: shutDown, unwanted: true},
		"the worker itself is bounced": {stop: bounce, want: period},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ended := make(chan time.Time, 2)
				h := workertest.Host(t, func(ctx context.Context, grace outage.Grace) error {
					running, cancel := outage.Context(ctx, grace)
					defer cancel()
					<-running.Done()
					ended <- time.Now()
					return nil
				}, func() outage.Grace {
					return outage.Grace{Period: period, Unwanted: func(context.Context) bool { return test.unwanted }}
				})
				synctest.Wait()
				began := time.Now()
				if err := test.stop(h); err != nil {
					t.Fatal(err)
				}
				time.Sleep(time.Hour)
				workertest.Want(t, "stuck", h.Snapshot().Manifolds["worker"].Stuck, false)
				h.Kill()
				workertest.Want(t, "the time until the end", (<-ended).Sub(began).Truncate(time.Second), test.want)
			})
		})
	}
}
