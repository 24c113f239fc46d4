package controller

import (
	"context"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

var testTexts = store.NewKind[string]("test-text")

func TestStoreSaysHowFullItIs(t *testing.T) {
	t.Parallel()
	n, registry := newNode(t), prometheus.NewRegistry()
	cfg := StateConfig{
		Dir: n.dir, Providers: provider.Registry{"site": n.site}, Logger: quiet, QuotaMiB: "1", Registerer: registry,
	}
	_, err := n.dir.Create(params.Bootstrap{Provider: "site", Settings: map[string]string{"api-port": "0"}},
		cfg.Providers)
	must(t, err)
	e, err := engine.New(engine.DefaultConfig())
	must(t, err)
	defer func() { e.Kill(); _ = e.Wait() }() // it was killed
	opened := make(chan *state.Controller, 1)
	must(t, e.Install("store", engine.Run(engine.Fixed(cfg), func(ctx context.Context, cfg StateConfig) error {
		return RunState(ctx, cfg, func(c *state.Controller) { opened <- c })
	})))
	records := (<-opened).Store().Partition("test")

	for _, step := range []struct {
		percent int
		want    string
	}{
		{85, "the controller's store is over 80% of its quota of 1 MiB"},
		{95, "the controller's store has reached its quota of 1 MiB"},
		{10, ""},
	} {
		must(t, records.Update(t.Context(), func(_ *store.Reader, w *store.Writer) error {
			testTexts.Put(w, "only", strings.Repeat("x", step.percent<<20/100))
			return nil
		}))
		eventually(t, "the store's health was "+step.want, func() bool {
			problem := e.Snapshot().Manifolds["store"].Degraded
			return strings.HasPrefix(problem, step.want) && (problem == "") == (step.want == "")
		})
		families, err := registry.Gather()
		must(t, err)
		gauges := map[string]float64{}
		for _, family := range families {
			gauges[family.GetName()] = family.GetMetric()[0].GetGauge().GetValue()
		}
		if int(100*gauges["plenum_store_used_bytes"]/gauges["plenum_store_quota_bytes"]) != step.percent {
			t.Errorf("the metrics are %v at %d%%", gauges, step.percent)
		}
	}
}
