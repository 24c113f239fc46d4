// Command units measures what a unit costs: the time from deploy to idle, and the
// memory that it adds to its machine agent.
//
// It builds the binaries and runs a controller in a scratch directory. It needs bash,
// and python3 with pip, which installs ops once. Run it inside the module.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"time"

	"github.com/plenum-agents/plenum/internal/dev/bench/rig"
)

const (
	deployTarget = 1.5
	memoryTarget = 1e6 // bytes
)

func main() {
	deploys := flag.Int("deploys", 9, "how many deploys to time")
	units := flag.Int("units", 30, "how many idle units to measure")
	flag.Parse()
	if *deploys < 1 || *units < 1 {
		log.Fatal("-deploys and -units must be at least 1")
	}
	rig.Main(func(ctx context.Context, r rig.Rig) error { return run(ctx, r, *deploys, *units) })
}

func run(ctx context.Context, r rig.Rig, deploys, units int) error {
	if err := start(ctx, r); err != nil {
		return err
	}
	// Memory comes first, while the agent has no freed pages to reuse.
	added, err := measureUnits(ctx, r, units)
	if err != nil {
		return err
	}
	d, err := medianDeploy(ctx, r, deploys)
	if err != nil {
		return err
	}

	rig.Heading()
	rig.Row("Deploy to idle of an `ops` charm", fmt.Sprintf("at most %v times its hooks", deployTarget),
		d.ratio() <= deployTarget, "%.2f times (%v; its %d hooks %v)",
		d.ratio(), d.total.Round(time.Millisecond), d.hooks, d.inHooks.Round(time.Millisecond))
	size := fmt.Sprintf("at most %v MB", memoryTarget/1e6)
	rig.Row("An idle unit adds, in live heap and stacks", size, added.live <= memoryTarget, "%.2f MB", added.live/1e6)
	rig.Row("An idle unit adds, in RSS", size, added.resident <= memoryTarget, "%.2f MB", added.resident/1e6)
	return nil
}
