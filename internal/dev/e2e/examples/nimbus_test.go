package examples_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

// testNimbus follows docs/framework/providers.md.
func testNimbus(t *testing.T, jujud string) {
	c := e2etest.New(t)
	dir := filepath.Join(c.Scratch, "nimbus")
	want := func(pattern string, count int) {
		t.Helper()
		if found, _ := filepath.Glob(filepath.Join(dir, pattern)); len(found) != count {
			t.Fatalf("nimbus has %q, want %d like %s", found, count, pattern)
		}
	}
	bootstrap := []string{"bootstrap", "nimbus", "--agent-binary", jujud, "--config", "api-port=0"}
	c.Refuse("nimbus-dir must be an absolute path", bootstrap...)
	c.Run(append(bootstrap, "--config", "nimbus-dir="+dir)...)
	c.Refuse("nimbus-dir cannot be changed", "model-config", "nimbus-dir=/srv")

	c.Do("deploy", c.Charm("web", "", `[ $hook != start ] || open-port 80/tcp`), "-n", "2")
	want("*/instances/*", 2)
	want("*/groups/*", 0)

	c.Do("expose", "web", "--to-cidrs", "192.0.2.0/24")
	const rules = `[{"protocol":"tcp","from":80,"to":80,"source":"192.0.2.0/24"}]`
	if got := readAll(t, dir+"/*/groups/*"); got != rules+rules {
		t.Fatalf("the groups are %s, want %s for each machine", got, rules)
	}

	// What drifts while the controller is down is repaired when it is back.
	groups, _ := filepath.Glob(dir + "/*/groups/0")
	resume := c.KillUntil("controller")
	if err := os.WriteFile(groups[0], []byte("spoilt"), 0o600); err != nil {
		t.Fatal(err)
	}
	resume()
	awaitText(t, rules, func() string { text, _ := os.ReadFile(groups[0]); return string(text) })

	c.Wait()
	c.Do("remove-unit", "web/1")
	want("*/instances/*", 1)
	want("*/groups/*", 1)
	c.Do("unexpose", "web")
	want("*/groups/*", 0)
	c.Run("destroy-controller", "nimbus", "--no-prompt", "--destroy-all-models")
	want("*", 0)
}
