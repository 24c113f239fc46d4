package metrics_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/worker/v3/dependency"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/engine/enginetest"
	"github.com/plenum-agents/plenum/engine/metrics"
	"github.com/plenum-agents/plenum/flags"
	"github.com/plenum-agents/plenum/flags/fortress"
)

var errBoom = errors.New("boom")

func idle(ctx context.Context, _ int) error { <-ctx.Done(); return nil }
func crash(context.Context, int) error      { return errBoom }
func finish(context.Context, int) error     { return nil }

func needing(fn func(context.Context, int) error, inputs ...string) dependency.Manifold {
	return engine.Run(func(in *engine.In) int {
		for _, name := range inputs {
			in.After(name)
		}
		return 0
	}, fn)
}

func falseFlag() dependency.Manifold {
	return engine.Value(engine.Key[engine.Flag]("flag"), engine.Flag(flags.Value(false)))
}

// scrape returns the samples as Prometheus would read them, without their common prefix.
func scrape(t *testing.T, registry prometheus.Gatherer) (lines []string) {
	t.Helper()
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(&text, family); err != nil {
			t.Fatal(err)
		}
	}
	for line := range strings.Lines(text.String()) {
		if !strings.HasPrefix(line, "#") {
			lines = append(lines, strings.TrimPrefix(strings.TrimSpace(line), "plenum_engine_manifold_"))
		}
	}
	return lines
}

func start(t *testing.T, manifolds dependency.Manifolds) (*enginetest.Graph, *prometheus.Registry) {
	g, registry := enginetest.Start(t, manifolds), prometheus.NewPedanticRegistry()
	registry.MustRegister(metrics.NewCollector(g.Engine))
	return g, registry
}

func TestCollector(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, registry := start(t, dependency.Manifolds{
			"slow": engine.Provide("slow", engine.Fixed(0), func(ctx context.Context, _ int, ready func(int)) error {
				time.Sleep(200 * time.Millisecond)
				ready(0)
				engine.SetHealth(ctx, errBoom)
				<-ctx.Done()
				time.Sleep(500 * time.Millisecond)
				return nil
			}),
			"crash":    needing(crash),
			"flag":     falseFlag(),
			"housed":   engine.Housing{Flags: []string{"flag"}}.Decorate(needing(idle)),
			"host":     engine.Nested(engine.Fixed(dependency.Manifolds{"inner": needing(idle)})),
			"bad\xffe": needing(idle),
		})
		g.Bounce("slow")

		got := scrape(t, registry)
		for _, want := range []string{
			`starts_total{engine="main",manifold="slow"} 2`,
			`stops_total{cause="bounce",engine="main",manifold="slow"} 1`,
			`stops_total{cause="error",engine="main",manifold="slow"} 0`,
			`start_duration_seconds_sum{engine="main",manifold="slow"} 0.4`,
			`stop_duration_seconds_sum{engine="main",manifold="slow"} 0.5`,
			`degraded{engine="main",manifold="slow"} 1`,
			`backoff_seconds{engine="main",manifold="slow"} 0`,
			`state{engine="main",manifold="crash",state="backoff"} 1`,
			`consecutive_failures{engine="main",manifold="crash"} 1`,
			`down_since_timestamp_seconds{engine="main",manifold="crash"} 9.466848e+08`,
			`flag{engine="main",manifold="flag"} 0`,
			`gated{engine="main",manifold="housed"} 1`,
			`starts_total{engine="main/host",manifold="inner"} 1`,
		} {
			if !slices.Contains(got, want) {
				t.Errorf("the scrape lacks %s", want)
			}
		}
		if slices.Contains(got, `backoff_seconds{engine="main",manifold="crash"} 0`) {
			t.Error("a manifold in backoff shows none")
		}

		g.Uninstall("host")
		for _, line := range scrape(t, registry) {
			if strings.Contains(line, "host") {
				t.Errorf("a series outlived its manifold: %s", line)
			}
		}
	})
}

func TestRootCause(t *testing.T) {
	deaf := func(release <-chan struct{}) dependency.Manifold {
		return needing(func(context.Context, int) error { <-release; return nil })
	}
	crashLater := func(ctx context.Context, _ int) error {
		select {
		case <-time.After(5 * time.Second):
			return errBoom
		case <-ctx.Done():
			return nil
		}
	}
	for name, test := range map[string]struct {
		graph  func(release <-chan struct{}) dependency.Manifolds
		bounce string
		want   []string
	}{
		"a crash loop, up or down, and not what it takes with it": {
			graph: func(<-chan struct{}) dependency.Manifolds {
				return dependency.Manifolds{"a": needing(crashLater), "b": needing(idle, "a"), "c": needing(crash, "b")}
			},
			want: []string{"a"},
		},
		"a failure beside that of an optional input": {
			graph: func(<-chan struct{}) dependency.Manifolds {
				return dependency.Manifolds{"a": needing(crash), "b": engine.Run(engine.Key[int]("a").Maybe, crash)}
			},
			want: []string{"a", "b"},
		},
		"nothing finished or gated": {
			graph: func(<-chan struct{}) dependency.Manifolds {
				return dependency.Manifolds{
					"done":     needing(finish),
					"flag":     falseFlag(),
					"fortress": fortress.Manifold("fortress"),
					"flagged":  engine.Housing{Flags: []string{"flag"}}.Decorate(needing(idle)),
					"guest":    engine.Housing{Occupy: "fortress"}.Decorate(needing(idle)),
					"below":    needing(idle, "flagged", "guest"),
				}
			},
		},
		"whoever needs what will never come": {
			graph: func(<-chan struct{}) dependency.Manifolds {
				return dependency.Manifolds{
					"done": needing(finish), "a": needing(idle, "done"),
					"b": needing(idle, "typo"), "c": needing(idle, "b"),
				}
			},
			want: []string{"a", "b"},
		},
		"a stuck worker and not its host": {
			graph: func(release <-chan struct{}) dependency.Manifolds {
				return dependency.Manifolds{
					"host": engine.Nested(engine.Fixed(dependency.Manifolds{"deaf": deaf(release)})),
				}
			},
			bounce: "host",
			want:   []string{"deaf"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				release := make(chan struct{})
				defer close(release)
				g, registry := start(t, test.graph(release))
				if test.bounce != "" {
					g.Bounce(test.bounce)
				}
				g.Pass(time.Minute)
				for range 30 {
					g.Pass(time.Second)
					var got []string
					for _, line := range scrape(t, registry) {
						if strings.HasPrefix(line, "root_cause") && strings.HasSuffix(line, " 1") {
							got = append(got, strings.Split(line, `"`)[3])
						}
					}
					if !slices.Equal(got, test.want) {
						t.Fatalf("the root causes are %v, want %v", got, test.want)
					}
				}
			})
		})
	}
}

func TestRootCauseOfASlowStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, registry := start(t, dependency.Manifolds{
			"db": needing(idle),
			"http": needing(func(ctx context.Context, _ int) error {
				<-ctx.Done()
				time.Sleep(20 * time.Second)
				return nil
			}, "db"),
		})
		g.Bounce("db")
		g.Pass(10 * time.Second)

		got := scrape(t, registry)
		for _, want := range []string{
			`root_cause{engine="main",manifold="http"} 1`,
			`root_cause{engine="main",manifold="db"} 0`,
		} {
			if !slices.Contains(got, want) {
				t.Errorf("the scrape lacks %s", want)
			}
		}
	})
}
