package daemon

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/workers/upgradesteps"
)

func TestBadOptions(t *testing.T) {
	run := func(context.Context, *agent.Agent) error { return nil }
	for want, opts := range map[string]Options{
		"<nil>":                {UpgradeSteps: []upgradesteps.Step{{Version: "1.2.0", Run: run}}},
		`the version "v1.2.0"`: {Version: "v1.2.0"},
		`"tidy" has the version "2"`: {
			UpgradeSteps: []upgradesteps.Step{{Version: "2", Description: "tidy", Run: run}},
		},
		`"tidy" has no Run`: {UpgradeSteps: []upgradesteps.Step{{Version: "1.2.0", Description: "tidy"}}},
	} {
		if got := fmt.Sprint(opts.withDefaults().validate()); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
