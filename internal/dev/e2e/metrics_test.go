package e2e_test

import (
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

func TestCharmMetrics(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t)
	c.Do("deploy", c.Charm("app", "", `
		if [ $hook = start ]; then echo 3 >users; fi
		if [ $hook = collect-metrics ]; then add-metric --labels plan=free users=$(cat users); fi`,
		e2etest.Files{"metrics.yaml": "metrics: {users: {type: gauge, description: Users.}, juju-units: }"}))
	awaitOutput(t, c, []string{"metrics", "app"}, "app/0", "juju-units  1", "users       3      plan=free")
	wantEqual(t, "the number of metrics", len(e2etest.JSON[[]struct{}](c, "metrics", "app", "app/0")), 2)
	c.Refuse(`application "other" not found`, "metrics", "other")
	c.Refuse("--all", "metrics")

	// Collection resumes with the connection.
	c.Exec("app/0", "echo 4 >users")
	c.Kill("controller")
	awaitOutput(t, c, []string{"metrics", "--all", "--format", "json"},
		`"metric":"users","value":"4","labels":{"plan":"free"}`)
	wantText(t, c.Get(c.Agent("machine-0").MetricsURL),
		`plenum_metric_spool_dropped_batches_total{engine="app/0",reason="overflow"} 0`)

	c.Do("remove-unit", "app/0", "--no-prompt")
	wantEqual(t, "the metrics of a removed unit", c.Run("metrics", "--all", "--format", "json"), "[]\n")
}

func TestMeterStatus(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t)
	c.Run("deploy", c.Charm("app", "", `
		if [ $hook = install ]; then pause install; fi
		if [ $hook = meter-status-changed ]; then
			if [ $JUJU_METER_STATUS = RED ]; then pause red; fi
			echo "$JUJU_METER_STATUS $JUJU_METER_INFO" >"$scratch/meter"
		fi`))
	c.Run("set-meter-status", "app", "green")
	c.Touch("install")
	c.Wait()
	c.WantHooks("app/0", "install", "leader-elected", "config-changed", "start", "meter-status-changed")

	c.Run("set-meter-status", "app/0", "RED", "--info", "$(unpaid) bill")
	c.AwaitPause("red")
	c.Refuse("has yet to see its meter status", "wait", "--timeout", "200ms")

	// A hook that is cut short runs again, and one that has ended does not.
	c.Kill("machine-0")
	e2etest.Eventually(t, func() error {
		return contains(c.Read("hooks-app-0"), "changed\nmeter-status-changed\nmeter-status-changed")
	})
	c.Touch("red")
	c.Wait()
	wantEqual(t, "what the hook saw", c.Read("meter"), "RED $(unpaid) bill")
	c.WantHooks("app/0", "meter-status-changed", "meter-status-changed")
	c.Kill("machine-0")
	c.Do("set-meter-status", "app", "RED", "--info", "$(unpaid) bill")
	c.Do("set-meter-status", "app", "AMBER")
	c.WantHooks("app/0", "meter-status-changed")

	c.Refuse("expected GREEN, AMBER or RED", "set-meter-status", "app", "BLUE")
	c.Refuse("not found", "set-meter-status", "app/7", "RED")
}
