//go:build real

package e2e_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/dev/e2e/promtest"
)

func TestRealPrometheusBlamesTheRootOfACrashLoop(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t)
	c.Do("deploy", greeter)
	machine := c.Agent("machine-0")
	promtest.Lint(t, machine.MetricsURL)
	promtest.Lint(t, c.Agent("controller").MetricsURL)

	targets := filepath.Join(c.Scratch, "targets.json")
	if err := os.WriteFile(targets, []byte(c.Run("agents", "--format", "file-sd")), 0o600); err != nil {
		t.Fatal(err)
	}
	prometheus := promtest.Start(t, targets)
	prometheus.Await(`plenum_provisioner_operation_duration_seconds_count{
		agent="controller", engine="model-default", operation="start", result="ok"} == 1`)
	prometheus.Await(
		`plenum_engine_manifold_state{agent="machine-0", engine="greeter/0", manifold="uniter", state="started"}`)

	// With a file in place of its directory the spool cannot open, and two workers need it.
	spool := filepath.Join(machine.DataDir, "units", "unit-greeter-0", "metrics")
	if err := os.RemoveAll(spool); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(spool, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	c.Run("engine", "bounce", "greeter/0", "metric-spool")
	const blamed = `ALERTS{alertname="PlenumManifoldCrashLooping",
		agent="machine-0", engine="greeter/0", manifold="metric-spool"}`
	prometheus.Await(blamed + ` and ALERTS{alertstate="firing"}`)
	prometheus.Await(
		`count(plenum_engine_manifold_state{manifold=~"metric-collect|metric-sender", state="missing"}) == 2`)
	others := prometheus.Query(`last_over_time(ALERTS[1h]) unless last_over_time(` + blamed + `[1h])`)
	if len(others) > 0 {
		t.Errorf("there were alerts for more than the root cause: %v", others)
	}
	wantText(t, c.Run("engine", "why"), "metric-spool", "cannot open the metric spool")
}
