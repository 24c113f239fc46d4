package metricspool_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/dev/damage"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
	"github.com/plenum-agents/plenum/workers/metricspool"
)

// open never closes the last spool first, as after a crash.
func open(t *testing.T, a *agent.Agent) (*metricspool.Spool, *prometheus.Registry) {
	registry := prometheus.NewRegistry()
	spool, _ := workertest.Provide(t, metricspool.Run, metricspool.Config{Agent: a, Registerer: registry})
	return spool, registry
}

func add(t *testing.T, spool *metricspool.Spool, from, to int) {
	t.Helper()
	for n := from; n <= to; n++ {
		if err := spool.Add([]api.Metric{{Key: "n", Value: strconv.Itoa(n)}}); err != nil {
			t.Fatal(err)
		}
	}
}

func next(t *testing.T, spool *metricspool.Spool, want int) metricspool.Batch {
	t.Helper()
	batch, err := spool.Next(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	workertest.Want(t, "next batch", batch.Metrics, []api.Metric{{Key: "n", Value: strconv.Itoa(want)}})
	return batch
}

func overwrite(t *testing.T, a *agent.Agent, file, content string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(a.Dir(), "metrics", file), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestBatchStaysUntilItIsSent(t *testing.T) {
	a := workertest.Agent(t)
	spool, _ := open(t, a)
	add(t, spool, 1, 11)
	for want := 1; want <= 12; want++ {
		next(t, spool, want)
		spool, _ = open(t, a)
		add(t, spool, want+11, want+11)
		if err := spool.Sent(next(t, spool, want)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestLossesAreCountedAcrossRestarts(t *testing.T) {
	a := workertest.Agent(t)
	spool, _ := open(t, a)
	add(t, spool, 1, 1)
	inFlight := next(t, spool, 1)
	add(t, spool, 2, metricspool.Capacity+3)
	overwrite(t, a, "4", "")
	overwrite(t, a, "5", "[{")
	for _, batch := range []metricspool.Batch{inFlight, next(t, spool, 6)} {
		if err := spool.Refused(batch); err != nil {
			t.Fatal(err)
		}
	}

	spool, registry := open(t, a)
	next(t, spool, 7)
	workertest.Want(t, "metrics", workertest.Metrics(t, registry), map[string]float64{
		"plenum_metric_spool_batches":                          metricspool.Capacity - 3,
		"plenum_metric_spool_dropped_batches_total overflow":   3,
		"plenum_metric_spool_dropped_batches_total unreadable": 2,
		"plenum_metric_spool_dropped_batches_total refused":    1,
	})
}

func TestDamagedHeaderCostsNoBatch(t *testing.T) {
	damage.Each(t, func(t *testing.T, spoil func(string)) {
		a := workertest.Agent(t)
		spool, _ := open(t, a)
		add(t, spool, 1, 2)
		spoil(filepath.Join(a.Dir(), "metrics", "spool.json"))
		spoil(filepath.Join(a.Dir(), "metrics", "1"))
		spool, _ = open(t, a)
		next(t, spool, 2)
	})
}

func TestNewerFormatIsRefused(t *testing.T) {
	a := workertest.Agent(t)
	spool, _ := open(t, a)
	add(t, spool, 1, 1)
	overwrite(t, a, "spool.json", `{"format": 2}`)
	err := metricspool.Run(t.Context(), metricspool.Config{Agent: a}, nil)
	if err == nil || !strings.Contains(err.Error(), "run a newer plenumd") {
		t.Errorf("got %v, want a refusal", err)
	}
}
