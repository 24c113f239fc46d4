// Command scale measures how the system grows from a model of some units to one of ten
// times as many, and how long a bootstrap takes.
//
// Every unit is a real engine with its own connection, on the local provider. Run it
// inside the module.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"time"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/dev/bench/rig"
)

const (
	growth       = 10
	growthTarget = 12
	unitTarget   = 200e3 // bytes of the controller's memory, for each unit
	idleTarget   = 0.02  // of a core, for each 1,000 units
)

func main() {
	units := flag.Int("units", 200, "how many units the small model has; a multiple of 100")
	rest := flag.Duration("rest", 5*time.Minute,
		"how long to watch the large model idle; the default covers one update-status of each unit")
	flag.Parse()
	if *units < unitsPerMachine || *units%unitsPerMachine != 0 || *rest <= 0 {
		log.Fatal("-units must be a multiple of 100, and -rest positive")
	}
	rig.Main(func(ctx context.Context, r rig.Rig) error {
		bootstrap, etcd, err := timeBootstrap(ctx, r)
		if err != nil {
			return err
		}
		rig.Heading()
		rig.Row("`bootstrap local`", "at most 10 times a bare start of etcd",
			bootstrap <= 10*etcd, "%s", ratio(bootstrap, etcd))
		return compare(ctx, r, *units, *rest)
	})
}

func compare(ctx context.Context, r rig.Rig, units int, rest time.Duration) error {
	small, err := fill(ctx, r, units)
	if err != nil {
		return err
	}
	if err := r.Destroy(ctx); err != nil {
		return err
	}
	large, err := fill(ctx, r, growth*units)
	if err != nil {
		return err
	}
	sizes := fmt.Sprintf(", %d units against %d", large.units, small.units)
	target := fmt.Sprintf("at most %d times", growthTarget)
	rig.Row("Deploy"+sizes, target, large.deploy <= growthTarget*small.deploy, "%s", ratio(large.deploy, small.deploy))
	rig.Row("One config change"+sizes, target, large.config <= growthTarget*small.config,
		"%s", ratio(large.config, small.config))
	rig.Row("Peak memory of all agents"+sizes, target, large.peak <= growthTarget*small.peak,
		"%.1f times (%.0f MB; %.0f MB)", large.peak/small.peak, large.peak/1e6, small.peak/1e6)

	size := fmt.Sprintf("at most %.0f KB", unitTarget/1e3)
	rig.Row("The controller, for each idle unit: live heap and stacks",
		size, large.live <= unitTarget, "%.0f KB", large.live/1e3)
	load, resident, err := idle(ctx, large, rest)
	if err != nil {
		return err
	}
	rig.Row("The controller, for each idle unit: RSS", size, resident <= unitTarget, "%.0f KB", resident/1e3)
	rig.Row("The controller's idle CPU, for each 1,000 units",
		fmt.Sprintf("under %.0f%% of a core", 100*idleTarget), load < idleTarget, "%.2f%%", 100*load)

	back, logins, err := timeRestart(ctx, r)
	if err != nil {
		return err
	}
	delay := engine.DefaultConfig().ErrorDelay
	rig.Row("All are logged in after a restart", "within 2 times their bare logins, plus the retry delay",
		back <= 2*logins+delay, "%v (logins %v; delay %v)", round(back), round(logins), delay)
	return nil
}

func ratio(a, b time.Duration) string {
	return fmt.Sprintf("%.1f times (%v; %v)", float64(a)/float64(b), round(a), round(b))
}

// round keeps about three digits.
func round(d time.Duration) time.Duration {
	if d > time.Second {
		return d.Round(10 * time.Millisecond)
	}
	return d.Round(time.Millisecond)
}
