package examples_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

const jujudDir = docsDir + "/examples/jujud"

func TestJujudSource(t *testing.T) {
	wantSamplesFrom(t, "framework/embedding.md", jujudDir)
	wantSamplesFrom(t, "framework/providers.md", jujudDir)
	wantSamplesFrom(t, "framework/extensions.md", jujudDir, jujudDir+"/inventory", jujudDir+"/jujuctl")
}

// TestJujud follows docs/framework/embedding.md.
func TestJujud(t *testing.T) {
	jujud := filepath.Join(t.TempDir(), "jujud")
	goTool(t, jujudDir, "build", "-buildvcs=false", "-o", jujud, ".")
	declared, err := exec.CommandContext(t.Context(), jujud, "graph", "unit").CombinedOutput()
	if err != nil || !strings.Contains(string(declared), "disk-monitor") {
		t.Errorf("graph unit: %v\n%s", err, declared)
	}

	t.Run("nimbus", func(t *testing.T) { testNimbus(t, jujud) })

	c := e2etest.Bootstrap(t, "--agent-binary", jujud)
	if err := os.Remove(jujud); err != nil { // the controller has its own copy
		t.Fatal(err)
	}
	c.Do("deploy", e2etest.Source("docs", "examples", "charms", "greeter"), "-n", "2")
	for i := range 2 {
		awaitText(t, fmt.Sprintf(`jujud_disk_free_bytes{engine="greeter/%d"}`, i), func() string {
			return c.Get(c.Agent(fmt.Sprint("machine-", i)).MetricsURL)
		})
	}
	monitor := func() engine.Status { return c.Graph("greeter/0").Manifolds["disk-monitor"] }
	if m := monitor(); m.State != engine.Started || !strings.Contains(fmt.Sprint(m.Inputs), "migration-fortress") {
		t.Errorf("disk-monitor is %s, with the inputs %v", m.State, m.Inputs)
	}
	awaitText(t, `"version":"1.0.0"`,
		func() string { return strings.ReplaceAll(c.Run("status", "--format", "json"), " ", "") })

	// An operator raises the limit beyond any disk.
	path := filepath.Join(c.Agent("machine-0").DataDir, "units", "unit-greeter-0", "agent.conf")
	conf := func() string { return readAll(t, path) }
	const byDefault, edited = `min-free-mib: "100"`, "min-free-mib: 999999999999999"
	awaitText(t, byDefault, conf)
	resume := c.KillUntil("machine-0")
	if err := os.WriteFile(path, []byte(strings.Replace(conf(), byDefault, edited, 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	resume()
	c.Do("model-config", "logging-config=<root>=WARNING")
	awaitText(t, "min-free-mib is 999999999999999", func() string { return monitor().Degraded })
	awaitText(t, "<root>=WARNING", conf)
	awaitText(t, "999999999999999", conf)
}

func awaitText(t *testing.T, want string, text func() string) {
	t.Helper()
	e2etest.Eventually(t, func() error {
		if got := text(); !strings.Contains(got, want) {
			return fmt.Errorf("want %q in:\n%s", want, got)
		}
		return nil
	})
}
