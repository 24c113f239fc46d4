package examples_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

// TestEmbeddersUpgradeStep runs the upgrade step of docs/framework/embedding.md.
func TestEmbeddersUpgradeStep(t *testing.T) {
	jujud := filepath.Join(t.TempDir(), "jujud")
	goTool(t, jujudDir, "build", "-buildvcs=false", "-ldflags=-s", "-o", jujud, ".")
	c := e2etest.Bootstrap(t)
	c.Do("deploy", c.Charm("app", "", ""))

	path := filepath.Join(c.Agent("machine-0").DataDir, "units", "unit-app-0", "agent.conf")
	editConfig := func(old, edited string) {
		defer c.KillUntil("machine-0")()
		if err := os.WriteFile(path, []byte(strings.Replace(readAll(t, path), old, edited, 1)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	editConfig("tag:", "min-free-gib: lots\ntag:")
	c.Run("upgrade-controller", "--agent-binary", jujud)
	c.Refuse(`convert min-free-gib to MiB: min-free-gib in agent.conf is "lots"`, "upgrade-model")

	editConfig("lots", "2")
	c.Do("upgrade-model")
	conf := readAll(t, path)
	if !strings.Contains(conf, `min-free-mib: "2048"`) || !strings.Contains(conf, "upgraded-to-version: 1.0.0") {
		t.Errorf("agent.conf is:\n%s", conf)
	}
}
