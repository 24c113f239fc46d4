package e2e_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

func TestManualHasEveryMetric(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(e2etest.Source("docs", "framework", "metrics.md"))
	if err != nil {
		t.Fatal(err)
	}
	documented := map[string]string{} // each name's type
	tableRow := regexp.MustCompile("(?m)^\\| `(plenum_\\w+)[^|]*\\| (\\w+)")
	for _, row := range tableRow.FindAllStringSubmatch(string(page), -1) {
		documented[row[1]] = row[2]
	}

	// A summary appears with its first event, so each worker is given something to do.
	c := e2etest.Bootstrap(t)
	c.Do("deploy", c.Charm("app", "", `if [ $hook = collect-metrics ]; then add-metric users=1; fi`,
		e2etest.Files{"metrics.yaml": "metrics: {users: {type: gauge, description: Users.}}"}))
	c.Run("set-meter-status", "app", "AMBER")
	scrape := func() string { return c.Get(c.Agent("controller").MetricsURL) + c.Get(c.Agent("machine-0").MetricsURL) }
	var typeLines []string
	for name, kind := range documented {
		// Nothing is down, and this is not LXD.
		if !regexp.MustCompile("down_since|firewaller|instance_mutater").MatchString(name) {
			typeLines = append(typeLines, "# TYPE "+name+" "+kind)
		}
	}
	e2etest.Eventually(t, func() error { return contains(scrape(), typeLines...) })

	for line := range strings.Lines(scrape()) {
		if fields := strings.Fields(line); strings.HasPrefix(line, "# TYPE plenum_") && documented[fields[2]] == "" {
			t.Errorf("docs/framework/metrics.md does not have the %s %s", fields[3], fields[2])
		}
	}
}
