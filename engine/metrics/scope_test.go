package metrics_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/engine/metrics"
)

func depth(value float64) prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "depth", Help: "Depth."}, func() float64 { return value })
}

func TestScope(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	want := func(lines ...string) {
		t.Helper()
		if diff := cmp.Diff(lines, scrape(t, registry)); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	}
	a, b := metrics.NewScope(registry, "a"), metrics.NewScope(registry, "b")

	a.MustRegister(depth(1), depth(2))
	b.MustRegister(depth(3))
	want(`depth{engine="a"} 2`, `depth{engine="b"} 3`)

	if err := a.Register(prometheus.NewGauge(prometheus.GaugeOpts{Name: "depth", Help: "Another."})); err == nil {
		t.Error("a different metric took a name that is in use")
	}
	want(`depth{engine="a"} 2`, `depth{engine="b"} 3`)

	a.Close()
	if err := a.Register(depth(4)); err == nil {
		t.Error("a closed scope accepted a collector")
	}
	want(`depth{engine="b"} 3`)

	if !b.Unregister(depth(0)) || b.Unregister(depth(0)) {
		t.Error("Unregister must succeed once")
	}
	want()
}

// exporter describes nothing in advance, like OpenTelemetry's.
type exporter struct{ value float64 }

func (*exporter) Describe(chan<- *prometheus.Desc)      {}
func (e *exporter) Collect(ch chan<- prometheus.Metric) { depth(e.value).Collect(ch) }

func TestScopeTakesUncheckedCollectors(t *testing.T) {
	registry := prometheus.NewRegistry()
	want := func(lines ...string) {
		t.Helper()
		if diff := cmp.Diff(lines, scrape(t, registry)); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	}
	scope, restarted := metrics.NewScope(registry, "a"), &exporter{2}

	scope.MustRegister(&exporter{1}, restarted)
	want(`depth{engine="a"} 2`)

	if !scope.Unregister(restarted) {
		t.Error("Unregister did not find the collector")
	}
	want(`depth{engine="a"} 1`)

	scope.Close()
	want()
}
