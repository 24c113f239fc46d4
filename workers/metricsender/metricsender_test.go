package metricsender_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/loggo"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
	"github.com/plenum-agents/plenum/workers/metricsender"
	"github.com/plenum-agents/plenum/workers/metricspool"
)

// controller gives its answers in turn, and then accepts everything.
type controller struct {
	answers []error
	got     []string
}

func (c *controller) SendMetrics(_ context.Context, batch []api.Metric) (err error) {
	c.got = append(c.got, time.Now().UTC().Format("04:05 ")+batch[0].Key)
	if len(c.answers) > 0 {
		err, c.answers = c.answers[0], c.answers[1:]
	}
	return err
}

func TestEachBatchIsSentOrCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		spool, _ := workertest.Provide(t, metricspool.Run,
			metricspool.Config{Agent: workertest.Agent(t), Registerer: prometheus.NewRegistry()})
		add := func(key string) {
			if err := spool.Add([]api.Metric{{Key: key}}); err != nil {
				t.Fatal(err)
			}
		}
		c := &controller{answers: []error{api.ErrConnectionLost, errors.New("no quorum"), nil, api.ErrNotValid}}
		cfg := metricsender.Config{
			API: c, Spool: spool, Logger: loggo.NewContext(loggo.INFO).GetLogger(""),
			Registerer: prometheus.NewRegistry(),
		}

		add("a")
		if err := workertest.Start(t, metricsender.Run, cfg).Wait(); !errors.Is(err, api.ErrConnectionLost) {
			t.Fatalf("got %v, want the lost connection", err)
		}
		add("bad")
		add("c")
		time.Sleep(time.Minute)
		registry := prometheus.NewRegistry()
		cfg.Registerer = registry
		workertest.Start(t, metricsender.Run, cfg)
		time.Sleep(time.Minute)
		add("d")
		synctest.Wait()

		workertest.Want(t, "calls", c.got, []string{"00:00 a", "01:00 a", "01:30 a", "01:30 bad", "01:30 c", "02:00 d"})
		workertest.Want(t, "spool", spool.Report(), map[string]any{
			"batches": 0, "dropped": map[string]int{"overflow": 0, "unreadable": 0, "refused": 1},
		})
		workertest.Want(t, "metrics", workertest.Metrics(t, registry), map[string]float64{
			"plenum_metric_send_duration_seconds ok":      3,
			"plenum_metric_send_duration_seconds error":   1,
			"plenum_metric_send_duration_seconds refused": 1,
		})
	})
}
