package main

import (
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/plenum-agents/plenum/internal/dev/bench/rig"
)

const (
	// hooksToDeploy counts install, leader-elected or leader-settings-changed, config-changed and start.
	hooksToDeploy = 4

	bareRounds = 5
)

// timeBareHooks returns the median time to run the charm's hook some number of times, with one at a time on each core.
func timeBareHooks(ctx context.Context, r rig.Rig, count int) (time.Duration, error) {
	runAll := func() error {
		var hooks errgroup.Group
		hooks.SetLimit(runtime.NumCPU())
		for range count {
			hooks.Go(exec.CommandContext(ctx, r.Path("charm/dispatch")).Run)
		}
		return hooks.Wait()
	}
	rounds := make([]time.Duration, bareRounds)
	for i := range rounds {
		var err error
		if rounds[i], err = rig.Time(runAll); err != nil {
			return 0, fmt.Errorf("cannot run a bare hook: %w", err)
		}
	}
	return rig.Median(rounds), nil
}
