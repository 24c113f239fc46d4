package examples_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

// buildEarlierJujud builds the example as it might have been in 0.9.0, when a location was the name of a rack.
func buildEarlierJujud(t *testing.T, output string) {
	earlier := strings.NewReplacer(
		`Version: "1.0.0", Unit`, `Version: "0.9.0", Unit`,
		"RecordConfig[Location]", "RecordConfig[string]", "Version: 2, Upgrade: upgradeLocation,", "",
		"m.Location, _ =", "m.Rack, _ =", "p.Machine, p.Location)", "p.Machine, p.Location.Rack)",
	)
	dir, replace := t.TempDir(), map[string]string{}
	for _, name := range []string{"main.go", "inventory/records.go", "inventory/methods.go"} {
		source, edited := e2etest.Source("docs", "examples", "jujud", name), filepath.Join(dir, filepath.Base(name))
		must(t, os.WriteFile(edited, []byte(earlier.Replace(readAll(t, source))), 0o600))
		replace[source] = edited
	}
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	must(t, err)
	must(t, os.WriteFile(dir+"/overlay.json", overlay, 0o600))
	goTool(t, jujudDir, "build", "-buildvcs=false", "-ldflags=-s", "-overlay", dir+"/overlay.json", "-o", output, ".")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// TestInventory follows docs/framework/extensions.md, and then takes the records through every kind of upheaval.
// Only the operator knows a location and only a hook a role, so no worker can put those back.
func TestInventory(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	jujud, earlier := filepath.Join(bin, "jujud"), filepath.Join(bin, "jujud-0.9.0")
	goTool(t, jujudDir, "build", "-buildvcs=false", "-ldflags=-s", "-o", jujud, ".")
	goTool(t, jujudDir, "build", "-buildvcs=false", "-ldflags=-s", "-o", filepath.Join(bin, "plenum"), "./jujuctl")
	buildEarlierJujud(t, earlier)
	for _, program := range []string{"plenumd", "plenum-hook"} {
		must(t, os.Symlink(e2etest.Binary(program), filepath.Join(bin, program)))
	}
	c := e2etest.Bootstrap(t, "--agent-binary", earlier).Using(bin)
	want := func(when string, parts ...string) {
		t.Helper()
		c.Wait()
		listing := c.Run("inventory", "--format", "json")
		for _, part := range parts {
			if !strings.Contains(listing, part) {
				t.Fatalf("%s, the inventory lacks %s:\n%s", when, part, listing)
			}
		}
	}

	c.Run("add-model", "shop")
	c.Do("deploy", c.Charm("web", "", `[ $hook != start ] || role-set primary`), "-n", "2")
	c.Run("locate", "0", "r12")
	c.Refuse(`machine "7" not found`, "locate", "7", "r12")
	c.Refuse("usage: jujuctl locate MACHINE RACK", "locate", "0")
	awaitText(t, "0\n1\n", func() string { return c.Run("__complete", "locate", "") })
	awaitText(t, "Machine  Hostname", func() string { return c.Run("inventory") })
	awaitText(t, `"rack":"r12"`, func() string { return c.Exec("web/0", "inventory-get --format json") })

	resume := c.KillUntil("machine-1")
	c.Run("survey")
	c.Refuse("machine 1: inventory: it has yet to report its facts", "wait", "--timeout", "1s")
	resume()

	failing := `[ $hook != upgrade-charm ] || { role-set lost; exit 1; }`
	c.Run("deploy", c.Charm("db", "", ""), "--to", "0")
	want("after a survey", `"id":"1","survey":1`, `"web/0":"primary"`)
	c.Run("refresh", "db", "--path", c.Charm("db", "", failing))
	c.Refuse("upgrade-charm", "wait")
	if listing := c.Run("inventory", "--format", "json"); strings.Contains(listing, "lost") {
		t.Errorf("a failed hook's write was committed: %s", listing)
	}
	c.Run("remove-application", "db", "--no-prompt", "--force")

	c.Kill("controller")
	want("after a kill", `"rack":"r12"`, `"web/0":"primary"`)

	c.Run("upgrade-controller", "--agent-binary", jujud)
	c.Run("upgrade-model")
	kept := []string{`"room":"main","rack":"r12"`, `"web/0":"primary"`}
	want("after an upgrade", kept...)

	backup := filepath.Join(c.Scratch, "backup.zip")
	c.Run("create-backup", "--filename", backup)
	c.Run("locate", "0", "r99", "--room", "cellar")
	want("after a move", `"room":"cellar","rack":"r99"`)
	c.Run("restore-backup", backup, "--replace", "--agent-binary", jujud)
	c.Run("switch", "local:shop")
	want("after a restore", kept...)

	c.Bootstrap("plain")
	c.Refuse(`records of the extension "inventory", which the target controller lacks`,
		"migrate", "local:shop", "plain")
	c.Run("destroy-controller", "plain", "--no-prompt")
	c.Bootstrap("other", "--agent-binary", jujud)
	c.Run("migrate", "local:shop", "other")
	c.Run("switch", "other:shop")
	want("after a migration", kept...)

	c.Run("enable-ha", "--agent-binary", jujud)
	resume = c.KillUntil("controller")
	awaitText(t, kept[0], func() string { return fmt.Sprint(c.Try("inventory", "--format", "json")) })
	want("after a failover", kept...)
	resume()

	c.Do("remove-machine", "0", "--force", "--no-prompt")
	if listing := c.Run("inventory", "--format", "json"); strings.Contains(listing, "r12") ||
		strings.Contains(listing, "web/0") || !strings.Contains(listing, "web/1") {
		t.Errorf("the records of machine 0 and its unit, and only those, should have gone: %s", listing)
	}
	c.Run("destroy-controller", "other", "--no-prompt", "--destroy-all-models", "--force")
}
