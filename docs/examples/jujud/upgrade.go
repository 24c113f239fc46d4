package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/workers/upgradesteps"
)

var upgradeSteps = []upgradesteps.Step{
	{Version: "1.0.0", Description: "convert min-free-gib to MiB", Run: convertLimit},
}

// convertLimit carries over the limit of earlier versions. It is safe to repeat.
func convertLimit(_ context.Context, a *agent.Agent) error {
	old := a.Config().Value("min-free-gib")
	if old == "" {
		return nil
	}
	gib, err := strconv.ParseUint(old, 10, 32)
	if err != nil {
		return fmt.Errorf("min-free-gib in agent.conf is %q, and must be a whole number", old)
	}
	return a.Change(func(c *agent.Config) { c.SetValue(minFreeKey, strconv.FormatUint(gib<<10, 10)) })
}
