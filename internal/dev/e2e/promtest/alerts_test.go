//go:build real

package promtest_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/juju/loggo"
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/flags/gate"
	"github.com/plenum-agents/plenum/internal/dev/e2e/promtest"
)

func TestRealAlertRules(t *testing.T) {
	tests := filepath.Join(filepath.Dir(promtest.Rules(t)), "alerts_test.yml")
	if out, err := exec.CommandContext(t.Context(), "promtool", "test", "rules", tests).CombinedOutput(); err != nil {
		t.Errorf("promtool: %v\n%s", err, out)
	}
}

var errDiskFull = errors.New("disk full")

// program has a store that keeps crashing while broken is closed, dependents that
// stop or fail with it, and workers that are finished and gated.
func program(up chan<- struct{}, broken <-chan struct{}) dependency.Manifolds {
	store := engine.Key[int]("store")
	idle := func(ctx context.Context, _ int) error { <-ctx.Done(); return nil }
	fragile := func(ctx context.Context, _ int) error {
		select {
		case <-broken:
			return errDiskFull
		case <-ctx.Done():
			return nil
		}
	}
	return dependency.Manifolds{
		"store": engine.Provide(store, engine.Fixed(0), func(ctx context.Context, _ int, ready func(int)) error {
			ready(0)
			select {
			case <-time.After(500 * time.Millisecond): // long enough for the client to fail first
			case <-ctx.Done():
			}
			return fragile(ctx, 0)
		}),
		"client": engine.Run(store.Need, fragile),
		"server": engine.Run(store.Need, idle),
		"setup":  engine.Run(engine.Fixed(0), func(context.Context, int) error { close(up); return nil }),
		"gate":   gate.Manifold("gate", nil),
		"flag":   gate.Flag("flag", "gate"),
		"job":    engine.Housing{Flags: []string{"flag"}}.Decorate(engine.Run(store.Need, idle)),
	}
}

// The program runs nested, and one Prometheus scrapes it in full and compactly.
func TestRealPrometheusAlertsOnTheRootCause(t *testing.T) {
	dir, up, broken, done := t.TempDir(), make(chan struct{}), make(chan struct{}), make(chan error, 1)
	go func() {
		done <- agent.Run(t.Context(), agent.Options{
			Name:    "demo",
			Dir:     dir,
			Logging: loggo.NewContext(loggo.WARNING),
			Engine: func(cfg *engine.Config) {
				cfg.ErrorDelay, cfg.MaxDelay = 50*time.Millisecond, 200*time.Millisecond
			},
			Manifolds: func(agent.Env) dependency.Manifolds {
				return dependency.Manifolds{"app": engine.Nested(engine.Fixed(program(up, broken)))}
			},
		})
	}()
	select {
	case <-up:
		t.Cleanup(func() {
			// Run reports a worker that fails during the shutdown, and the broken store may fail at any time.
			if err := <-done; err != nil && !errors.Is(err, errDiskFull) {
				t.Error(err)
			}
		})
	case err := <-done:
		t.Fatal(err)
	}
	info, err := introspect.Find(dir)
	if err != nil {
		t.Fatal(err)
	}
	promtest.Lint(t, info.MetricsURL)
	promtest.Lint(t, info.MetricsURL+"?compact=true")

	prometheus := promtest.Start(t, fileSD(t, info.MetricsURL))
	prometheus.Await(`plenum_engine_manifold_starts_total{engine="demo/app", manifold="server"} == 1`)
	prometheus.Await(`plenum_engine_manifold_gated{manifold="job"} == 1`)
	prometheus.Await(`count({mode="compact", engine="demo/app"}) <= 20`)
	if alerts := prometheus.Query(`ALERTS`); len(alerts) > 0 {
		t.Fatalf("a healthy program has alerts: %v", alerts)
	}

	close(broken)
	for _, mode := range []string{"full", "compact"} {
		prometheus.Await(fmt.Sprintf(
			`ALERTS{alertstate="firing", alertname="PlenumManifoldCrashLooping", manifold="store", mode=%q}`, mode))
	}
	prometheus.Await(`plenum_engine_manifold_consecutive_failures{manifold="client"} >= 5`)
	others := prometheus.Query(`last_over_time(ALERTS{alertstate="firing", manifold!="store"}[1h])`)
	if len(others) > 0 {
		t.Errorf("alerts fired for more than the root cause: %v", others)
	}
}

func fileSD(t *testing.T, metricsURL string) string {
	target, err := url.Parse(metricsURL)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "targets.json")
	targets := fmt.Appendf(nil, `[
		{"targets": [%[1]q], "labels": {"mode": "full"}},
		{"targets": [%[1]q], "labels": {"mode": "compact", "__param_compact": "true"}}
	]`, target.Host)
	if err := os.WriteFile(path, targets, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
