package metrics_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"github.com/juju/worker/v3/dependency"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/engine/metrics"
)

func TestCompact(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unit := func(store dependency.Manifold) dependency.Manifold {
			return engine.Nested(engine.Fixed(dependency.Manifolds{
				"store": store, "server": needing(idle, "store"), "logger": needing(idle),
			}))
		}
		g, registry := start(t, dependency.Manifolds{"well": unit(needing(idle)), "ill": unit(needing(crash))})
		for _, name := range []string{"main/well", "main/ill"} {
			calls := prometheus.NewSummary(prometheus.SummaryOpts{Name: "calls", Help: "Calls."})
			drops := prometheus.NewCounter(prometheus.CounterOpts{Name: "drops_total", Help: "Drops."})
			metrics.NewScope(registry, name).MustRegister(depth(2), calls, drops)
		}
		full, compact := scrape(t, registry), scrape(t, metrics.Compact(g.Engine, registry))
		with := func(lines []string, label string) []string {
			lacks := func(line string) bool { return !strings.Contains(line, label) }
			return slices.DeleteFunc(slices.Clone(lines), lacks)
		}

		want := []string{
			`depth{engine="main/well"} 2`,
			`plenum_engine_errors_total{engine="main/well"} 0`,
			`plenum_engine_manifolds{engine="main/well",state="started"} 3`,
			`plenum_engine_starts_total{engine="main/well"} 3`,
		}
		if diff := cmp.Diff(want, with(compact, `"main/well"`)); diff != "" {
			t.Errorf("the healthy engine, -want +got:\n%s", diff)
		}
		for _, label := range []string{
			`engine="main",`, `"main/ill",manifold="store"`, `"main/ill",manifold="server"`,
			`calls_count{engine="main/ill"`,
		} {
			if diff := cmp.Diff(with(full, label), with(compact, label)); diff != "" || len(with(full, label)) == 0 {
				t.Errorf("%s is not in full, -want +got:\n%s", label, diff)
			}
		}
		if lines := with(compact, `manifold="logger"`); len(lines) > 0 {
			t.Errorf("a healthy manifold has %q", lines)
		}
	})
}
