package e2e_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

// awaitOneCause waits until `engine why` lists exactly one root cause, which others share.
func awaitOneCause(t *testing.T, c *e2etest.Controller, manifold string, others int, args ...string) {
	t.Helper()
	e2etest.Eventually(t, func() error {
		// The command fails if an agent is down, and still prints what it has learnt.
		out, _ := c.Try(append([]string{"engine", "why", "--format", "json"}, args...)...)
		var causes []engine.RootCause
		err := json.Unmarshal([]byte(out), &causes)
		if err != nil || len(causes) != 1 || causes[0].Manifold != manifold || len(causes[0].Others) != others {
			text, _ := c.Try(append([]string{"engine", "why"}, args...)...)
			return fmt.Errorf("want one cause in %s with %d others, got:\n%s", manifold, others, text)
		}
		return nil
	})
}

func TestRootCausesAreFewAndOutliveTheAgent(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t)
	c.Do("add-machine", "-n", "2")
	c.Do("deploy", c.Charm("app", "", `[ $hook != config-changed ] || [ "$(config-get step)" != 1 ] || pause hook`,
		stepOption), "-n", "5", "--to", "0,0,0,0,1")

	scrape := c.Get(c.Agent("machine-0").MetricsURL + "?compact=true")
	if n := strings.Count(scrape, `engine="app/0"`); n == 0 || n > 20 {
		t.Errorf("a healthy unit has %d series in a compact scrape", n)
	}

	c.Run("config", "app", "step=1")
	awaitOneCause(t, c, "uniter", 3, "machine-0")
	awaitOutput(t, c, []string{"engine", "why", "machine-0"}, "3 waiting for the machine lock")
	awaitOutput(t, c, []string{"engine", "why", "machine-0", "unit-host"}, "running")
	awaitOutput(t, c, []string{"engine", "stacks", "machine-0", "unit-host"}, `"manifold":"uniter"`)
	hung := time.Now().Format(time.RFC3339Nano)
	c.Touch("hook")
	c.Wait()

	resumeController := c.KillUntil("controller")
	awaitOneCause(t, c, "api-caller", 6)
	resumeMachine := c.KillUntil("machine-0")
	awaitOneCause(t, c, "uniter", 3, "machine-0", "--at", hung)
	awaitOutput(t, c, []string{"engine", "events", "app/0", "--at", "now"}, "api-caller failed")
	c.Refuse("not running", "engine", "graph", "app/0")
	resumeController()
	resumeMachine()
	c.Wait()
}
